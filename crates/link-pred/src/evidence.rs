//! Paths that speak for a fact, found in the graph alone.

use std::collections::BTreeMap;

use graph_core::mix;
use rayon::prelude::*;

use crate::{Knowledge, Known, Path, Query, Step};

/// The most paths that are found, and the most chains of relations that are then tried.
const PATHS: usize = 20_000;
const CHAINS: usize = 300;
/// A chain is tried from at most so many entities, and followed to at most so many.
const TRIALS: usize = 100;
const ENDS: usize = 100;

/// The paths of up to three edges from the entity of `query` to `answer`, the most telling first.
pub(crate) fn paths(known: &Known, knowledge: &Knowledge, query: Query, answer: u32) -> Vec<Path> {
    let degree = |entity: u32| known.edges().span(entity as usize).len();
    let mut found = find(known, knowledge, query.entity, answer);
    // A path through a hub says little.
    found.sort_by_cached_key(|steps| {
        (steps.len(), steps.iter().map(|step| degree(step.entity)).sum::<usize>())
    });
    let chain = |steps: &[Step]| Vec::from_iter(steps.iter().map(|step| step.relation));
    let mut chains = BTreeMap::new();
    for steps in &found {
        if chains.len() < CHAINS {
            chains.insert(chain(steps), 0.0);
        }
    }
    let others = (0..knowledge.entities() as u32).map(|entity| Query { entity, ..query });
    let mut askers =
        Vec::from_iter(others.filter(|&it| it != query && !known.answers(it).is_empty()));
    askers.sort_by_cached_key(|it| mix(it.entity.into()));
    chains.par_iter_mut().for_each(|(chain, weight)| *weight = confidence(known, chain, &askers));
    let weighed = found.into_iter().filter_map(|steps| {
        Some(Path { weight: *chains.get(&chain(&steps))?, steps, effect: None })
    });
    let mut paths = Vec::from_iter(weighed);
    paths.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    paths
}

/// The shortest first.
fn find(known: &Known, knowledge: &Knowledge, start: u32, end: u32) -> Vec<Vec<Step>> {
    let from = |entity: u32| {
        known.edges().row(entity as usize).map(|(relation, entity)| Step { relation, entity })
    };
    let mut last_steps: BTreeMap<u32, Vec<Step>> = BTreeMap::new();
    for back in from(end) {
        last_steps
            .entry(back.entity)
            .or_default()
            .push(Step { relation: knowledge.inverse(back.relation), entity: end });
    }
    let is_inner = |step: &Step| step.entity != start && step.entity != end;
    let finishes = |entity: u32| last_steps.get(&entity).into_iter().flatten().copied();
    let one = finishes(start).map(|last| vec![last]);
    let two = from(start)
        .filter(is_inner)
        .flat_map(|first| finishes(first.entity).map(move |last| vec![first, last]));
    let three = from(start).filter(is_inner).flat_map(|first| {
        let seconds = from(first.entity)
            .filter(move |second| is_inner(second) && second.entity != first.entity);
        seconds.flat_map(move |second| {
            finishes(second.entity).map(move |last| vec![first, second, last])
        })
    });
    one.chain(two).chain(three).take(PATHS).collect()
}

/// The mean share of true answers among the entities that `chain` leads the `askers` to. One more
/// trial counts as a failure, so that a chain that was seldom tried weighs less.
fn confidence(known: &Known, chain: &[u32], askers: &[Query]) -> f32 {
    let share = |&query: &Query| {
        let mut ends = vec![query.entity];
        for (hop, &relation) in chain.iter().enumerate() {
            let next = ends.iter().flat_map(|&entity| known.answers(Query { entity, relation }));
            // The fact that is to be predicted is no step towards itself.
            let is_own = |end: &u32| {
                hop == 0
                    && relation == query.relation
                    && chain.len() > 1
                    && known.answers(query) == [*end]
            };
            ends = next
                .copied()
                .filter(|end| *end != query.entity && !is_own(end))
                .take(ENDS)
                .collect();
        }
        let right =
            ends.iter().filter(|end| known.answers(query).binary_search(end).is_ok()).count();
        (!ends.is_empty()).then(|| right as f32 / ends.len() as f32)
    };
    let shares = Vec::from_iter(askers.iter().take(20 * TRIALS).filter_map(share).take(TRIALS));
    shares.iter().sum::<f32>().max(0.0) / (shares.len() + 1) as f32
}
