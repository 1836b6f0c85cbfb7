//! Label propagation.

use gnn_kernels::{Buffers, Epilogue, Matrix, Set, ViewMut, aggregate, for_parts, gather, in_pool};
use graph_core::{Block, CsrView, Field, Graph, Labels, Loops, Normalization};
use ndarray::Array2;

use crate::{Prediction, Recipe};

/// Scores below this are too near underflow to rank, so their node counts as not reached.
const FAINT: f32 = 1e-30;

/// `steps` times `F ← S F`, each followed by `after_step`.
pub(crate) fn iterate(
    s: CsrView,
    mut f: Matrix,
    steps: usize,
    mut after_step: impl FnMut(ViewMut) + Send,
) -> Matrix {
    let mut next = Buffers::default().matrix(f.nrows(), f.ncols());
    in_pool(|| {
        for _ in 0..steps {
            aggregate(next.view_mut(), Set, s, f.view(), Epilogue::NONE);
            after_step(next.view_mut());
            std::mem::swap(&mut f, &mut next);
        }
    });
    f
}

/// Nodes × classes, with a 1 for each class of each of `nodes`.
pub(crate) fn one_hot(labels: &Labels, nodes: &[u32]) -> Array2<f32> {
    let mut y = Array2::zeros((labels.node_count(), labels.classes().len()));
    set_labels(y.view_mut(), labels, nodes);
    y
}

/// Overwrites the rows of `nodes` with their labels.
pub(crate) fn set_labels(mut y: ViewMut, labels: &Labels, nodes: &[u32]) {
    for &node in nodes {
        let mut row = y.row_mut(node as usize);
        row.fill(0.0);
        labels.of(node).iter().for_each(|&class| row[class as usize] = 1.0);
    }
}

/// Label spreading, or with `clamp` an approach to the harmonic function of Zhu et al. (2003):
/// `F ← D⁻¹ A F`, after which the given labels are put back.
pub(crate) struct Propagation {
    /// `S`, with the nodes in an order that suits the cache.
    s: Block,
    /// The weights of `s` times `1 − restart`, which spares a pass in each step.
    weights: Vec<f32>,
    row_of: Vec<u32>,
    steps: usize,
    restart: f32,
    clamp: bool,
}

impl Propagation {
    /// For an undirected `graph`.
    pub(crate) fn new(graph: &Graph, &Recipe { hops: steps, restart, clamp, .. }: &Recipe) -> Self {
        let (normalization, carry) = match clamp {
            true => (Normalization::Row, 1.0),
            false => (Normalization::Symmetric, 1.0 - restart),
        };
        let order = graph.cache_friendly_order();
        let s = Field::around(&graph.normalized(normalization, Loops::AsGiven), &order, 1).blocks()
            [0]
        .clone();
        let weights = s.matrix().values().iter().map(|weight| carry * weight).collect();
        let mut row_of = vec![0; order.len()];
        order.iter().enumerate().for_each(|(row, &node)| row_of[node as usize] = row as u32);
        Self { s, weights, row_of, steps, restart, clamp }
    }

    /// Spreads the labels of `train` over the `graph` that this was made for.
    pub(crate) fn predict(&self, graph: &Graph, labels: &Labels, train: &[u32]) -> Prediction {
        let width = labels.classes().len();
        let scores = self.scores(width, train, |node| labels.of(node));
        // A score over the total that arrived is a probability. With one label for each node that
        // total is the row's sum; with several it has to be spread by itself.
        let totals = labels.is_multi_label().then(|| self.scores(1, train, |_| &[0]));

        let (mut p, mut reached) =
            (Array2::zeros(scores.view().dim()), vec![false; self.row_of.len()]);
        gather(p.view_mut(), scores.view(), &self.row_of);
        for_parts(
            reached.len(),
            p.len(),
            (p.view_mut(), &mut reached[..]),
            &mut [],
            |nodes, (p, reached), _| {
                let rows = p.into_slice().expect("whole rows").chunks_exact_mut(width);
                for ((node, p), reached) in nodes.zip(rows).zip(reached) {
                    let total = totals.as_ref().map_or_else(
                        || p.iter().sum(),
                        |all| all.values()[self.row_of[node] as usize],
                    );
                    p.iter_mut().for_each(|p| *p /= total.max(FAINT));
                    *reached = total > FAINT;
                }
            },
        );
        Prediction::new(p, labels).extended(graph, reached)
    }

    /// `F₀` is zero outside `train`, so only those rows are touched after a product.
    fn scores<'a>(
        &self,
        width: usize,
        train: &[u32],
        classes: impl Fn(u32) -> &'a [u32] + Sync,
    ) -> Matrix {
        let inject = |mut f: ViewMut, amount: f32| {
            for &node in train {
                let mut row = f.row_mut(self.row_of[node as usize] as usize);
                if self.clamp {
                    row.fill(0.0);
                }
                classes(node).iter().for_each(|&class| row[class as usize] += amount);
            }
        };
        let mut f = Buffers::default().zeros(self.row_of.len(), width);
        inject(f.view_mut(), 1.0);
        let (s, amount) = (
            self.s.matrix().with_values(&self.weights),
            if self.clamp { 1.0 } else { self.restart },
        );
        iterate(s, f, self.steps, |f| inject(f, amount))
    }
}
