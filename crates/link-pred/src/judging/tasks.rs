//! The sequences of KGTransformer's tasks, with their right answers.

use graph_core::Triplet;
use rand::{Rng, RngExt};

use super::{
    context::Contexts,
    tokens::{MASK, SPECIALS, Tokens},
};
use crate::{Corrupter, Known, Recipe};

/// The chance that a fact has a token masked.
const MASKED: f64 = 0.25;
/// The most draws in search of a partner. In a small graph some entities have none.
const TRIES: usize = 50;

/// Some sequences, and an answer for each of their wanted tokens or pairs of them, in this order.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// The sequences.
    pub tokens: Tokens,
    /// Each masked relation.
    pub relations: Vec<u32>,
    /// The token of each masked entity.
    pub entities: Vec<u32>,
    /// Whether each pair of entities plays one part under some relation, or each prompt is true.
    pub labels: Vec<bool>,
}

impl Lesson {
    fn new(recipe: &Recipe, contexts: &Contexts) -> Self {
        let tokens = Tokens::new(recipe, contexts.knowledge.relations());
        Self { tokens, relations: Vec::new(), entities: Vec::new(), labels: Vec::new() }
    }

    /// For each seed: masked relations, masked entities, and a pair of entities.
    pub(super) fn pretraining(
        (recipe, contexts, known): (&Recipe, &Contexts, &Known),
        seeds: &[Triplet],
        rng: &mut impl Rng,
    ) -> Self {
        let mut lesson = Self::new(recipe, contexts);
        for of_entities in [false, true] {
            seeds.iter().for_each(|&seed| lesson.mask(contexts, seed, of_entities, rng));
        }
        for seed in seeds {
            let (at_head, label) = (rng.random(), rng.random());
            let first = if at_head { seed.head } else { seed.tail };
            let (sizes, edges) = (&contexts.knowledge, known.edges());
            let parts = |entity: u32| &edges.columns()[edges.span(entity as usize)];
            let is_in_role =
                |part: u32| sizes.is_plain() || ((part as usize) < sizes.relations()) == at_head;
            let is_alike = |other: u32| {
                let mut own = parts(other).chunk_by(|a, b| a == b).map(|same| same[0]);
                own.any(|part| is_in_role(part) && parts(first).binary_search(&part).is_ok())
            };
            let drawn = std::iter::repeat_with(|| rng.random_range(0..sizes.entities() as u32));
            if let Some(second) =
                drawn.take(TRIES).find(|&other| other != first && is_alike(other) == label)
            {
                lesson
                    .tokens
                    .push_pair([first, second].map(|entity| contexts.near(entity, rng)), None);
                lesson.labels.push(label);
            }
        }
        lesson
    }

    fn mask(&mut self, contexts: &Contexts, seed: Triplet, of_entities: bool, rng: &mut impl Rng) {
        let [mut facts, more] = [seed.head, seed.tail].map(|end| contexts.drawn(end, None, rng));
        facts.extend(more);
        facts.sort_unstable();
        facts.dedup();
        let mut phrases = Vec::from_iter(facts.into_iter().map(|fact| self.tokens.phrase(fact)));
        for phrase in &mut phrases {
            match (rng.random_bool(MASKED), of_entities) {
                (false, _) => {}
                (true, false) => self
                    .relations
                    .push(std::mem::replace(&mut phrase[1], MASK) - SPECIALS.end as u32),
                (true, true) => self.entities.push(std::mem::replace(
                    &mut phrase[2 * usize::from(rng.random::<bool>())],
                    MASK,
                )),
            }
        }
        self.tokens.push_masked(&phrases);
    }

    /// Each fact as a prompt, and then its corruptions. None of their contexts has the fact.
    pub(super) fn tuning(
        (recipe, contexts, corrupter): (&Recipe, &Contexts, &Corrupter),
        facts: &[Triplet],
        rng: &mut impl Rng,
    ) -> Self {
        let mut lesson = Self::new(recipe, contexts);
        for &fact in facts {
            let first: usize = rng.random_range(0..2);
            let wrong = Vec::from_iter(
                (first..first + recipe.negatives)
                    .filter_map(|at| corrupter.corrupt(fact, at % 2 == 1, rng)),
            );
            for prompt in [fact].into_iter().chain(wrong) {
                let is_fixed: bool = rng.random();
                let around = [prompt.head, prompt.tail].map(|end| match is_fixed {
                    true => contexts.fixed(end, Some(fact)),
                    false => contexts.drawn(end, Some(fact), rng),
                });
                lesson.tokens.push_pair(around, Some(prompt));
                lesson.labels.push(prompt == fact);
            }
        }
        lesson
    }
}
