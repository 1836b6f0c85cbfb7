//! Graph convolution that composes each neighbour with its relation.

use std::f64::consts::TAU;

use gnn_kernels::{
    Add, Epilogue, Matrix, Operation, Set, Terms, View, ViewMut, Write, compose, copy, matmul,
};
use graph_core::{Block, Csr};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::patches::reshaped;
use crate::{Grads, Held, Init, Input, Layer, Layout, Linear, Param, Pass, PerBlock, Shape, Stack};

/// `φ(x, z)`, of a neighbour and a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Composition {
    /// `x − z`.
    Subtraction,
    /// `x ⊙ z`.
    Product,
    /// `φₖ = Σᵢ xᵢ z₍ᵢ₊ₖ₎`, which is a product of Fourier transforms.
    Correlation,
}

/// CompGCN (Vashishth et al. 2020, eqs. 2 and 3): `Yᵢ = [Oᵢ; Iᵢ; φ(Xᵢ, z_self)] W + b`, where `O` and
/// `I` sum `φ(Xⱼ, z_r) / √(dᵢ dⱼ)` over the relations and over their inverses. It runs on blocks of
/// [`Triplets::adjacency`](graph_core::Triplets::adjacency), and `relations` counts the inverses.
///
/// Declares `{name}.relations` and a [`Linear`]. Unlike the paper, each layer has its own `z`, where
/// the paper maps the last layer's; the factor ⅓ is left to `W`; and `d` counts a node's edges in
/// the block in that direction, so that no weight is zero.
pub fn compgcn(
    layout: &mut Layout,
    name: &str,
    shape: Shape,
    relations: usize,
    composition: Composition,
) -> Stack {
    let start = match composition {
        Composition::Subtraction => Init::Normal(0.1),
        Composition::Product => Init::Normal(1.0),
        Composition::Correlation => Init::Normal((shape.input as f32).sqrt().recip()),
    };
    let z = layout.weight(&format!("{name}.relations"), (relations + 1, shape.input), start);
    let (operation, fourier) = match composition {
        Composition::Subtraction => (Operation::Difference, None),
        Composition::Product => (Operation::Product, None),
        Composition::Correlation => (Operation::Conjugate, Some(fourier(shape.input))),
    };
    let sums = Sums { z, operation, fourier, plans: PerBlock::default() };
    Stack::new(sums).then(Linear::new(layout, name, Shape { input: 3 * shape.input, ..shape }))
}

/// ```text
/// (1) X̂ = X F    Ẑ = Z F       F is the Fourier transform for a correlation, and otherwise I
/// (2) Ŝ₃ᵢ₊ₖ = Σ w op(X̂ⱼ, Ẑ_r)    (2a) ∂X̂ and (2b) ∂Ẑ are sums of the same form
/// (3) S = Ŝ F⁻¹                 read as one row of three parts for each node
/// ```
/// Time `O(edges·d)`, and `O(n·d²)` for the transforms.
struct Sums {
    z: Param,
    operation: Operation,
    /// `F` and `F⁻¹`.
    fourier: Option<[Array2<f32>; 2]>,
    plans: PerBlock<Plan>,
}

/// The terms of (2), by their row of `Ŝ`, and for (2a) and (2b) by source and by relation.
struct Plan([(Csr, Vec<u32>); 3]);

impl Plan {
    fn new(block: &Block, relations: usize, operation: Operation) -> Self {
        let types = block.relations().expect("typed edges");
        let edges = block
            .matrix()
            .entries()
            .zip(types)
            .map(|((i, j, _), &r)| (i, j, r, u32::from(2 * r as usize >= relations)));
        let mut degrees = [vec![0.0f32; 3 * block.sources()], vec![0.0; 3 * block.sources()]];
        for (i, j, _, side) in edges.clone() {
            degrees[0][(3 * i + side) as usize] += 1.0;
            degrees[1][(3 * j + side) as usize] += 1.0;
        }
        let weight = |to: u32, from: u32| {
            (degrees[0][to as usize] * degrees[1][from as usize]).sqrt().recip()
        };
        let messages =
            edges.map(|(i, j, r, side)| ([3 * i + side, j, r], weight(3 * i + side, 3 * j + side)));
        let own = (0..block.destinations() as u32).map(|i| ([3 * i + 2, i, relations as u32], 1.0));
        let terms: Vec<([u32; 3], f32)> = messages.chain(own).collect();

        let sizes = [3 * block.destinations(), block.sources(), relations + 1];
        let sorted = |[by, first, second]: [usize; 3]| {
            let entries =
                terms.iter().map(|&(ids, weight)| (ids[by], ids[first], (weight, ids[second])));
            let both = Csr::from_entries(sizes[by], sizes[first], entries);
            let weights =
                both.view().entries().map(|(row, column, (weight, _))| (row, column, weight));
            (
                Csr::from_entries(sizes[by], sizes[first], weights),
                both.view().values().iter().map(|it| it.1).collect(),
            )
        };
        let [x_first, z_first] = operation.gradients().map(|(_, is_first)| is_first);
        Self(
            [
                [0, 1, 2],
                if x_first { [1, 0, 2] } else { [1, 2, 0] },
                if z_first { [2, 0, 1] } else { [2, 1, 0] },
            ]
            .map(sorted),
        )
    }

