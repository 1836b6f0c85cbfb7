//! Propagation without weights.

use gnn_kernels::{Epilogue, Matrix, Set, aggregate, copy_scaled};

use crate::{Grads, Held, Input, Layer, Pass, propagate_back};

/// `K` steps of propagation, each of which mixes the input back in.
///
/// ```text
/// (1) Z₀ = start·X                      (1a) ∂X += start·∂Z₀
/// (2) Zₖ₊₁ = carry·Â Zₖ + restart·X     (2a) ∂X += restart·∂Zₖ₊₁
///     Y = Z_K                           (2b) ∂Zₖ = carry·Âᵀ ∂Zₖ₊₁
/// ```
/// Time `O(K·nnz(Â)·d)`. It is linear, so nothing is kept for the backward pass.
#[derive(Clone, Copy, Debug)]
pub struct Diffusion {
    steps: usize,
    start: f32,
    carry: f32,
    restart: f32,
}

impl Diffusion {
    /// Personalised PageRank with teleport probability `alpha`, as in APPNP
    /// (Gasteiger et al. 2019, eq. 4).
    pub fn page_rank(steps: usize, alpha: f32) -> Self {
        Self { steps, start: 1.0, carry: 1.0 - alpha, restart: alpha }
    }

    /// `Σₖ Âᵏ X / (K + 1)` for `k` from 0 to `K`, by Horner's rule, as in GRAND (Feng et al. 2020).
    pub fn mean_of_powers(steps: usize) -> Self {
        let share = (steps as f32 + 1.0).recip();
        Self { steps, start: share, carry: 1.0, restart: share }
    }
}

impl Layer for Diffusion {
    fn hops(&self) -> usize {
        self.steps
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let x = x.dense(pass.buffers);
        let mut z: Option<Matrix> = None;
        for (k, block) in pass.blocks.iter().enumerate() {
            let (z_k, scale) = z.as_ref().map_or((x.view(), self.start), |z| (z.view(), 1.0)); // (1)
            let last = if k + 1 == self.steps { epilogue } else { Epilogue::NONE };
            let mix = last.after_blend(self.carry * scale, self.restart, x.view());
            let mut next = pass.buffers.matrix(block.destinations(), z_k.ncols());
            aggregate(next.view_mut(), Set, block.matrix(), z_k, mix); // (2)
            z = Some(next);
        }
        z.expect("at least one step")
    }

    fn backward(&mut self, pass: Pass, _: Input, d_y: Held, d: &mut Grads) {
        // ∂Zₖ is `scale` times `d_z`, which spares a pass for each step.
        let (mut d_z, mut scale) = (d_y, 1.0);
        for k in (0..=self.steps).rev() {
            let Some((d_x, write)) = d.input(d_z.view().nrows()) else { return };
            let share = if k == 0 { self.start } else { self.restart };
            copy_scaled(d_x, write, share * scale, d_z.view(), Epilogue::NONE); // (1a), (2a)
            d_z = propagate_back(pass.buffers, &pass.blocks[k.saturating_sub(1)..k], d_z); // (2b)
            scale *= self.carry;
        }
    }
}
