//! From an entity and a relation to the vector that is compared with every answer.

use gnn_kernels::{Epilogue, Matrix, Operation, Set, Terms, View, ViewMut, compose};
use gnn_layers::{
    Activation, BatchNorm, Layer, Layout, Linear, LinearNorm, Noise, Params, Pass, Patches,
    Regrouped, Shape, Stack,
};
use ndarray::{Axis, Slice};

use crate::{Recipe, Scorer, similarity::for_rows};

/// The filters of ConvE and of ConvTransE, and the side of each.
const FILTERS: [usize; 2] = [32, 48];
const SIDE: usize = 3;

/// All that a scoring function has of its own.
pub(crate) struct Decoders {
    /// From `h` and `r`, to be compared with `t`.
    pub(crate) answers: Decoder,
    /// From `h` and `t`, to be compared with `r`.
    pub(crate) relations: Option<Decoder>,
    /// Of heads, relations and tails.
    pub(crate) dropouts: [Noise; 3],
}

impl Decoders {
    pub(crate) fn new(layout: &mut Layout, recipe: &Recipe) -> Self {
        let (&Recipe { scorer, dropout, .. }, answers) =
            (recipe, Decoder::new(layout, "conve", recipe));
        let relations = match scorer {
            Scorer::Complex => Some(Decoder::Composed(Operation::Conjugate)),
            Scorer::Distmult => Some(Decoder::Composed(Operation::Product)),
            Scorer::Convtranse => Some(Decoder::new(layout, "of_relations", recipe)),
            _ => None,
        };
        let unless = |spared: Scorer| if scorer == spared { 0.0 } else { dropout };
        let rates = [dropout, unless(Scorer::Rotate), unless(Scorer::Convtranse)];
        Self { answers, relations, dropouts: rates.map(|rate| layout.dropout(rate)) }
    }
}

/// `q`, from the rows `h` and `r`.
pub(crate) enum Decoder {
    /// `q = op(h, r)`.
    Composed(Operation),
    /// `q = h r / |r|`, in complex numbers. `∂r` is the part of `∂(r / |r|)` across `r`, over `|r|`.
    Rotation,
    /// `h` and `r` make an image, which a convolution and a linear layer read. In ConvTransE they
    /// are its two rows, and in ConvE they alternate in 8.
    Convolution(Stack, Patches),
}

impl Decoder {
    fn new(layout: &mut Layout, name: &str, recipe: &Recipe) -> Self {
        let width = recipe.hidden;
        match recipe.scorer {
            Scorer::Transe | Scorer::Hyperbolic => Self::Composed(Operation::Sum),
            Scorer::Distmult => Self::Composed(Operation::Product),
            Scorer::Complex => Self::Composed(Operation::Complex),
            Scorer::Rotate => Self::Rotation,
            Scorer::Conve => {
                let side = SIDE.min(width / 4);
                let patches = Patches { image: (8, width / 4), patch: (side, side), padding: 0 };
                Self::convolution(layout, name, (patches, FILTERS[0]), [recipe.dropout, 0.0])
            }
            Scorer::Convtranse => {
                let patches = Patches { image: (2, width), patch: (2, SIDE), padding: SIDE / 2 };
                Self::convolution(layout, name, (patches, FILTERS[1]), [recipe.dropout; 2])
            }
        }
    }

    fn convolution(
        layout: &mut Layout,
        name: &str,
        (patches, count): (Patches, usize),
        dropouts: [f32; 2],
    ) -> Self {
        let (width, name) =
            (patches.image.0 * patches.image.1 / 2, |part| format!("{name}.{part}"));
        let filters =
            Linear::new(layout, &name("filters"), Shape::new(patches.size(), count).unbiased());
        let joined = Shape::new(patches.count() * count, width).unbiased();
        let network = Stack::new(patches)
            .then(LinearNorm::new(filters, BatchNorm::new(layout, &name("norm1"), count)))
            .activate(Activation::Relu, layout.dropout(dropouts[0]))
            .then(Regrouped(Linear::new(layout, &name("linear"), joined)))
            .activate(Activation::Identity, layout.dropout(dropouts[1]))
            .then(BatchNorm::new(layout, &name("norm2"), width))
            .activate(Activation::Relu, Noise::default());
        Self::Convolution(network, patches)
    }

    /// The most rows that one query becomes, each of which needs an id in [`Pass::nodes`].
    pub(crate) fn rows_per_query(&self) -> usize {
        if let Self::Convolution(_, patches) = self { patches.count() } else { 1 }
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
            Self::Convolution(network, patches) => {
                network.forward(pass, images(pass, *patches, [h, r]).view().into(), Epilogue::NONE)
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
            Self::Convolution(network, patches) => {
                let d_x =
                    network.back(pass, images(pass, *patches, [h, r]).view(), d_q, grads, None);
                pixels(*patches).map(|own| {
                    let mut part = pass.buffers.matrix(h.nrows(), h.ncols());
                    part.view_mut().assign(&d_x.view().slice_axis(Axis(1), own));
                    part
                })
            }
        }
    }
}

/// `∂a` and `∂b` of `op(a, b)`.
fn gradients(pass: Pass, operation: Operation, [a, b]: [View; 2], d_y: View) -> [Matrix; 2] {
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

/// Where `h` and `r` are in an image.
fn pixels(patches: Patches) -> [Slice; 2] {
    match patches.image {
        (2, width) => [Slice::from(..width), Slice::from(width..)],
        _ => [0, 1].map(|first| Slice::new(first, None, 2)),
    }
}

fn images(pass: Pass, patches: Patches, rows: [View; 2]) -> Matrix {
    let mut x = pass.buffers.matrix(rows[0].nrows(), 2 * rows[0].ncols());
    for (own, rows) in pixels(patches).into_iter().zip(rows) {
        x.view_mut().slice_axis_mut(Axis(1), own).assign(&rows);
    }
    x
}
