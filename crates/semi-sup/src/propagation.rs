//! Label propagation.

use gnn_kernels::{Matrix, ViewMut, for_parts};
use graph_core::{Graph, Labels, Normalization};
use ndarray::Array2;

use crate::{Prediction, Recipe, Spreader};

/// Scores below this are too near underflow to rank, so their node counts as not reached.
const FAINT: f32 = 1e-30;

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
    spreader: Spreader,
    /// The weights of `S` times `1 − restart`, which spares a pass in each step.
    weights: Vec<f32>,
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
        let spreader = Spreader::new(graph, normalization);
        Self { weights: spreader.weights_times(carry), spreader, steps, restart, clamp }
    }

    /// Spreads the labels of `train` over the `graph` that this was made for.
    pub(crate) fn predict(&self, graph: &Graph, labels: &Labels, train: &[u32]) -> Prediction {
        let width = labels.classes().len();
        let scores = self.scores(width, train, |node| labels.of(node));
        // A score over the total that arrived is a probability. With one label for each node that
        // total is the row's sum; with several it has to be spread by itself.
        let totals = labels.is_multi_label().then(|| self.scores(1, train, |_| &[0]));

        let mut p = self.spreader.by_node(&scores, width);
        let mut reached = vec![false; p.nrows()];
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
                        |all| all.values()[self.spreader.row_of(node as u32)],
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
        let mut given: Vec<_> =
            train.iter().map(|&node| (self.spreader.row_of(node), node)).collect();
        given.sort_unstable();
        let inject = |first: usize, tile: ViewMut, amount: f32| {
            let (end, width) = (first + tile.nrows(), tile.ncols());
            let tile = tile.into_slice().expect("whole rows");
            let from_here = &given[given.partition_point(|&(row, _)| row < first)..];
            for &(row, node) in from_here.iter().take_while(|&&(row, _)| row < end) {
                let row = &mut tile[(row - first) * width..][..width];
                if self.clamp {
                    row.fill(0.0);
                }
                classes(node).iter().for_each(|&class| row[class as usize] += amount);
            }
        };
        let mut f = self.spreader.zeros(width);
        inject(0, f.view_mut(), 1.0);
        let amount = if self.clamp { 1.0 } else { self.restart };
        self.spreader
            .iterate(&self.weights, f, self.steps, |first, tile| inject(first, tile, amount))
    }
}
