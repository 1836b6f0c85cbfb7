//! The facts around an entity that KGTransformer is shown.

use graph_core::{Csr, Triplet};
use rand::{Rng, seq::IndexedRandom};

use crate::{Frequency, Knowledge, Recipe};

/// The facts at each entity. Each draw leaves out a `hidden` fact, so that no candidate is ever its
/// own evidence.
#[derive(Clone, Debug)]
pub(super) struct Contexts {
    pub(super) knowledge: Knowledge,
    pub(super) frequency: Frequency,
    /// Entities × facts, each row in an order that is random but fixed.
    at: Csr<()>,
    /// The most facts for one entity, and the most that follow each.
    budget: usize,
    branching: usize,
}

impl Contexts {
    pub(super) fn new(recipe: &Recipe, knowledge: &Knowledge) -> Self {
        let mut order: Vec<(u32, &Triplet)> = (0..).zip(knowledge.facts()).collect();
        order.sort_by_cached_key(|(_, it)| it.scrambled());
        let entries = order.iter().flat_map(|&(id, it)| {
            [(it.head, id, ()), (it.tail, id, ())].into_iter().take(if it.head == it.tail {
                1
            } else {
                2
            })
        });
        let at = Csr::from_entries(knowledge.entities(), order.len(), entries);
        Self {
            knowledge: knowledge.clone(),
            frequency: Frequency::new(knowledge),
            at,
            budget: recipe.context / 2,
            branching: recipe.branching,
        }
    }

    fn all(&self, entity: u32) -> impl Iterator<Item = Triplet> {
        self.at.columns_of(entity as usize).iter().map(|&id| self.knowledge.facts()[id as usize])
    }

    fn some<R: Rng>(
        &self,
        entity: u32,
        count: usize,
        rng: &mut R,
    ) -> impl Iterator<Item = Triplet> + use<'_, R> {
        self.at
            .columns_of(entity as usize)
            .sample(rng, count)
            .map(|&id| self.knowledge.facts()[id as usize])
    }

    /// Random facts at `entity`.
    pub(super) fn near(&self, entity: u32, rng: &mut impl Rng) -> Vec<Triplet> {
        self.some(entity, self.budget, rng).collect()
    }

    /// Random facts at `entity`, each followed by a few at its far end.
    pub(super) fn drawn(
        &self,
        entity: u32,
        hidden: Option<Triplet>,
        rng: &mut impl Rng,
    ) -> Vec<Triplet> {
        let mut chosen = Vec::with_capacity(self.budget);
        for fact in self.some(entity, self.budget + 1, rng) {
            if self.add(&mut chosen, fact, hidden) {
                let further = self.some(far_end(fact, entity), self.branching + 2, rng);
                further
                    .filter(|&next| self.add(&mut chosen, next, hidden))
                    .take(self.branching)
                    .count();
            }
        }
        chosen
    }

    /// The first facts at `entity`, and if those are too few, the first at their far ends.
    pub(super) fn fixed(&self, entity: u32, hidden: Option<Triplet>) -> Vec<Triplet> {
        let (mut chosen, most) = (Vec::with_capacity(self.budget), 2 * self.budget);
        let own = || self.all(entity).take(most).filter(|&fact| Some(fact) != hidden);
        for fact in own().chain(own().flat_map(|fact| self.all(far_end(fact, entity)).take(most))) {
            if self.add(&mut chosen, fact, hidden) && chosen.len() == self.budget {
                break;
            }
        }
        chosen
    }

    fn add(&self, chosen: &mut Vec<Triplet>, fact: Triplet, hidden: Option<Triplet>) -> bool {
        let is_new = chosen.len() < self.budget && Some(fact) != hidden && !chosen.contains(&fact);
        chosen.extend(is_new.then_some(fact));
        is_new
    }

    /// `fact` as it is stored, if it is known.
    pub(super) fn stored(&self, fact: Triplet) -> Option<Triplet> {
        self.knowledge.position(fact).map(|at| self.knowledge.facts()[at])
    }
}

fn far_end(fact: Triplet, entity: u32) -> u32 {
    if fact.head == entity { fact.tail } else { fact.head }
}
