//! A narrow linear layer and its batch normalisation, as one product.

use gnn_kernels::{Add, Epilogue, Matrix, Set, matmul, sum_rows};
use ndarray::{Array1, Array2, Axis, aview1};

use super::batch_norm::{slice, summed};
use crate::{BatchNorm, Grads, Held, Input, Layer, Linear, Mode, Pass};

/// [`Linear`] without a bias and then [`BatchNorm`], for far fewer inputs than outputs, as in a
/// convolution. The moments of `X W` follow from the mean `m` and the covariance `C` of the `n`
/// rows of `X`, so `X W` itself is never stored.
///
/// ```text
/// (1) μ = m W      σ² = diag(Wᵀ C W)      r = 1 / √(σ² + ε)      W′ = W diag(γ r)
/// (2) Y = X W′ + β − m W′      (2a) ∂β = Σᵢ ∂Yᵢ      G = (X − m)ᵀ ∂Y      ∂γ = r diag(Wᵀ G)
///                              (2b) ∂W = G diag(γ r) − C V      V = W′ diag(r ∂γ)
///                              (2c) ∂X = (∂Y − ∂β / n) W′ᵀ − (X − m) V Wᵀ / n
/// ```
#[derive(Clone, Debug)]
pub struct LinearNorm {
    linear: Linear,
    norm: BatchNorm,
    m: Array1<f32>,
    /// `C W`.
    spread: Array2<f32>,
}

impl LinearNorm {
    /// A bias of `linear` would have no effect.
    pub fn new(linear: Linear, norm: BatchNorm) -> Self {
        Self { linear, norm, m: Default::default(), spread: Default::default() }
    }
}

impl Layer for LinearNorm {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (n, w, x) = (x.nrows(), pass.params.view(self.linear.weight()), x.dense(pass.buffers));
        self.norm.moments = if pass.mode == Mode::Infer {
            self.norm.remembered(pass)
        } else {
            self.m = summed(w.nrows(), |sums| sum_rows(sums, x.view())) / n as f32;
            let (mut squares, m) =
                (Array2::zeros((w.nrows(), w.nrows())), self.m.view().insert_axis(Axis(0)));
            matmul(squares.view_mut(), Set, x.view().t(), x.view(), Epilogue::NONE);
            self.spread = (squares / n as f32 - &m.t() * &m).dot(&w);
            [self.m.dot(&w), (&self.spread * &w).sum_axis(Axis(0)).mapv(|it| it.max(0.0))] // (1)
        };
        let [_, scale] = self.norm.scales(pass);
        let shift = &aview1(pass.params.slice(self.norm.beta)) - &scale * &self.norm.moments[0];
        let (mut y, epilogue) =
            (pass.buffers.matrix(n, w.ncols()), epilogue.after_bias(Some(slice(&shift))));
        matmul(y.view_mut(), Set, x.view(), (&w * &scale).view(), epilogue); // (2)
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (n, w, x) = (x.nrows(), pass.params.view(self.linear.weight()), x.dense(pass.buffers));
        let ([r, scale], none) = (self.norm.scales(pass), Epilogue::NONE);
        let d_beta = summed(w.ncols(), |sums| sum_rows(sums, d_y.view())); // (2a)
        let mut g = -&self.m.view().insert_axis(Axis(1)) * &d_beta;
        matmul(g.view_mut(), Add, x.view().t(), d_y.view(), none);
        let d_gamma = (&g * &w).sum_axis(Axis(0)) * &r;
        let pull = &scale * &r * &d_gamma;
        d.add(self.linear.weight(), g * &scale - &self.spread * &pull); // (2b)
        if let Some((mut d_x, write)) = d.input(n) {
            let (folded, of_x) = (&w * &scale, (&w * &pull).dot(&w.t()) / -(n as f32));
            let shift = folded.dot(&d_beta) / -(n as f32) - self.m.dot(&of_x);
            matmul(d_x.view_mut(), write, d_y.view(), folded.t(), none); // (2c)
            matmul(d_x, Add, x.view(), of_x.view(), none.after_bias(Some(slice(&shift))));
        }
        self.norm.report(d, d_beta, d_gamma);
    }
}
