//! From an entity and a relation to the vector that is compared with every answer.

use gnn_kernels::{Epilogue, Matrix, Operation, Set, Terms, View, ViewMut, compose};
use gnn_layers::{
    Activation, BatchNorm, Grads, Held, Layer, Layout, Linear, Params, Pass, Patches, Regroup,
    Shape, Stack,
};
use ndarray::s;

use crate::{Recipe, Scorer, similarity::for_rows};

/// The filters of ConvE, and the side of each.
const FILTERS: usize = 32;
const SIDE: usize = 3;

/// `q`, from the rows `h` and `r`.
pub(crate) enum Decoder {
    /// `q = op(h, r)`.
    Composed(Operation),
    /// `q = h r / |r|`, in complex numbers. `∂r` is the part of `∂(r / |r|)` across `r`, over `|r|`.
    Rotation,
    /// `h` and `r` alternate in an image of 8 rows, which a convolution and a linear layer read.
    /// The network comes with the number of rows that it makes of each image.
    Convolution(Stack, usize),
}

impl Decoder {
    pub(crate) fn new(layout: &mut Layout, recipe: &Recipe) -> Self {
        match recipe.scorer {
            Scorer::Transe | Scorer::Hyperbolic => Self::Composed(Operation::Sum),
            Scorer::Distmult => Self::Composed(Operation::Product),
            Scorer::Complex => Self::Composed(Operation::Complex),
            Scorer::Rotate => Self::Rotation,
            Scorer::Conve => {
                let (width, image) = (recipe.hidden, (8, recipe.hidden / 4));
                let patches = Patches { image, side: SIDE.min(image.1) };
                let filters = Linear::new(
                    layout,
                    "conve.filters",
                    Shape::new(patches.side.pow(2), FILTERS).unbiased(),
                );
                let network = Stack::new(patches)
                    .then(filters)
                    .then(BatchNorm::new(layout, "conve.norm1", FILTERS))
                    .activate(Activation::Relu, layout.dropout(recipe.dropout))
                    .then(Regroup(patches.count()))
                    .then(Linear::new(
                        layout,
                        "conve.linear",
                        Shape::new(patches.count() * FILTERS, width).unbiased(),
                    ))
                    .then(BatchNorm::new(layout, "conve.norm2", width))
                    .activate(Activation::Relu, Default::default());
                Self::Convolution(network, patches.count())
            }
        }
    }

    /// The most rows that one query becomes, each of which needs an id in [`Pass::nodes`].
    pub(crate) fn rows_per_query(&self) -> usize {
        if let Self::Convolution(_, rows) = self { *rows } else { 1 }
    }

    pub(crate) fn forward(&mut self, pass: Pass, [h, r]: [View; 2]) -> Matrix {
        let composed = |operation, r: View| {
            let mut q = pass.buffers.matrix(h.nrows(), h.ncols());
            compose(q.view_mut(), Set, operation, Terms::Aligned, [h.view(), r.view()]);
            q
        };
        match self {
            Self::Composed(operation) => composed(*operation, r),
            Self::Rotation => composed(Operation::Complex, units(pass, r).view()),
            Self::Convolution(network, _) => {
                network.forward(pass, images(pass, [h, r]).view().into(), Epilogue::NONE)
            }
        }
    }

    /// `∂h` and `∂r`.
    pub(crate) fn backward(
        &mut self,
        pass: Pass,
        [h, r]: [View; 2],
        d_q: View,
        grads: &mut Params,
    ) -> [Matrix; 2] {
        match self {
            Self::Composed(operation) => gradients(pass, *operation, [h, r], d_q),
            Self::Rotation => {
                let [d_h, mut d_r] =
                    gradients(pass, Operation::Complex, [h, units(pass, r).view()], d_q);
                for_pairs(d_r.view_mut(), r, |[d_re, d_im], [re, im], size| {
                    let across = (d_im * re - d_re * im) / (size * size * size);
                    [-across * im, across * re]
                });
                [d_h, d_r]
            }
            Self::Convolution(network, _) => {
                let x = images(pass, [h, r]);
                let mut d = Grads::new(grads, pass.buffers, Some(x.view().dim()));
                network.backward(pass, x.view().into(), Held::Borrowed(d_q), &mut d);
                let d_x = d.into_input();
                [0, 1].map(|first| {
                    let mut part = pass.buffers.matrix(h.nrows(), h.ncols());
                    part.view_mut().assign(&d_x.view().slice(s![.., first..;2]));
                    part
                })
            }
        }
    }
}

/// `∂a` and `∂b` of `op(a, b)`.
pub(crate) fn gradients(
    pass: Pass,
    operation: Operation,
    [a, b]: [View; 2],
    d_y: View,
) -> [Matrix; 2] {
    let [of_a, of_b] = operation.gradients();
    [(of_a, b.view()), (of_b, a.view())].map(|((operation, is_first), other)| {
        let mut d = pass.buffers.matrix(d_y.nrows(), d_y.ncols());
        let operands = if is_first { [d_y.view(), other] } else { [other, d_y.view()] };
        compose(d.view_mut(), Set, operation, Terms::Aligned, operands);
        d
    })
}

fn units(pass: Pass, r: View) -> Matrix {
    let mut units = pass.buffers.matrix(r.nrows(), r.ncols());
    for_pairs(units.view_mut(), r, |_, [re, im], size| [re / size, im / size]);
    units
}

/// Replaces each complex value of `y` by `change` of it, of that of `r`, and of the latter's size.
fn for_pairs(y: ViewMut, r: View, change: impl Fn([f32; 2], [f32; 2], f32) -> [f32; 2] + Sync) {
    let half = r.ncols() / 2;
    for_rows(y, |i, y| {
        let ((y_re, y_im), (re, im)) =
            (y.split_at_mut(half), r.row(i).to_slice().expect("plain rows").split_at(half));
        for ((y_re, y_im), (&re, &im)) in y_re.iter_mut().zip(y_im).zip(re.iter().zip(im)) {
            [*y_re, *y_im] = change([*y_re, *y_im], [re, im], (re * re + im * im + 1e-12).sqrt());
        }
    });
}

fn images(pass: Pass, [h, r]: [View; 2]) -> Matrix {
    let mut x = pass.buffers.matrix(h.nrows(), 2 * h.ncols());
    x.view_mut().slice_move(s![.., 0..;2]).assign(&h);
    x.view_mut().slice_move(s![.., 1..;2]).assign(&r);
    x
}
