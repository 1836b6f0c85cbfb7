//! Entities and facts that stand for the wrong answers.

use graph_core::{Csr, Triplet};
use rand::{Rng, RngExt, seq::IndexedRandom};
use rand_distr::{Distribution, weighted::WeightedAliasIndex};

use crate::{Knowledge, Recipe, batches::stream};

/// The entities that a batch shares as its negatives.
pub(crate) struct Negatives {
    count: usize,
    seed: u64,
    /// The chance of each entity in one draw.
    chances: Vec<f32>,
    /// `None` where all entities are used.
    source: Option<WeightedAliasIndex<f64>>,
    /// Those of this step, each once.
    pub(crate) entities: Vec<u32>,
    /// The logarithm of how many each stands for. Adding that to its score makes the sum of their
    /// exponentials an estimate of the sum over all entities.
    pub(crate) offsets: Vec<f32>,
    places: Vec<Option<u32>>,
}

impl Negatives {
    pub(crate) fn new(knowledge: &Knowledge, recipe: &Recipe, seed: u64) -> Self {
        Self::favouring(knowledge.entities(), knowledge, recipe, seed)
    }

    /// The entities from `first` on, if there are any, get at least half of the draws.
    pub(crate) fn favouring(
        first: usize,
        knowledge: &Knowledge,
        recipe: &Recipe,
        seed: u64,
    ) -> Self {
        let mut weights = vec![1.0f64; knowledge.entities()];
        knowledge
            .facts()
            .iter()
            .flat_map(|fact| [fact.head, fact.tail])
            .for_each(|it| weights[it as usize] += 1.0);
        weights.iter_mut().for_each(|weight| *weight = weight.powf(recipe.popularity.into()));
        let [others, own] =
            [&weights[..first], &weights[first..]].map(|part| part.iter().sum::<f64>());
        weights[first..].iter_mut().for_each(|weight| *weight *= (others / own).max(1.0));
        let total: f64 = weights.iter().sum();
        let chances = weights.iter().map(|weight| (weight / total) as f32).collect();
        let (all, is_sampled) =
            (0..weights.len() as u32, (1..weights.len()).contains(&recipe.negatives));
        let (offsets, places) = (vec![0.0; all.len()], all.clone().map(Some).collect());
        let source =
            is_sampled.then(|| WeightedAliasIndex::new(weights).expect("positive weights"));
        Self {
            count: recipe.negatives,
            seed,
            chances,
            source,
            entities: all.collect(),
            offsets,
            places,
        }
    }

    /// Makes them those of `step`.
    pub(crate) fn draw(&mut self, step: u64) {
        let Some(source) = &self.source else { return };
        self.entities.iter().for_each(|&entity| self.places[entity as usize] = None);
        let mut drawn: Vec<usize> =
            source.sample_iter(stream(self.seed, 3, step)).take(self.count).collect();
        drawn.sort_unstable();
        let stands_for =
            |same: &[usize]| same.len() as f32 / (self.count as f32 * self.chances[same[0]]);
        (self.entities, self.offsets) = drawn
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0] as u32, stands_for(same).ln()))
            .unzip();
        (0..).zip(&self.entities).for_each(|(place, &it)| self.places[it as usize] = Some(place));
    }

    /// Where `entity` is among them.
    pub(crate) fn place(&self, entity: u32) -> Option<usize> {
        self.places[entity as usize].map(|place| place as usize)
    }
}

/// Makes false facts from true ones, by replacing one end.
pub struct Corrupter<'a> {
    knowledge: &'a Knowledge,
    /// The ends of each relation's facts.
    ends: Csr<u32>,
    /// The chance that the new end is taken from a fact of the same relation.
    likeness: f64,
}

impl<'a> Corrupter<'a> {
    /// That of the false facts that a model is judged on, where none are given.
    pub const LIKENESS: f32 = 0.75;

    /// No fact of `knowledge` is ever made. The new end is uniform, or with the chance `likeness`
    /// that of another fact of the relation, which is far harder to tell.
    pub fn new(knowledge: &'a Knowledge, likeness: f32) -> Self {
        let entries = knowledge.facts().iter().map(|fact| (fact.relation, fact.head, fact.tail));
        let ends = Csr::from_entries(knowledge.relations(), knowledge.entities(), entries);
        Self { knowledge, ends, likeness: likeness.min(1.0).into() }
    }

    /// `None` if ten tries give only true facts.
    pub(crate) fn corrupt(
        &self,
        fact: Triplet,
        at_head: bool,
        rng: &mut impl Rng,
    ) -> Option<Triplet> {
        let (ends, span) = (self.ends.view(), self.ends.view().span(fact.relation as usize));
        let alike = &if at_head { ends.columns() } else { ends.values() }[span];
        let draw = || {
            let like = alike.choose(rng).filter(|_| rng.random_bool(self.likeness));
            let end = like.copied().unwrap_or_else(|| rng.random_range(0..ends.width() as u32));
            if at_head { Triplet { head: end, ..fact } } else { Triplet { tail: end, ..fact } }
        };
        let is_false = |&it: &Triplet| it.head != it.tail && self.knowledge.position(it).is_none();
        std::iter::repeat_with(draw).take(10).find(is_false)
    }

    /// One for each fact, the same on every run.
    pub fn one_each(&self, facts: &[Triplet]) -> Vec<Triplet> {
        let (mut rng, covered) =
            (stream(0, 7, 0), facts.iter().filter(|&&fact| self.knowledge.covers(fact)));
        covered
            .enumerate()
            .filter_map(|(at, &fact)| self.corrupt(fact, at % 2 == 1, &mut rng))
            .collect()
    }
}
