//! The repeated sparse product behind label propagation and Correct & Smooth.

use gnn_kernels::{Buffers, Matrix, Set, View, ViewMut, aggregate_then, gather, in_pool};
use graph_core::{Block, Field, Graph, Loops, Normalization};
use ndarray::{Array2, s};

/// A normalised graph `S`, with its nodes in an order that suits the cache. Its scores are a matrix
/// in that order, with rows padded to whole vectors.
pub struct Spreader {
    s: Block,
    row_of: Vec<u32>,
}

impl Spreader {
    /// For an undirected `graph`.
    pub fn new(graph: &Graph, normalization: Normalization) -> Self {
        let order = graph.cache_friendly_order();
        let field = Field::around(&graph.normalized(normalization, Loops::AsGiven), &order, 1);
        let mut row_of = vec![0; order.len()];
        order.iter().enumerate().for_each(|(row, &node)| row_of[node as usize] = row as u32);
        Self { s: field.blocks()[0].clone(), row_of }
    }

    /// The weights of `S`, times `factor`.
    pub(crate) fn weights_times(&self, factor: f32) -> Vec<f32> {
        self.s.matrix().values().iter().map(|weight| factor * weight).collect()
    }

    pub(crate) fn row_of(&self, node: u32) -> usize {
        self.row_of[node as usize] as usize
    }

    /// Scores of `width` classes that are all zero.
    pub(crate) fn zeros(&self, width: usize) -> Matrix {
        let padded = if width <= 16 { width.next_power_of_two() } else { width };
        Buffers::default().zeros(self.row_of.len(), padded)
    }

    /// Scores from one row for each node.
    pub(crate) fn scores(&self, by_node: View) -> Matrix {
        let mut f = self.zeros(by_node.ncols());
        gather(f.view_mut().slice_move(s![.., ..by_node.ncols()]), by_node, self.s.nodes());
        f
    }

    /// The reverse of [`Spreader::scores`].
    pub(crate) fn by_node(&self, f: &Matrix, width: usize) -> Array2<f32> {
        let mut by_node = Array2::zeros((self.row_of.len(), width));
        gather(by_node.view_mut(), f.view().slice_move(s![.., ..width]), &self.row_of);
        by_node
    }

    /// `steps` times `F ← S F`, with `weights` in place of those of `S`. Each step ends with
    /// `finish(first row, tile)` on every tile.
    pub(crate) fn iterate(
        &self,
        weights: &[f32],
        mut f: Matrix,
        steps: usize,
        finish: impl Fn(usize, ViewMut) + Sync,
    ) -> Matrix {
        let (s, cycles) = (self.s.matrix().with_values(weights), f.values().len() / 8);
        let mut next = Buffers::default().matrix(f.nrows(), f.ncols());
        in_pool(|| {
            for _ in 0..steps {
                aggregate_then(next.view_mut(), Set, s, f.view(), cycles, &finish);
                std::mem::swap(&mut f, &mut next);
            }
        });
        f
    }
}
