//! Normalising each column.

use gnn_kernels::{Epilogue, Matrix, Set, scale_columns, sum_products, sum_rows};
use ndarray::{Array1, aview1};

use super::layer_norm::EPSILON;
use crate::{Grads, Held, Init, Input, Layer, Layout, Mode, Param, Pass};

/// Batch normalisation (Ioffe & Szegedy 2015) over the `n` rows of a training pass. Inference uses
/// running means of `μ` and `σ²`, which the optimiser keeps from what the backward pass reports.
///
/// ```text
/// (1) μ = Σᵢ Xᵢ / n      σ² = Σᵢ (Xᵢ − μ)² / n      r = 1 / √(σ² + ε)
/// (2) Yᵢ = γ r (Xᵢ − μ) + β      (2a) ∂β = Σᵢ ∂Yᵢ      (2b) ∂γ = r Σᵢ ∂Yᵢ (Xᵢ − μ)
///                                (2c) ∂Xᵢ = γ r (∂Yᵢ − ∂β / n − r (Xᵢ − μ) ∂γ / n)
/// ```
#[derive(Clone, Debug)]
pub struct BatchNorm {
    gamma: Param,
    pub(super) beta: Param,
    /// Of `μ` and `σ²`.
    running: [Param; 2],
    /// `μ` and `σ²` of the last pass.
    pub(super) moments: [Array1<f32>; 2],
}

impl BatchNorm {
    /// Declares `{name}.gain`, `.bias`, `.mean` and `.variance`.
    pub fn new(layout: &mut Layout, name: &str, width: usize) -> Self {
        let gamma = layout.weight(&format!("{name}.gain"), (1, width), Init::Constant(1.0));
        let beta = layout.bias(name, width);
        let running = [("mean", 0.0), ("variance", 1.0)]
            .map(|(moment, start)| layout.statistic(&format!("{name}.{moment}"), width, start));
        Self { gamma, beta, running, moments: Default::default() }
    }

    /// The running `μ` and `σ²`.
    pub(super) fn remembered(&self, pass: Pass) -> [Array1<f32>; 2] {
        self.running.map(|moment| pass.params.slice(moment).to_vec().into())
    }

    /// Adds `∂β` and `∂γ`, and reports the moments of the last pass.
    pub(super) fn report(&self, d: &mut Grads, d_beta: Array1<f32>, d_gamma: Array1<f32>) {
        d.add(self.beta, d_beta);
        d.add(self.gamma, d_gamma);
        for (running, now) in self.running.into_iter().zip(&self.moments) {
            d.params.slice_mut(running).copy_from_slice(slice(now));
        }
    }

    /// `r` and `γ r`.
    pub(super) fn scales(&self, pass: Pass) -> [Array1<f32>; 2] {
        let r = self.moments[1].mapv(|variance| (variance + EPSILON).sqrt().recip());
        let scale = &r * &aview1(pass.params.slice(self.gamma));
        [r, scale]
    }
}

/// What `add` adds to zeros.
pub(super) fn summed(width: usize, add: impl FnOnce(&mut [f32])) -> Array1<f32> {
    let mut sums = vec![0.0; width];
    add(&mut sums);
    sums.into()
}

pub(super) fn slice(row: &Array1<f32>) -> &[f32] {
    row.as_slice().expect("an owned row")
}

impl Layer for BatchNorm {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (n, width, x) = (x.nrows(), x.ncols(), x.dense(pass.buffers));
        self.moments = if pass.mode == Mode::Infer {
            self.remembered(pass)
        } else {
            let mean = summed(width, |sums| sum_rows(sums, x.view())) / n as f32; // (1)
            let centred = (x.view(), slice(&mean));
            let variance = summed(width, |sums| sum_products(sums, centred, centred)) / n as f32;
            [mean, variance]
        };
        let [_, scale] = self.scales(pass);
        let shift = &aview1(pass.params.slice(self.beta)) - &scale * &self.moments[0];
        let mut y = pass.buffers.matrix(n, width);
        scale_columns(y.view_mut(), Set, &[(x.view(), slice(&scale))], slice(&shift), epilogue); // (2)
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (n, width, x) = (x.nrows(), x.ncols(), x.dense(pass.buffers));
        let ([r, scale], mean, zeros) = (self.scales(pass), &self.moments[0], vec![0.0; width]);
        let d_beta = summed(width, |sums| sum_rows(sums, d_y.view())); // (2a)
        let products =
            |sums: &mut [f32]| sum_products(sums, (d_y.view(), &zeros), (x.view(), slice(mean)));
        let d_gamma = summed(width, products) * &r; // (2b)
        if let Some((d_x, write)) = d.input(n) {
            let of_x = -&scale * &r * &d_gamma / n as f32;
            let shift = -&scale * &d_beta / n as f32 - &of_x * mean;
            let terms = [(d_y.view(), slice(&scale)), (x.view(), slice(&of_x))];
            scale_columns(d_x, write, &terms, slice(&shift), Epilogue::NONE); // (2c)
        }
        self.report(d, d_beta, d_gamma);
    }
}
