//! Holding facts out, and finding what leaks from one part of a split to another.

use graph_core::Triplet;
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::{Knowledge, Known, batches::stream};

/// Fewer held-out facts than this say too little to be worth their loss.
const FEWEST: usize = 10;

/// Sets aside up to `wanted[i]` facts for each part, and returns the rest and the parts.
///
/// All facts between two entities go together, in both directions, so none gives another away.
/// Every relation keeps a fact, and so does every entity unless `may_isolate`. A part that would
/// be too small stays empty.
pub fn hold_out<const N: usize>(
    knowledge: &Knowledge,
    wanted: [usize; N],
    may_isolate: bool,
    seed: u64,
) -> (Knowledge, [Vec<Triplet>; N]) {
    let pair = |fact: &Triplet| (fact.head.min(fact.tail), fact.head.max(fact.tail));
    let mut facts = knowledge.facts().to_vec();
    facts.sort_by_key(pair);
    let mut groups: Vec<&[Triplet]> = facts.chunk_by(|a, b| pair(a) == pair(b)).collect();
    groups.shuffle(&mut stream(seed, 5, 0));

    // The facts that each entity has left, and then each relation.
    let users = |fact: &Triplet| {
        [fact.head as usize, fact.tail as usize, knowledge.entities() + fact.relation as usize]
    };
    let mut left = vec![usize::from(may_isolate); knowledge.entities()];
    left.resize(knowledge.entities() + knowledge.relations(), 0);
    facts.iter().flat_map(users).for_each(|user| left[user] += 1);
    let (mut parts, mut rest) = ([const { Vec::new() }; N], Vec::new());
    for group in groups {
        let open = (0..N).filter(|&part| parts[part].len() < wanted[part]);
        let emptiest =
            open.min_by(|&a, &b| (parts[a].len() * wanted[b]).cmp(&(parts[b].len() * wanted[a])));
        group.iter().flat_map(users).for_each(|user| left[user] -= 1);
        match emptiest.filter(|_| group.iter().flat_map(users).all(|user| left[user] > 0)) {
            Some(part) => parts[part].extend(group),
            None => {
                group.iter().flat_map(users).for_each(|user| left[user] += 1);
                rest.extend(group);
            }
        }
    }
    parts.iter_mut().filter(|part| part.len() < FEWEST).for_each(|part| rest.append(part));
    (knowledge.with(rest), parts.map(|part| knowledge.distinct(part)))
}

/// How many held-out facts the training facts give away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Leaks {
    /// They are training facts.
    pub repeated: usize,
    /// Their reverse is one, under the same relation or another.
    pub reversed: usize,
}

impl Leaks {
    /// Between `knowledge` and `facts`.
    pub fn of(knowledge: &Knowledge, facts: &[Triplet]) -> Self {
        let (known, mut leaks) = (Known::new(knowledge, &[]), Self::default());
        for fact in
            facts.iter().filter(|fact| (fact.head.max(fact.tail) as usize) < knowledge.entities())
        {
            let relations: Vec<u32> = known.relations_between(fact.head, fact.tail).collect();
            let is_repeated = knowledge.covers(*fact) && relations.contains(&fact.relation);
            leaks.repeated += usize::from(is_repeated);
            leaks.reversed += usize::from(
                !is_repeated && relations.iter().any(|&it| it as usize >= knowledge.relations()),
            );
        }
        leaks
    }
}
