//! The activation of transformers.

use gnn_kernels::{Epilogue, Matrix, gelu, gelu_backward};

use crate::{Grads, Held, Input, Layer, Pass};

/// `Y = X Φ(X)`, with the normal distribution function (Hendrycks & Gimpel 2016).
#[derive(Clone, Copy, Debug)]
pub struct Gelu;

impl Layer for Gelu {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut y = pass.buffers.matrix(x.nrows(), x.ncols());
        gelu(y.view_mut(), x.dense(pass.buffers).view());
        epilogue.apply(y.view_mut());
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if let Some((d_x, write)) = d.input(x.nrows()) {
            gelu_backward(d_x, write, x.dense(pass.buffers).view(), d_y.view());
        }
    }
}
