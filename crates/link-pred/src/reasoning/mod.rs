//! RED-GNN: a model of paths, which has no parameter of any entity and so reads any graph.

mod extent;
mod objective;
mod paths;

use std::sync::Arc;

use gnn_kernels::{Buffers, Matrix};
use gnn_layers::{Layout, Mode, Params, Pass, RedGnn};
use graph_core::Reach;
use rayon::prelude::*;

pub(crate) use self::extent::Extent;
pub use self::objective::PathObjective;
use crate::{Family, Knowledge, Known, Query, Recipe, Scores, batches::stream};

/// RED-GNN's weights, with the facts that it walks along. An entity that it does not reach scores 0.
#[derive(Clone, Debug)]
pub struct Reasoner {
    recipe: Recipe,
    params: Arc<Params>,
    facts: Arc<Known>,
}

/// The network, and its graph of the last pass.
struct Walker {
    network: RedGnn,
    reach: Reach,
    layers: usize,
}

impl Walker {
    fn new(recipe: &Recipe, relations: usize) -> (Self, Layout) {
        let (&Recipe { layers, hidden, activation, dropout, .. }, mut layout) =
            (recipe, Layout::default());
        // About the bound of 1/√fan-in that the published recipes start from.
        (layout.weight_decay, layout.gain) = (recipe.weight_decay, Some(0.7));
        let network = RedGnn::new(&mut layout, relations, (layers, hidden), (activation, dropout));
        (Self { network, reach: Reach::default(), layers }, layout)
    }

    /// The score of each row of its reach.
    fn walk(
        &mut self,
        pass: Pass,
        (facts, queries): (&Known, &[Query]),
        is_wanted: impl Fn(usize, u32) -> bool,
    ) -> Matrix {
        let starts = queries.iter().map(|query| (query.entity, query.relation));
        self.reach.spread(facts.edges(), starts, self.layers, is_wanted);
        self.network.forward(pass, &self.reach)
    }
}

/// How many queries walk together: enough to fill the products, and few enough to stay in cache.
fn bundle(entities: usize) -> usize {
    (16_384 / entities.max(1)).clamp(1, 8)
}

impl Reasoner {
    /// `None` unless `values` are those of `recipe` and of the relations of `knowledge`.
    pub fn new(recipe: &Recipe, values: &[f32], knowledge: &Knowledge) -> Option<Self> {
        recipe.check().ok().filter(|()| recipe.model == Family::Redgnn)?;
        let params = Params::from_flat(Walker::new(recipe, knowledge.directions()).1, values)?;
        Some(Self {
            recipe: recipe.clone(),
            params: params.into(),
            facts: Known::new(knowledge, &[]).into(),
        })
    }

    /// The weights that a fit with this seed starts from.
    pub fn starting_params(recipe: &Recipe, knowledge: &Knowledge, seed: u64) -> Params {
        Params::new(Walker::new(recipe, knowledge.directions()).1, &mut stream(seed, 0, 0))
    }

    /// The settings that it was trained with.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Its weights.
    pub fn values(&self) -> &[f32] {
        self.params.flat()
    }

    /// The same weights on other facts, under the same relations.
    pub(crate) fn reading(&self, knowledge: &Knowledge) -> Self {
        Self { facts: Known::new(knowledge, &[]).into(), ..self.clone() }
    }

    fn walker(&self) -> Walker {
        Walker::new(&self.recipe, self.facts.edges().width()).0
    }

    fn walk(&self, walker: &mut Walker, buffers: &Buffers, queries: &[Query]) -> Matrix {
        let pass =
            Pass { params: &self.params, blocks: &[], nodes: &[], buffers, mode: Mode::Infer };
        walker.walk(pass, (&self.facts, queries), |_, _| true)
    }
}

impl Scores for Reasoner {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let entities = self.facts.edges().height();
        let start = || (self.walker(), Buffers::default(), Vec::new());
        let score_some = |(walker, buffers, all): &mut (Walker, Buffers, Vec<f32>),
                          (at, queries): (usize, &[Query])| {
            let scores = self.walk(walker, buffers, queries);
            all.clear();
            all.resize(queries.len() * entities, 0.0);
            walker
                .reach
                .keys()
                .iter()
                .zip(scores.values())
                .for_each(|(&key, &score)| all[key as usize] = score);
            let rows = (at * bundle(entities)..).zip(all.chunks_exact_mut(entities));
            rows.map(|(query, scores)| read(query, scores)).collect::<Vec<T>>()
        };
        queries
            .par_chunks(bundle(entities))
            .enumerate()
            .map_init(start, score_some)
            .flatten_iter()
            .collect()
    }
}
