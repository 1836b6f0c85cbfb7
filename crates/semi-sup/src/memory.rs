//! What a fit needs of memory, and what it may use.
//!
//! The estimates are meant to err high, by up to a half.

use std::sync::atomic::{AtomicUsize, Ordering};

use graph_core::{Dataset, Features, Graph, Weighing};

use crate::{FitError, Method, Recipe, settings::draws};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Keeps every later fit of this process to so many bytes beside its data.
pub fn limit_to(bytes: usize) {
    LIMIT.store(bytes, Ordering::Relaxed);
}

/// What [`limit_to`] last said.
pub fn limit() -> usize {
    LIMIT.load(Ordering::Relaxed)
}

/// Refuses an estimate that is past the limit, or of which the system will not even promise half.
pub fn check(bytes: usize) -> Result<(), FitError> {
    let is_promised =
        || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes / 2).is_ok();
    match limit() {
        limit if bytes > limit => Err(FitError::TooLarge { bytes, limit }),
        _ if !is_promised() => Err(FitError::TooLarge { bytes, limit: bytes / 2 }),
        _ => Ok(()),
    }
}

/// The sizes of a dataset, which need not be in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Sizes {
    /// The nodes.
    pub nodes: usize,
    /// The edges, an undirected one counting twice.
    pub arcs: usize,
    /// The bytes of the features.
    pub features: usize,
    /// Whether those are sparse, or absent.
    pub is_sparse: bool,
    /// The classes.
    pub classes: usize,
}

impl Sizes {
    /// With no classes yet.
    pub fn of(graph: &Graph, features: &Features) -> Self {
        let (bytes, is_sparse) = match features {
            Features::Absent { .. } => (0, true),
            Features::Dense(x) => (4 * x.len(), false),
            Features::Sparse(x) => (8 * x.entry_count(), true),
        };
        Self {
            nodes: graph.node_count(),
            arcs: graph.arc_count(),
            features: bytes,
            is_sparse,
            classes: 0,
        }
    }

    /// With its classes.
    pub fn of_dataset(dataset: &Dataset) -> Self {
        Self {
            classes: dataset.labels.classes().len(),
            ..Self::of(&dataset.graph, &dataset.features)
        }
    }

    /// The bytes of the names, the labels and whatever else stays in memory for every node.
    pub fn of_nodes(self) -> usize {
        80 * self.nodes
    }

    /// The bytes of the whole dataset.
    pub fn in_memory(self) -> usize {
        self.of_nodes() + 4 * self.arcs + self.features
    }

    /// That, and the probabilities that a job keeps between its fits to blend and review them.
    pub fn of_job(self) -> usize {
        self.in_memory() + 12 * self.nodes * self.classes
    }

    /// The most that one fit of a model with so many `weights` adds, with its answers. Without
    /// sampling, that is if its labelled nodes can see the whole graph.
    pub fn to_fit(self, recipe: &Recipe, weights: usize) -> usize {
        let (Recipe { layers, hidden, heads, samples, .. }, Self { nodes, .. }) = (recipe, self);
        let (answers, edges) = (12 * nodes * self.classes, nodes + self.arcs);
        // Weights, gradients, two moments and the best so far.
        let weights = 20 * weights;
        match recipe.model.is_trained() {
            false => answers + 8 * edges,
            // Two layers' outputs, and half of the limit or less for the batches.
            true if recipe.is_sampled() => {
                answers
                    + weights
                    + 8 * nodes * hidden * heads
                    + self.per_step(recipe, recipe.batch()).min(limit() / 2)
            }
            true => {
                let features = self.features.max(8 * nodes) * if self.is_sparse { 5 } else { 3 };
                answers
                    + weights
                    + features
                    + 8 * samples * layers * heads * (nodes * hidden + edges)
                    + 40 * edges
            }
        }
    }

    /// The bytes of one step on so many `targets`, with the next one's batch.
    pub(crate) fn per_step(self, recipe: &Recipe, targets: usize) -> usize {
        let (nodes, width) = (self.nodes as f64, (recipe.hidden * recipe.heads) as f64);
        let (mut rows, mut bytes) = (targets as f64, 0.0);
        let hops = if recipe.model.is_stack() { recipe.layers } else { 0 };
        // An edge leads to a node with more neighbours than the mean.
        let degree = 3.0 * self.arcs as f64 / nodes;
        for draw in draws(recipe.fanout.as_deref(), hops, Weighing::Mean, (0, 0)).iter().rev() {
            let edges = (rows * degree.min(draw.fanout as f64)).min(self.arcs as f64);
            bytes += 16.0 * rows * width + edges * (40.0 + 8.0 * recipe.heads as f64);
            rows += (nodes - rows).max(0.0) * (1.0 - (-edges / nodes).exp());
        }
        let is_projected_first =
            self.is_sparse || recipe.embed || !matches!(recipe.model, Method::Sage | Method::Gcn);
        let copies = if self.is_sparse { 6.0 } else { 2.0 + f64::from(recipe.input_dropout > 0.0) };
        (bytes
            + rows
                * (copies * self.features as f64 / nodes
                    + if is_projected_first { 12.0 * width } else { 0.0 })) as usize
    }
}
