//! Giving rows to the nodes that a sample reaches.

/// Replaces each of `ids` by its position in `nodes`, to which the new ones are added in ascending
/// order. A bit for each of the `count` nodes stays in cache where a table of rows would not.
pub(crate) fn number(ids: &mut [u32], nodes: &mut Vec<u32>, count: usize) {
    const NEW: u32 = u32::MAX;
    let mut words = vec![0u64; count.div_ceil(64)];
    nodes.iter().chain(&*ids).for_each(|&node| words[node as usize / 64] |= 1 << (node % 64));
    let mut total = 0;
    let before = Vec::from_iter(words.iter().map(|word| {
        total += word.count_ones();
        total - word.count_ones()
    }));
    let rank = |node: u32| {
        let word = node as usize / 64;
        (before[word] + (words[word] & ((1 << (node % 64)) - 1)).count_ones()) as usize
    };

    let mut rows = vec![NEW; total as usize];
    (0..).zip(&*nodes).for_each(|(row, &node)| rows[rank(node)] = row);
    let marked = words.iter().zip((0u32..).step_by(64)).flat_map(|(&word, first)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros())
    });
    for (row, node) in rows.iter_mut().zip(marked).filter(|(row, _)| **row == NEW) {
        *row = nodes.len() as u32;
        nodes.push(node);
    }
    ids.iter_mut().for_each(|id| *id = rows[rank(*id)]);
}
