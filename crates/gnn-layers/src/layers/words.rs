//! Entities' vectors from the words that describe them.

use gnn_kernels::{Add, Matrix, Operation, Set, Terms, View, ViewMut, compose};
use graph_core::{Csr, Triplet};
use ndarray::s;

use crate::{Init, Layout, Param, Params, Pass};

/// Facts whose heads are entities, whose relations are types and whose tails are words.
#[derive(Clone, Debug)]
pub struct Descriptions {
    /// The terms of the means by entity, by word and by type, each with its two other ids.
    sums: [(Csr, Vec<u32>); 3],
}

impl Descriptions {
    /// There are as many words and types as `facts` number.
    pub fn new(entities: usize, facts: &[Triplet]) -> Self {
        let mut counts = vec![0.0f32; entities];
        facts.iter().for_each(|fact| counts[fact.head as usize] += 1.0);
        let mut ids: Vec<[u32; 3]> =
            facts.iter().map(|it| [it.head, it.tail, it.relation]).collect();
        let count = |part: usize| ids.iter().map(|it| it[part] as usize + 1).max().unwrap_or(0);
        let sizes = [entities, count(1), count(2)];
        let sums = [[0, 1, 2], [1, 0, 2], [2, 0, 1]].map(|[row, column, other]| {
            ids.sort_by_key(|it| it[row]);
            let entries =
                ids.iter().map(|it| (it[row], it[column], counts[it[0] as usize].recip()));
            (
                Csr::from_entries(sizes[row], sizes[column], entries),
                ids.iter().map(|it| it[other]).collect(),
            )
        });
        Self { sums }
    }

    fn sum(&self, by: usize, y: ViewMut, write: gnn_kernels::Write, factors: [View; 2]) {
        let (entries, others) = &self.sums[by];
        compose(y, write, Operation::Product, Terms::Summed(entries.view(), others), factors);
    }
}

/// An R-GCN layer of 2 × 2 blocks without a loop, on a table of words: `Y_e = mean(X_w W_type)`.
/// Column `k` shares its block with column `k + d/2`, so the blocks are four products of half rows,
/// and each gradient is the same sum in another order.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    x: Param,
    /// For each type: from the first half to the first and second, and likewise from the second.
    w: Param,
}

impl Words {
    /// Declares `words.table` and `words.weight`. `width` is even.
    pub fn new(layout: &mut Layout, descriptions: &Descriptions, width: usize) -> Self {
        let [words, types] = [1, 2].map(|by| descriptions.sums[by].0.height());
        Self {
            x: layout.weight("words.table", (words, width), Init::Glorot),
            w: layout.weight("words.weight", (types, 2 * width), Init::Uniform(1.0)),
        }
    }

    /// The columns of `X`, `W` and `Y` in each of the four products.
    fn products(self) -> impl Iterator<Item = [std::ops::Range<usize>; 3]> {
        let half = self.x.shape().1 / 2;
        (0..4).map(move |at| [at / 2, at, at % 2].map(|part| part * half..(part + 1) * half))
    }

    /// A row for each entity.
    pub fn forward(self, pass: Pass, descriptions: &Descriptions) -> Matrix {
        let (x, w) = (pass.params.view(self.x), pass.params.view(self.w));
        let mut y = pass.buffers.matrix(descriptions.sums[0].0.height(), x.ncols());
        for [of_x, of_w, of_y] in self.products() {
            let write = if of_x.start == 0 { Set } else { Add };
            let factors = [x.slice(s![.., of_x]), w.slice(s![.., of_w])];
            descriptions.sum(0, y.view_mut().slice_move(s![.., of_y]), write, factors);
        }
        y
    }

    /// Adds to `grads`.
    pub fn backward(self, pass: Pass, descriptions: &Descriptions, d_y: View, grads: &mut Params) {
        let (x, w) = (pass.params.view(self.x), pass.params.view(self.w));
        for [of_x, of_w, of_y] in self.products().map(|all| all.map(|columns| s![.., columns])) {
            let d_y = d_y.slice(of_y);
            descriptions.sum(1, grads.view_mut(self.x).slice_move(of_x), Add, [d_y, w.slice(of_w)]);
            descriptions.sum(2, grads.view_mut(self.w).slice_move(of_w), Add, [d_y, x.slice(of_x)]);
        }
    }
}
