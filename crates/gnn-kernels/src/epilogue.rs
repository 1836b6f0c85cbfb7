//! The row operations that follow a product, fused into one pass over a tile.

use pulp::Simd;
use serde::{Deserialize, Serialize};

use crate::{
    Dropout, View, ViewMut,
    threads::for_tiles,
    vector::{Vector, row, row_mut, steps},
};

/// What a kernel does to its result `P` before it leaves the cache:
/// `Y = dropout(activation(own·P + weight·other + bias))`.
#[derive(Clone, Copy, Debug)]
pub struct Epilogue<'a> {
    /// Mixes in another matrix.
    pub blend: Option<Blend<'a>>,
    /// Added to every row.
    pub bias: Option<&'a [f32]>,
    /// Applied to each value.
    pub activation: Activation,
    /// The mask, and the global id of each row.
    pub dropout: Option<(Dropout, &'a [u32])>,
}

/// `own·P + weight·other`, over the rows of `P`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Blend<'a> {
    pub own: f32,
    pub weight: f32,
    pub other: View<'a>,
}

/// A function applied to each value. Its derivative follows from its output alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `tanh x`.
    Tanh,
    /// `x` above 0, `eˣ − 1` below.
    Elu,
    /// `x` above 0, and `11/48 x` below: the mean of a randomised leaky ReLU (Xu et al. 2015).
    Leaky,
}

const LEAK: f32 = 11.0 / 48.0;

impl Activation {
    #[inline(always)]
    fn apply<S: Simd>(self, x: Vector<S>) -> Vector<S> {
        match self {
            Self::Identity => x,
            Self::Relu => Vector::splat(x.simd, 0.0).max(x),
            Self::Tanh => x.tanh(),
            Self::Leaky => x.max(x * LEAK),
            Self::Elu => x.when(x.above(0.0), x.exp() - 1.0),
        }
    }

    /// `∂x`, given `∂y` and the output `y`.
    #[inline(always)]
    fn backward<S: Simd>(self, d_y: Vector<S>, y: Vector<S>) -> Vector<S> {
        match self {
            Self::Identity => d_y,
            Self::Relu => d_y.when(y.above(0.0), 0.0),
            Self::Tanh => d_y - d_y * y * y,
            Self::Leaky => d_y.when(y.above(0.0), d_y * LEAK),
            Self::Elu => d_y.when(y.above(0.0), d_y.mul_add(y, d_y)),
        }
    }
}

impl<'a> Epilogue<'a> {
    /// Leaves the result as it is.
    pub const NONE: Self =
        Self { blend: None, bias: None, activation: Activation::Identity, dropout: None };

    /// The same with `bias` added first.
    ///
    /// # Panics
    /// If there is a bias already.
    pub fn after_bias(self, bias: Option<&'a [f32]>) -> Self {
        assert!(self.bias.is_none() || bias.is_none(), "two biases");
        Self { bias: bias.or(self.bias), ..self }
    }

    /// The same, applied to `own·P + weight·other`.
    ///
    /// # Panics
    /// If there is a blend already.
    pub fn after_blend(self, own: f32, weight: f32, other: View<'a>) -> Self {
        assert!(self.blend.is_none(), "two blends");
        Self { blend: Some(Blend { own, weight, other }), ..self }
    }

    /// Applies this to `y` in a pass of its own, for a result that no kernel made.
    pub fn apply(&self, y: ViewMut) {
        if !self.is_none() {
            let cycles = self.cycles(y.dim());
            for_tiles(y, cycles, |first, tile| self.finish(first, tile));
        }
    }

    fn is_none(&self) -> bool {
        self.blend.is_none() && self.bias.is_none() && self.is_transparent()
    }

    /// Whether a gradient passes through the activation and dropout unchanged.
    fn is_transparent(&self) -> bool {
        self.activation == Activation::Identity && self.dropout.is_none()
    }

    pub(crate) fn cycles(&self, (height, width): (usize, usize)) -> usize {
        if self.is_none() { 0 } else { height * (8 + width / 3) }
    }

    /// Applies this to a tile whose first row is row `first` of the result.
    pub(crate) fn finish(&self, first: usize, mut tile: ViewMut) {
        if !self.is_none() {
            assert!(self.bias.is_none_or(|bias| bias.len() == tile.ncols()), "width of the bias");
            assert!(self.blend.is_none_or(|b| b.other.ncols() == tile.ncols()), "width to blend");
            vectorized!(|simd| self.finish_rows(simd, first, &mut tile));
        }
    }

    #[inline(always)]
    fn finish_rows<S: Simd>(self, simd: S, first: usize, tile: &mut ViewMut) {
        for i in 0..tile.nrows() {
            let y = row_mut(tile, i);
            let blend = self.blend.as_ref().map(|blend| (blend, row(&blend.other, first + i)));
            let dropout = self.dropout.map(|(dropout, nodes)| (dropout, nodes[first + i]));
            for at in steps(simd, y.len()) {
                let mut value = Vector::load(simd, y, at);
                if let Some((blend, other)) = blend {
                    value = Vector::load(simd, other, at).mul_add(blend.weight, value * blend.own);
                }
                if let Some(bias) = self.bias {
                    value = value + Vector::load(simd, bias, at);
                }
                value = self.activation.apply(value);
                if let Some((dropout, node)) = dropout {
                    value = dropout.apply(value, node, at);
                }
                value.store(y, at);
            }
        }
    }

    #[inline(always)]
    fn backward_rows<S: Simd>(self, simd: S, first: usize, tile: &mut ViewMut, y: View) {
        let scale = self.dropout.map_or(1.0, |(dropout, _)| dropout.scale());
        for i in 0..tile.nrows() {
            let (d_y, y) = (row_mut(tile, i), row(&y, first + i));
            let dropout = self.dropout.map(|(dropout, nodes)| (dropout, nodes[first + i]));
            for at in steps(simd, d_y.len()) {
                let d = Vector::load(simd, d_y, at);
                let d = match dropout {
                    // After a ReLU, a dropped value is a zero like any other: no need to hash.
                    Some((mask, node)) if self.activation != Activation::Relu => {
                        mask.apply(d, node, at)
                    }
                    _ => d * scale,
                };
                let activated = Vector::load(simd, y, at) * scale.recip();
                self.activation.backward(d, activated).store(d_y, at);
            }
        }
    }
}

/// Takes `d_y` back through the dropout and activation of the `epilogue` that gave `y`.
pub fn epilogue_backward(d_y: ViewMut, y: View, epilogue: Epilogue) {
    assert_eq!(d_y.dim(), y.dim(), "shapes of a result and its gradient");
    if !epilogue.is_transparent() {
        for_tiles(d_y, epilogue.cycles(y.dim()), |first, mut tile| {
            vectorized!(|simd| epilogue.backward_rows(simd, first, &mut tile, y));
        });
    }
}
