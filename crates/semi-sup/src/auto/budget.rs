//! How much a search may do, in work that is counted and not timed.
//!
//! A unit of work is about a nanosecond of one core. The figures here were fitted to timings, but
//! only their proportions matter: they decide alike on every machine.

use std::time::Instant;

use graph_core::{Dataset, Features, Field};

use crate::{Method, Model, folds::Folds};

/// The work for a graph of [`UNIT_SIZE`], about that of Cora.
const UNIT_WORK: f64 = 9e9;
const UNIT_SIZE: f64 = 1e5;
/// Work grows more slowly than the data, so a larger graph gets fewer tries.
const GROWTH: f64 = 0.6;

pub(super) struct Budget {
    total: f64,
    spent: f64,
    /// The start and the seconds to search for, if the user gave a time.
    clock: Option<(Instant, f64)>,
}

impl Budget {
    pub(super) fn new(dataset: &Dataset, folds: &Folds, seconds: Option<f64>) -> Self {
        let graph = &dataset.graph;
        let size = 10 * graph.node_count() + graph.arc_count() + stored_values(&dataset.features);
        // The rest of the time is for fitting the chosen models on all labels.
        let share = if folds.is_final { 0.9 } else { 0.9 - 0.25 / folds.splits.len() as f64 };
        Self {
            total: UNIT_WORK * (size as f64 / UNIT_SIZE).powf(GROWTH),
            spent: 0.0,
            clock: seconds.map(|seconds| (Instant::now(), share * seconds)),
        }
    }

    pub(super) fn spend(&mut self, work: f64) {
        self.spent += work;
    }

    /// With a clock, the work that the remaining time will do at the pace so far.
    pub(super) fn left(&self) -> f64 {
        let Some((start, seconds)) = self.clock else { return self.total - self.spent };
        let (passed, nominal) = (start.elapsed().as_secs_f64(), 0.05 * seconds);
        let pace =
            (self.spent + 1e9 * rayon::current_num_threads() as f64 * nominal) / (passed + nominal);
        pace * (seconds - passed)
    }

    pub(super) fn share_spent(&self) -> f64 {
        self.spent / (self.spent + self.left().max(1.0))
    }

    pub(super) fn is_timed(&self) -> bool {
        self.clock.is_some()
    }

    pub(super) fn is_late(&self) -> bool {
        self.clock.is_some_and(|(start, seconds)| start.elapsed().as_secs_f64() > seconds)
    }
}

fn stored_values(features: &Features) -> usize {
    match features {
        Features::Absent { nodes } => *nodes,
        Features::Dense(x) => x.len() / 4,
        Features::Sparse(x) => x.entry_count(),
    }
}

/// The work of one epoch of a trained `model` on `train`.
pub(super) fn epoch_work(model: &Model, train: &[u32]) -> f64 {
    let (recipe, (network, layout)) = (model.recipe(), model.network());
    let nodes = model.dataset().graph.node_count() as f64;
    let edges = model.adjacency().matrix().columns().len() as f64;
    // The share of the nodes that each hop reads, and last the share that is scored.
    let shares: Vec<f64> = match recipe.consistency > 0.0 || layout.has_statistics() {
        true => vec![1.0; network.hops() + 1],
        false => {
            let field = Field::around(model.adjacency(), train, network.hops());
            field.sizes().iter().map(|&rows| rows as f64 / nodes).collect()
        }
    };
    let (width, classes) =
        ((recipe.hidden * recipe.heads) as f64, model.labels().classes().len() as f64);
    let vectors = |width: f64| 1.0 + (width / 16.0).ceil();
    let first = shares[0] * stored_values(model.features()) as f64 * 0.8 * vectors(width);
    let maps = if matches!(recipe.model, Method::Sage | Method::Rgcn) { 2.0 } else { 1.0 };
    let per_row =
        recipe.layers as f64 * (30.0 + width * (0.8 + maps * width / 60.0)) + 6.0 * classes;
    let per_edge = match recipe.model {
        Method::Appnp => 0.9 * vectors(classes),
        Method::Gat | Method::Gatv2 => 3.0 * vectors(width) + 15.0,
        Method::Rgcn => 3.0 * vectors(width),
        _ => 0.9 * vectors(width),
    };
    let rows = nodes * shares.iter().sum::<f64>() / shares.len() as f64 * per_row;
    let hops = shares[1..].iter().sum::<f64>() * (edges * per_edge + 10.0 * nodes);
    recipe.samples as f64 * (maps * first + rows + hops + 10_000.0) + 0.8 * layout.flat_len() as f64
}
