//! The affine map of each row.

use gnn_kernels::{Epilogue, Matrix, Set, matmul};

use crate::{Grads, Held, Init, Input, Layer, Layout, Param, Pass};

/// A dense layer. On absent features it is a table with one learned row for each node.
///
/// ```text
/// (1) Y = X W + b     (1a) ∂W = Xᵀ ∂Y        X: n × d_in     W: d_in × d_out
///                     (1b) ∂b = Σᵢ ∂Yᵢ       Y: n × d_out
///                     (1c) ∂X = ∂Y Wᵀ
/// ```
/// Time `O(nnz(X)·d_out)`.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    w: Param,
    b: Option<Param>,
}

/// The widths of a layer's input and output, and whether it has a bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Shape {
    pub input: usize,
    pub output: usize,
    pub bias: bool,
}

impl Shape {
    /// With a bias.
    pub fn new(input: usize, output: usize) -> Self {
        Self { input, output, bias: true }
    }

    /// The same without a bias.
    pub fn unbiased(self) -> Self {
        Self { bias: false, ..self }
    }

    /// Declares `{layer}.bias`, if there is to be one.
    pub fn declare_bias(self, layout: &mut Layout, layer: &str) -> Option<Param> {
        self.bias.then(|| layout.bias(layer, self.output))
    }
}

impl Linear {
    /// Declares `{name}.weight` and `{name}.bias`.
    pub fn new(layout: &mut Layout, name: &str, shape: Shape) -> Self {
        let w = layout.weight(&format!("{name}.weight"), (shape.input, shape.output), Init::Glorot);
        Self { w, b: shape.declare_bias(layout, name) }
    }

    /// The widths of the input and the output.
    pub fn widths(self) -> (usize, usize) {
        self.w.shape()
    }

    /// `W`.
    pub fn weight(self) -> Param {
        self.w
    }

    /// The same weights without the bias, and the bias, for a layer that adds it later.
    pub fn split_bias(self) -> (Self, Option<Param>) {
        (Self { b: None, ..self }, self.b)
    }
}

impl Layer for Linear {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let w = pass.params.view(self.w);
        let mut y = pass.buffers.matrix(x.nrows(), w.ncols());
        x.times(pass, y.view_mut(), Set, w, pass.biased(epilogue, self.b)); // (1)
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if !self.w.is_frozen() {
            x.transposed_times(pass, d.of(self.w), d_y.view()); // (1a)
            d.add_bias(self.b, d_y.view()); // (1b)
        }
        if let Some((d_x, write)) = d.input(x.nrows()) {
            matmul(d_x, write, d_y.view(), pass.params.view(self.w).t(), Epilogue::NONE); // (1c)
        }
    }
}
