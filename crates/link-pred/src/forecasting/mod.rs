//! RE-GCN: forecasting the facts of a time from those before it.

mod evaluation;
mod network;
mod objective;
mod timeline;

use std::sync::Arc;

use gnn_kernels::Buffers;
use gnn_layers::{Mode, Params, Pass};
use graph_core::Triplet;

use self::network::Network;
pub use self::{evaluation::Forecasts, objective::TimeObjective, timeline::Timeline};
use crate::{Embeddings, Family, Knowledge, Recipe, batches::stream};

/// What RE-GCN reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Past {
    /// The facts.
    pub timeline: Timeline,
    /// The static graph, which may be empty: an entity, a type and a word, the last two numbered
    /// from 0 on their own.
    pub described: Vec<Triplet>,
}

/// RE-GCN's weights with the past that it reads, and its vectors for one time.
#[derive(Clone, Debug)]
pub struct Forecaster {
    params: Arc<Params>,
    /// Without facts.
    sizes: Knowledge,
    past: Arc<Past>,
    time: i64,
    vectors: Arc<Embeddings>,
}

impl Forecaster {
    /// For the time after the last. `None` unless `values` are those of `recipe`, of the entities and
    /// relations of `sizes`, and of the static graph.
    pub fn new(
        recipe: &Recipe,
        values: &[f32],
        sizes: &Knowledge,
        past: Arc<Past>,
    ) -> Option<Self> {
        let fits = past.timeline.iter().all(|it| sizes.covers(it.1))
            && past.described.iter().all(|it| {
                (it.head as usize) < sizes.entities()
                    && (it.tail.max(it.relation) as usize) < values.len()
            });
        recipe.check().ok().filter(|()| recipe.model == Family::Regcn && fits)?;
        let params =
            Arc::new(Params::from_flat(Network::new(recipe, sizes, &past.described).2, values)?);
        let (sizes, time) = (sizes.with(Vec::new()), past.timeline.span()?.1.saturating_add(1));
        let vectors = Arc::new(evolve((recipe, &params), &sizes, &past, time, &Buffers::default()));
        Some(Self { params, sizes, past, time, vectors })
    }

    /// The weights that a fit with this seed starts from.
    pub fn starting_params(recipe: &Recipe, sizes: &Knowledge, past: &Past, seed: u64) -> Params {
        Params::new(Network::new(recipe, sizes, &past.described).2, &mut stream(seed, 0, 0))
    }

    /// The same for another time. It reads only earlier facts.
    pub fn at(&self, time: i64) -> Self {
        Self {
            time,
            vectors: self.vectors_at(&self.past, time, &Buffers::default()).into(),
            ..self.clone()
        }
    }

    /// The same with more facts, for the time after the last. Those that it has no vectors for are left out.
    pub fn after(&self, more: &Timeline) -> Self {
        let past = self.past_with(more);
        let last = past.timeline.span().map_or(self.time, |(_, last)| last.saturating_add(1));
        Self { past: past.into(), ..self.clone() }.at(last)
    }

    /// The time that it forecasts.
    pub fn time(&self) -> i64 {
        self.time
    }

    /// The vectors of that time.
    pub fn vectors(&self) -> &Embeddings {
        &self.vectors
    }

    /// What it reads.
    pub fn past(&self) -> &Past {
        &self.past
    }

    /// Its weights.
    pub fn values(&self) -> &[f32] {
        self.params.flat()
    }

    fn past_with(&self, more: &Timeline) -> Past {
        Past {
            timeline: self.past.timeline.and(more, &self.sizes),
            described: self.past.described.clone(),
        }
    }

    fn vectors_at(&self, past: &Past, time: i64, buffers: &Buffers) -> Embeddings {
        evolve((self.vectors.recipe(), &self.params), &self.sizes, past, time, buffers)
    }
}

fn evolve(
    (recipe, params): (&Recipe, &Params),
    sizes: &Knowledge,
    past: &Past,
    time: i64,
    buffers: &Buffers,
) -> Embeddings {
    let (mut network, ..) = Network::new(recipe, sizes, &past.described);
    let pass = Pass { params, blocks: &[], nodes: &[], buffers, mode: Mode::Infer };
    let unrolled = network.forward(pass, sizes, past.timeline.before(time, recipe.history));
    let [entities, relations] = unrolled.vectors().map(|it| it.to_owned());
    Embeddings::new(recipe, entities, relations, &params.flat()[network.decoders_start..])
        .expect("its own shapes")
}