    fn terms(&self, which: usize) -> Terms<'_> {
        Terms::Summed(self.0[which].0.view(), &self.0[which].1)
    }
}

impl Sums {
    fn plan(&mut self, block: &Block) -> std::sync::Arc<Plan> {
        self.plans.get(block, |block| Plan::new(block, self.z.shape().0 - 1, self.operation))
    }

    /// `x` times the forward or the inverse transform, or its transpose.
    fn mapped<'a>(
        &self,
        pass: Pass,
        x: Held<'a>,
        by: impl Fn(&[Array2<f32>; 2]) -> View,
    ) -> Held<'a> {
        let Some(by) = self.fourier.as_ref().map(by) else { return x };
        let mut y = pass.buffers.matrix(x.view().nrows(), by.ncols());
        matmul(y.view_mut(), Set, x.view(), by, Epilogue::NONE);
        Held::Owned(y)
    }

    /// (1)
    fn operands<'a>(&self, pass: Pass<'a>, x: Input<'a>) -> [Held<'a>; 2] {
        [x.dense(pass.buffers), Held::Borrowed(pass.params.view(self.z))]
            .map(|it| self.mapped(pass, it, |f| f[0].view()))
    }
}

impl Layer for Sums {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (plan, n, [x_hat, z_hat]) =
            (self.plan(pass.block()), pass.destinations(x), self.operands(pass, x));
        let mut s = pass.buffers.matrix(3 * n, x_hat.view().ncols());
        compose(s.view_mut(), Set, self.operation, plan.terms(0), [x_hat.view(), z_hat.view()]); // (2)
        let s = self.mapped(pass, Held::Owned(s), |f| f[1].view()); // (3)
        let mut y = pass.buffers.matrix(n, 3 * x.ncols());
        copy(y.view_mut(), Set, reshaped(s.view(), (n, 3 * x.ncols())), epilogue);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (plan, [x_hat, z_hat]) = (self.plan(pass.block()), self.operands(pass, x));
        let d_s = Held::Borrowed(reshaped(d_y.view(), (3 * pass.destinations(x), x.ncols())));
        let d_s = self.mapped(pass, d_s, |f| f[1].t());
        let add = |(into, write): (ViewMut, Write), operand: usize, other: View| {
            let (operation, is_first) = self.operation.gradients()[operand];
            let operands = if is_first { [d_s.view(), other] } else { [other, d_s.view()] };
            let mut sums = pass.buffers.matrix(into.nrows(), other.ncols());
            compose(sums.view_mut(), Set, operation, plan.terms(1 + operand), operands);
            copy(
                into,
                write,
                self.mapped(pass, Held::Owned(sums), |f| f[0].t()).view(),
                Epilogue::NONE,
            );
        };
        add((d.of(self.z), Add), 1, x_hat.view()); // (2b)
        if let Some(d_x) = d.input(x.nrows()) {
            add(d_x, 0, z_hat.view()); // (2a)
        }
    }
}

/// The discrete Fourier transform of `width` reals to their complex half-spectrum, and back. At the
/// widths of a layer, a dense product is as quick as a fast transform.
fn fourier(width: usize) -> [Array2<f32>; 2] {
    let bins = width / 2 + 1;
    let wave = |at: usize, bin: usize| {
        let angle = TAU * (at * (bin % bins)) as f64 / width as f64;
        if bin < bins { angle.cos() } else { -angle.sin() }
    };
    // All bins but the first and the middle one stand for their mirror images too.
    let share = |bin: usize| if (2 * (bin % bins)).is_multiple_of(width) { 1.0 } else { 2.0 } / width as f64;
    [
        Array2::from_shape_fn((width, 2 * bins), |(at, bin)| wave(at, bin) as f32),
        Array2::from_shape_fn((2 * bins, width), |(bin, at)| (share(bin) * wave(at, bin)) as f32),
    ]
}
