//! What each step asks, and which negatives it is given. Both follow from the seed and the step.

use std::ops::Range;

use graph_core::{Csr, Triplet, mix};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::{Knowledge, Known, Query, Recipe};

/// A query with more answers is asked in parts, so that it cannot swamp a step.
const MOST_ANSWERS: usize = 32;

/// Deals the facts out to steps.
///
/// The answers to one query stay together, since they share its scores of the negatives. For a
/// model that reads facts an epoch has several rounds, each of which hides some facts and asks only those.
pub(crate) struct Batches<'a> {
    knowledge: &'a Knowledge,
    seed: u64,
    share: f32,
    rounds: u64,
    steps_per_round: u64,
    /// The number of the round that is dealt, over all epochs.
    round: Option<u64>,
    asked: Known,
    /// Each query of the round, with the range of its answers.
    groups: Vec<(Query, Range<usize>)>,
}

/// The queries of one step.
pub(crate) struct Asked {
    pub(crate) queries: Vec<Query>,
    /// Queries × entities.
    pub(crate) answers: Csr<()>,
}

impl Asked {
    /// All that `facts` answer.
    pub(crate) fn about(facts: &Knowledge) -> Self {
        let mut pairs: Vec<_> =
            facts.facts().iter().flat_map(|&fact| facts.queries(fact)).collect();
        pairs.sort_unstable();
        let (mut queries, mut answers) = (Vec::new(), Csr::new(facts.entities()));
        for same in pairs.chunk_by(|a, b| a.0 == b.0) {
            queries.push(same[0].0);
            answers.push_row(same.iter().map(|&(_, answer)| (answer, ())));
        }
        Self { queries, answers }
    }
}

/// How many of `count` an epoch asks.
pub(crate) fn share_of(count: usize, recipe: &Recipe) -> usize {
    (count as f64 * f64::from(recipe.share)).ceil() as usize
}

impl<'a> Batches<'a> {
    pub(crate) fn new(knowledge: &'a Knowledge, recipe: &Recipe, seed: u64) -> Self {
        let facts = knowledge.facts().len();
        let rounds = if recipe.model.hides_facts() { recipe.parts.min(facts) } else { 1 };
        let steps_per_round = (share_of(facts, recipe) / rounds / recipe.batch_size).max(1) as u64;
        let asked = Known::new(
            &if rounds > 1 { knowledge.with(Vec::new()) } else { knowledge.clone() },
            &[],
        );
        Self {
            knowledge,
            seed,
            share: recipe.share,
            rounds: rounds as u64,
            steps_per_round,
            round: None,
            asked,
            groups: Vec::new(),
        }
    }

    pub(crate) fn steps_per_epoch(&self) -> u64 {
        self.rounds * self.steps_per_round
    }

    /// The queries of `step`, counted from 1, and if it starts a round that hides facts, the rest.
    pub(crate) fn at(&mut self, step: u64) -> (Asked, Option<Knowledge>) {
        let (round, within) =
            ((step - 1) / self.steps_per_round, (step - 1) % self.steps_per_round);
        let visible =
            (self.round.replace(round) != Some(round)).then(|| self.deal(round)).flatten();
        let start =
            |within: u64| (self.groups.len() as u64 * within / self.steps_per_round) as usize;
        // With more steps than queries, a step repeats one rather than have none.
        let groups = &self.groups[start(within)..start(within + 1).max(start(within) + 1)];
        let mut answers = Csr::new(self.knowledge.entities());
        for (query, range) in groups {
            answers.push_row(
                self.asked.answers(*query)[range.clone()].iter().map(|&answer| (answer, ())),
            );
        }
        (Asked { queries: groups.iter().map(|(query, _)| *query).collect(), answers }, visible)
    }

    fn deal(&mut self, round: u64) -> Option<Knowledge> {
        let visible = (self.rounds > 1).then(|| {
            let (hidden, visible) = self.hide(round);
            self.asked = Known::new(&self.knowledge.with(hidden), &[]);
            self.knowledge.with(visible)
        });
        let groups = self.asked.queries().flat_map(|query| {
            let count = self.asked.answers(query).len();
            (0..count)
                .step_by(MOST_ANSWERS)
                .map(move |start| (query, start..count.min(start + MOST_ANSWERS)))
        });
        self.groups = groups.collect();
        self.groups.shuffle(&mut stream(self.seed, 1, round));
        self.groups.truncate((self.groups.len() as f64 * f64::from(self.share)).ceil() as usize);
        visible
    }

    /// The facts that `round` asks, and the others.
    fn hide(&self, round: u64) -> (Vec<Triplet>, Vec<Triplet>) {
        let facts = self.knowledge.facts();
        let mut parts: Vec<u64> = (0..facts.len() as u64).map(|at| at % self.rounds).collect();
        parts.shuffle(&mut stream(self.seed, 2, round / self.rounds));
        let with_part = |is_hidden: bool| {
            let own = facts
                .iter()
                .zip(&parts)
                .filter(|&(_, &part)| (part == round % self.rounds) == is_hidden);
            own.map(|(&fact, _)| fact).collect()
        };
        (with_part(true), with_part(false))
    }
}

/// The random numbers for one `purpose` at one time.
pub(crate) fn stream(seed: u64, purpose: u64, time: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(mix(seed) ^ time);
    rng.set_stream(purpose);
    rng
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Family;

    #[test]
    fn an_epoch_asks_each_fact_both_ways_and_never_while_it_carries_messages() {
        let facts = (0..200).map(|at| Triplet { head: at % 30, relation: at % 4, tail: at / 7 });
        let knowledge = Knowledge::new(30, 4, facts.collect());
        let recipe = Recipe { batch_size: 10, ..Recipe::of(Family::Compgcn, &knowledge) };
        let (mut batches, mut visible, mut all) =
            (Batches::new(&knowledge, &recipe, 0), None, vec![]);
        for step in 1..=batches.steps_per_epoch() {
            let (asked, fresh) = batches.at(step);
            visible = fresh.or(visible);
            for (query, answer, ()) in asked.answers.view().entries() {
                let fact = knowledge.fact(asked.queries[query as usize], answer);
                assert!(!visible.as_ref().unwrap().facts().contains(&fact));
                all.push(fact);
            }
        }
        all.sort();
        assert_eq!(all, Vec::from_iter(knowledge.facts().iter().flat_map(|&fact| [fact; 2])));
    }
}
