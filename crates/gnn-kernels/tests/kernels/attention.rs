use gnn_kernels::{
    Attention, Dropout, Epilogue, Scores, View, attend, attend_backward, scores_backward,
};
use graph_core::Side;
use ndarray::{Array2, s};
use proptest::prelude::*;

use crate::case::{Random, assert_close, random, with_each_instruction_set};

/// `Y`, `∂Z`, `∂to`, `∂from` and `∂a`.
type Results = [Array2<f32>; 5];

fn zeros(over: Attention, scores: Scores, d_y: View) -> Results {
    let a = (1, scores.a.map_or(0, <[f32]>::len));
    [d_y.dim(), over.z.dim(), scores.to.dim(), scores.from.dim(), a].map(Array2::zeros)
}

fn plain(over: Attention, scores: Scores, d_y: View) -> Results {
    let [mut y, mut d_z, mut d_to, mut d_from, mut d_a] = zeros(over, scores, d_y);
    let (edges, keys) = (over.block.matrix(), over.block.edges().keys(Side::Forward));
    let of_head =
        |head: usize, all: usize| head * all / scores.heads..(head + 1) * all / scores.heads;
    for (i, head) in (0..edges.height()).flat_map(|i| (0..scores.heads).map(move |head| (i, head)))
    {
        let sources: Vec<usize> = edges.row(i).map(|(j, _)| j as usize).collect();
        let (scored, summed) = (of_head(head, scores.to.ncols()), of_head(head, y.ncols()));
        let part = |row: usize| s![row, summed.clone()];
        let a = |c: usize| scores.a.map_or(1.0, |a| a[c]);
        let sum = |j: usize, c: usize| scores.to[[i, c]] + scores.from[[j, c]];
        let slope = |j: usize, c: usize| if sum(j, c) > 0.0 { 1.0 } else { 0.2 };

        let exp_e =
            |j: usize| scored.clone().map(|c| a(c) * slope(j, c) * sum(j, c)).sum::<f32>().exp();
        let total: f32 = sources.iter().map(|&j| exp_e(j)).sum();
        let alpha = |k: usize| exp_e(sources[k]) / total;
        let kept = |k: usize| {
            over.dropout.map_or(1.0, |mask| mask.factor(keys[edges.span(i).start + k], head))
        };
        let d_alpha = |k: usize| kept(k) * d_y.slice(part(i)).dot(&over.z.slice(part(sources[k])));
        let mean: f32 = (0..sources.len()).map(|k| alpha(k) * d_alpha(k)).sum();
        for (k, &j) in sources.iter().enumerate() {
            y.slice_mut(part(i)).scaled_add(alpha(k) * kept(k), &over.z.slice(part(j)));
            d_z.slice_mut(part(j)).scaled_add(alpha(k) * kept(k), &d_y.slice(part(i)));
            let d_e = alpha(k) * (d_alpha(k) - mean);
            for c in scored.clone() {
                d_to[[i, c]] += d_e * a(c) * slope(j, c);
                d_from[[j, c]] += d_e * a(c) * slope(j, c);
                if scores.a.is_some() {
                    d_a[[0, c]] += d_e * slope(j, c) * sum(j, c);
                }
            }
        }
    }
    [y, d_z, d_to, d_from, d_a]
}

fn fast(over: Attention, scores: Scores, d_y: View) -> Results {
    let [mut y, mut d_z, mut d_to, mut d_from, mut d_a] = zeros(over, scores, d_y);
    let [mut alpha, mut d_e] =
        [(); 2].map(|()| Array2::zeros((over.block.edge_count(), scores.heads)));
    attend(y.view_mut(), alpha.view_mut(), over, scores, Epilogue::NONE);
    attend_backward(d_z.view_mut(), d_e.view_mut(), over, alpha.view(), d_y);
    for end in [(d_to.view_mut(), Side::Forward), (d_from.view_mut(), Side::Transposed)] {
        scores_backward(end, d_a.as_slice_mut().unwrap(), scores, over.block, d_e.view());
    }
    [y, d_z, d_to, d_from, d_a]
}

fn check(
    random: Random,
    nodes: usize,
    (heads, width): (usize, usize),
    dynamic: bool,
    dropped: bool,
) {
    let block = random.block(nodes);
    let (sources, destinations) = (block.sources(), block.destinations());
    let scored = if dynamic { heads * width } else { heads };
    let (to, from, a) = (
        random.matrix(destinations, scored),
        random.matrix(sources, scored),
        random.values(scored),
    );
    let (z, d_y) =
        (random.matrix(sources, heads * width), random.matrix(destinations, heads * width));
    let over =
        Attention { block: &block, z: z.view(), dropout: dropped.then(|| Dropout::new(0.4, &[5])) };
    let scores = Scores { to: to.view(), from: from.view(), a: dynamic.then_some(&a), heads };
    let expected = plain(over, scores, d_y.view());
    with_each_instruction_set(|| {
        let results = fast(over, scores, d_y.view());
        results
            .iter()
            .zip(&expected)
            .for_each(|(fast, plain)| assert_close(fast.view(), plain.view()));
    });
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn attention_and_its_gradients_match_loops(
        random in random(), nodes in 1..20usize, dynamic: bool, dropped: bool,
        heads in prop_oneof![(1..5usize, 1..45usize), (5..20usize, 1..9usize)],
    ) {
        check(random, nodes, heads, dynamic, dropped);
    }
}

#[test]
fn they_match_across_tiles_and_threads() {
    for dynamic in [false, true] {
        check(Random::new(2), 2_500, (3, 5), dynamic, true);
    }
}
