//! Deep graph convolution with an initial residual and identity mapping.

use gnn_kernels::{
    Activation, Add, Epilogue, Matrix, Set, aggregate, copy, copy_scaled, epilogue_backward, matmul,
};

use crate::{Grads, Held, Init, Input, Layer, Layout, Noise, Param, Pass};

/// All the convolutions of GCNII (Chen et al. 2020, eq. 5), which share their input `H₀ = X`.
///
/// ```text
/// (1) D₀ = dropout(X)
/// (2) Sₗ = (1 − α) Â Dₗ₋₁ + α X      (2a) ∂X += α ∂Sₗ      (2b) ∂Dₗ₋₁ = (1 − α) Âᵀ ∂Sₗ
/// (3) Pₗ = Sₗ Mₗ                     (3a) ∂Wₗ = βₗ Sₗᵀ ∂Pₗ  (3b) ∂Sₗ = ∂Pₗ Mₗᵀ
/// (4) Dₗ = dropout(ReLU(Pₗ))         Mₗ = (1 − βₗ) I + βₗ Wₗ     βₗ = ln(1 + λ / l)
/// ```
/// `Y` is the last `Pₗ`; its ReLU and dropout are the caller's.
#[derive(Debug)]
pub struct Gcnii {
    convolutions: Vec<Convolution>,
    alpha: f32,
    kept: Vec<[Matrix; 2]>, // Dₗ₋₁ and Sₗ
}

#[derive(Debug)]
struct Convolution {
    w: Param,
    beta: f32,
    /// Of its input.
    dropout: Noise,
}

/// The settings of a [`Gcnii`], by their names in the paper.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct GcniiSettings {
    pub layers: usize,
    pub width: usize,
    pub alpha: f32,
    pub lambda: f32,
    pub dropout: f32,
}

impl Gcnii {
    /// Declares `{name}1.weight`, `{name}2.weight` and so on.
    pub fn new(layout: &mut Layout, name: &str, settings: GcniiSettings) -> Self {
        let GcniiSettings { layers, width, alpha, lambda, dropout } = settings;
        let init = Init::Uniform((width as f32).sqrt().recip());
        let convolution = |l: usize| Convolution {
            w: layout.weight(&format!("{name}{l}.weight"), (width, width), init),
            beta: (lambda / l as f32).ln_1p(),
            dropout: layout.dropout(dropout),
        };
        Self { convolutions: (1..=layers).map(convolution).collect(), alpha, kept: Vec::new() }
    }

    /// What makes `Dₗ`.
    fn noise<'a>(&self, pass: Pass<'a>, l: usize) -> Epilogue<'a> {
        let activation = if l == 0 { Activation::Identity } else { Activation::Relu };
        pass.finish(activation, self.convolutions[l].dropout)
    }
}

impl Convolution {
    fn m(&self, pass: Pass) -> Matrix {
        let w = pass.params.view(self.w);
        let mut m = pass.buffers.matrix(w.nrows(), w.ncols());
        copy_scaled(m.view_mut(), Set, self.beta, w, Epilogue::NONE);
        m.view_mut().diag_mut().mapv_inplace(|m| m + 1.0 - self.beta);
        m
    }
}

impl Layer for Gcnii {
    fn hops(&self) -> usize {
        self.convolutions.len()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        self.kept.clear();
        let mut h = pass.buffers.matrix(x.nrows(), x.ncols());
        let x = x.dense(pass.buffers);
        copy(h.view_mut(), Set, x.view(), self.noise(pass, 0)); // (1)
        let mix = Epilogue::NONE.after_blend(1.0 - self.alpha, self.alpha, x.view());
        for (l, (convolution, block)) in (1..).zip(self.convolutions.iter().zip(pass.blocks)) {
            let [mut s, mut next] =
                [(); 2].map(|()| pass.buffers.matrix(block.destinations(), h.ncols()));
            aggregate(s.view_mut(), Set, block.matrix(), h.view(), mix); // (2)
            let finish = if l == self.hops() { epilogue } else { self.noise(pass, l) };
            matmul(next.view_mut(), Set, s.view(), convolution.m(pass).view(), finish); // (3), (4)
            self.kept.extend(pass.keep([std::mem::replace(&mut h, next), s]));
        }
        h
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (none, width) = (Epilogue::NONE, x.ncols());
        let mut d_p = d_y;
        for (l, (convolution, block)) in self.convolutions.iter().zip(pass.blocks).enumerate().rev()
        {
            let [h, mut s] = self.kept.pop().expect("a training pass comes first");
            let mut d_m = pass.buffers.matrix(width, width);
            matmul(d_m.view_mut(), Set, s.view().t(), d_p.view(), none);
            copy_scaled(d.of(convolution.w), Add, convolution.beta, d_m.view(), none); // (3a)

            // `s` becomes (1 − α) ∂Sₗ, so that (2b) needs no pass to scale it.
            let mut m = convolution.m(pass);
            m.values_mut().iter_mut().for_each(|m| *m *= 1.0 - self.alpha);
            matmul(s.view_mut(), Set, d_p.view(), m.view().t(), none); // (3b)
            if let Some((d_x, write)) = d.input(s.nrows()) {
                copy_scaled(d_x, write, self.alpha / (1.0 - self.alpha), s.view(), none); // (2a)
            }
            drop(d_p);
            let mut d_h = pass.buffers.matrix(h.nrows(), width);
            aggregate(d_h.view_mut(), Set, block.transposed(), s.view(), none); // (2b)
            epilogue_backward(d_h.view_mut(), h.view(), self.noise(pass, l)); // (4), (1)
            d_p = Held::Owned(d_h);
        }
        if let Some((d_x, write)) = d.input(x.nrows()) {
            copy(d_x, write, d_p.view(), none);
        }
    }
}
