//! Normalising each row.

use gnn_kernels::{Epilogue, Matrix, Set, layer_norm, layer_norm_backward};

use crate::{Grads, Held, Init, Input, Layer, Layout, Param, Pass};

/// Added to a variance before its root is taken.
pub(super) const EPSILON: f32 = 1e-5;

/// Layer normalisation (Ba et al. 2016): `Yᵢ = γ ⊙ (Xᵢ − μᵢ) / √(σᵢ² + ε) + β`, with the mean and
/// variance of row `i`. The gradient is derived at [`layer_norm_backward`].
#[derive(Clone, Copy, Debug)]
pub struct LayerNorm {
    gamma: Param,
    beta: Param,
}

impl LayerNorm {
    /// Declares `{name}.gain` and `{name}.bias`.
    pub fn new(layout: &mut Layout, name: &str, width: usize) -> Self {
        let gamma = layout.weight(&format!("{name}.gain"), (1, width), Init::Constant(1.0));
        Self { gamma, beta: layout.bias(name, width) }
    }
}

impl Layer for LayerNorm {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut y = pass.buffers.matrix(x.nrows(), x.ncols());
        let (gamma, epilogue) =
            (pass.params.slice(self.gamma), pass.biased(epilogue, Some(self.beta)));
        layer_norm(y.view_mut(), x.dense(pass.buffers).view(), gamma, EPSILON, epilogue);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        d.add_bias(Some(self.beta), d_y.view());
        // One kernel gives both gradients, so it needs somewhere to put an unwanted one.
        let mut unwanted = (!d.wants_input()).then(|| pass.buffers.matrix(x.nrows(), x.ncols()));
        let d_x = d.input(x.nrows()).or(unwanted.as_mut().map(|d_x| (d_x.view_mut(), Set)));
        let (gamma, mut d_gamma) = (pass.params.slice(self.gamma), vec![0.0; x.ncols()]);
        let x = x.dense(pass.buffers);
        layer_norm_backward(
            d_x.expect("one or the other"),
            &mut d_gamma,
            x.view(),
            (gamma, EPSILON),
            d_y.view(),
        );
        d.add(self.gamma, d_gamma);
    }
}
