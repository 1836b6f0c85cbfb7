//! A model that reads its graph a sample at a time, so that neither need fit in memory.

mod inference;
mod objective;

use graph_core::{Labels, Shards, Split, Weighing};

pub use self::{
    inference::{Outputs, Spill, Table},
    objective::SampledObjective,
};
use crate::{Method, Recipe, Sizes, architecture::Blueprint};

/// A recipe applied to [`Shards`]. In a group, every process must call the same methods.
#[derive(Clone, Copy)]
pub struct Sampled<'a> {
    pub(crate) plan: Blueprint<'a>,
    pub(crate) shards: &'a Shards<'a>,
    pub(crate) labels: &'a Labels,
    sizes: Sizes,
    /// The bytes for its batches.
    memory: usize,
}

impl Recipe {
    /// The labelled nodes in a step, if it is sampled.
    pub fn batch(&self) -> usize {
        self.batch_size.unwrap_or(1_024)
    }
}

impl<'a> Sampled<'a> {
    pub(crate) fn new(
        plan: Blueprint<'a>,
        shards: &'a Shards<'a>,
        labels: &'a Labels,
        sizes: Sizes,
        memory: usize,
    ) -> Self {
        Self { plan, shards, labels, sizes, memory }
    }

    /// Its loss on the training nodes of `split`. Batches, neighbours and dropout follow from `seed`.
    pub fn objective(self, split: &Split, seed: u64) -> SampledObjective<'a> {
        SampledObjective::new(self, split, seed)
    }

    /// As the adjacency of a full-graph fit has them.
    fn weighing(self) -> Weighing {
        match self.plan.recipe.model {
            Method::Rgcn => Weighing::Stored,
            Method::Sage => Weighing::Mean,
            Method::Hgcn => Weighing::MeanWithLoop,
            _ => Weighing::Symmetric,
        }
    }

    /// How many pieces each process makes of its share of a batch, so that one fits its memory.
    fn pieces(self) -> usize {
        let own =
            self.plan.recipe.batch().min(self.sizes.nodes).div_ceil(self.shards.group().size());
        let fits = |&pieces: &usize| {
            self.sizes.per_step(self.plan.recipe, own.div_ceil(pieces)) <= self.memory
        };
        (1..own.min(1_024)).find(fits).unwrap_or(own.min(1_024))
    }
}
