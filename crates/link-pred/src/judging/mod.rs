//! KGTransformer: judging a fact by reading the facts around its two ends.

mod context;
mod network;
mod objective;
mod tasks;
mod tokens;

use std::sync::Arc;

use gnn_kernels::{Buffers, Epilogue, View};
use gnn_layers::{Layer, Mode, Params, Pass};
use graph_core::Triplet;
use ndarray::s;
use rayon::prelude::*;

use self::{context::Contexts, network::Network};
pub use self::{
    objective::{ContextObjective, Stage},
    tasks::Lesson,
    tokens::Tokens,
};
use crate::{Family, Knowledge, LinkError, Query, Recipe, Scores, batches::stream};

/// The sequences that are read together.
const BUNDLE: usize = 12;

/// KGTransformer's weights, with the facts that it takes its contexts from.
#[derive(Clone, Debug)]
pub struct Judge {
    recipe: Recipe,
    params: Arc<Params>,
    contexts: Arc<Contexts>,
}

impl Judge {
    /// `None` unless `values` are those of `recipe`, and of the entities and relations of `knowledge`.
    pub fn new(recipe: &Recipe, values: &[f32], knowledge: &Knowledge) -> Option<Self> {
        recipe.check().ok().filter(|()| recipe.model == Family::Kgtransformer)?;
        let params = Params::from_flat(Network::new(recipe, knowledge, false).1, values)?;
        Some(Self {
            recipe: recipe.clone(),
            params: params.into(),
            contexts: Contexts::new(recipe, knowledge).into(),
        })
    }

    /// The weights that a fit with this seed starts from, given any blocks that are trained already.
    /// Their tokens are kept too if `is_same_graph` and the recipe says so.
    pub fn starting_params(
        recipe: &Recipe,
        knowledge: &Knowledge,
        trained: Option<(&Self, bool)>,
        seed: u64,
    ) -> Params {
        let layout = Network::new(recipe, knowledge, recipe.freeze && trained.is_some()).1;
        let mut params = Params::new(layout, &mut stream(seed, 0, trained.iter().len() as u64));
        match trained {
            Some((from, true)) if recipe.keep_tables => {
                params.flat_mut().copy_from_slice(from.values())
            }
            Some((from, _)) => network::carry_blocks(&from.params, &mut params),
            None => {}
        }
        params
    }

    /// `recipe` with the shape of these blocks, unless `settings` ask for another.
    pub(crate) fn fitting(
        &self,
        recipe: Recipe,
        settings: &toml::Table,
    ) -> Result<Recipe, LinkError> {
        let Recipe { layers, hidden, heads, .. } = self.recipe;
        let sizes = [
            (layers, recipe.layers, "layers"),
            (hidden, recipe.hidden, "hidden"),
            (heads, recipe.heads, "heads"),
        ];
        match sizes
            .into_iter()
            .find(|(own, asked, key)| own != asked && settings.contains_key(*key))
        {
            Some((own, _, key)) => Err(LinkError::OtherBlocks(own, key)),
            None => Ok(Recipe { layers, hidden, heads, pretrain_epochs: 0, ..recipe }),
        }
    }

    /// The settings that it was trained with.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Its weights.
    pub fn values(&self) -> &[f32] {
        self.params.flat()
    }

    /// The token of each entity.
    pub fn entities(&self) -> View<'_> {
        let table = self.params.view(self.params.layout().entries()[0].param);
        table.slice_move(s![table.nrows() - self.contexts.knowledge.entities().., ..])
    }

    /// The same weights with other facts about the same entities.
    pub(crate) fn reading(&self, knowledge: &Knowledge) -> Self {
        Self { contexts: Contexts::new(&self.recipe, knowledge).into(), ..self.clone() }
    }

    /// The log-odds of each fact. A known one is judged without itself.
    pub fn judge(&self, facts: &[Triplet]) -> Vec<f32> {
        let knowledge = &self.contexts.knowledge;
        let start = || (Network::new(&self.recipe, knowledge, false).0, Buffers::default());
        let judge_some = |(network, buffers): &mut (Network, Buffers), facts: &[Triplet]| {
            let mut tokens = Tokens::new(&self.recipe, knowledge.relations());
            for &fact in facts {
                let hidden = self.contexts.stored(fact);
                tokens.push_pair(
                    [fact.head, fact.tail].map(|end| self.contexts.fixed(end, hidden)),
                    Some(fact),
                );
            }
            let pass =
                Pass { params: &self.params, blocks: &[], nodes: &[], buffers, mode: Mode::Infer };
            let z = network.forward(pass, &tokens).reshaped((facts.len(), 2 * self.recipe.hidden));
            network.heads[3].forward(pass, z.view().into(), Epilogue::NONE).values().to_vec()
        };
        facts.par_chunks(BUNDLE).map_init(start, judge_some).flatten_iter().collect()
    }
}

impl Scores for Judge {
    /// It reads a sequence for every entity.
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let entities = 0..self.contexts.knowledge.entities() as u32;
        let pairs = |query| Vec::from_iter(entities.clone().map(|answer| (query, answer)));
        queries
            .par_iter()
            .enumerate()
            .map(|(at, &query)| read(at, &mut self.score(&pairs(query))))
            .collect()
    }

    /// Its log-odds are against a drawn corruption, so adding the logarithm of the chance of that
    /// draw gives a log-probability among all entities.
    fn score(&self, pairs: &[(Query, u32)]) -> Vec<f32> {
        let (Contexts { knowledge, frequency, .. }, likeness) =
            (&*self.contexts, self.recipe.popularity.min(0.99));
        let facts =
            Vec::from_iter(pairs.iter().map(|&(query, answer)| knowledge.fact(query, answer)));
        let chances = pairs
            .iter()
            .map(|&(query, answer)| frequency.chance((query.relation, answer), false, likeness));
        self.judge(&facts)
            .into_iter()
            .zip(chances)
            .map(|(odds, chance)| odds + chance.ln())
            .collect()
    }
}
