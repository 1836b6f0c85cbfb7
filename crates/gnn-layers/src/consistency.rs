//! A loss that needs no labels: noisy passes should agree.

use gnn_kernels::{Buffers, Epilogue, Matrix, for_parts, sum_rows};

use crate::probabilities;

/// The consistency loss of GRAND (Feng et al. 2020, eqs. 2 and 3), over `M` passes of `n` rows.
///
/// ```text
/// (1) Pₘ = softmax(Zₘ)        Q ∝ (Σₘ Pₘ)^(1/T), held constant
/// (2) L = weight · Σₘ Σᵢ |Pₘᵢ − Qᵢ|² / (M n)
/// (2a) ∂Zₘᵢ = Pₘᵢ ⊙ (G − G · Pₘᵢ)      G = 2 · weight · (Pₘᵢ − Qᵢ) / (M n)
/// ```
/// With `balance`, `Q ∝ m · (Σₘ Pₘ / m)^(1/T)`, where `m` is the mean of all rows. Unlike in the
/// paper, sharpening then gives no edge to a class that is already ahead.
///
/// With several labels, each class is its own choice between two, and the loss is their mean.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Consistency {
    pub weight: f32,
    pub temperature: f32,
    pub balance: bool,
    pub multi_label: bool,
}

impl Consistency {
    /// Replaces each pass's logits with their gradient, and returns the loss.
    pub fn replace_with_gradient(self, buffers: &Buffers, logits: &mut [Matrix]) -> f32 {
        let (n, width) = logits[0].view().dim();
        for z in logits.iter_mut() {
            let mut p = buffers.matrix(n, width);
            probabilities(p.view_mut(), z.view(), self.multi_label); // (1)
            *z = p;
        }
        let q = self.target(buffers, logits);
        let terms = if self.multi_label { width } else { 1 };
        let scale = self.weight / (logits.len() * n * terms) as f32;
        let mut loss = [0.0];
        for p in logits {
            for_parts(n, n * (20 + 4 * width), p.view_mut(), &mut loss, |rows, p, loss| {
                let p = p.into_slice().expect("whole rows").chunks_exact_mut(width);
                let q = q.values()[rows.start * width..].chunks_exact(width);
                loss[0] += scale * p.zip(q).map(|(p, q)| self.row(p, q, scale)).sum::<f32>();
            });
        }
        loss[0]
    }

    /// Sharpening is a softmax of scaled logarithms, which cannot underflow as a power would.
    fn target(self, buffers: &Buffers, passes: &[Matrix]) -> Matrix {
        let (n, width) = passes[0].view().dim();
        let [mut sharpened, mut q] = [(); 2].map(|()| buffers.matrix(n, width));
        for_parts(
            n * width,
            12 * n * width,
            sharpened.values_mut(),
            &mut [],
            |values, logits, _| {
                for (at, logit) in values.zip(logits) {
                    let mean =
                        passes.iter().map(|p| p.values()[at]).sum::<f32>() / passes.len() as f32;
                    *logit = self.log_odds(mean) / self.temperature;
                }
            },
        );
        if self.balance {
            let mut sums = vec![0.0; width];
            passes.iter().for_each(|p| sum_rows(&mut sums, p.view()));
            let mean = |sum: &f32| self.log_odds(sum / (passes.len() * n) as f32);
            let shifts: Vec<f32> =
                sums.iter().map(|sum| mean(sum) * (1.0 - self.temperature.recip())).collect();
            Epilogue::NONE.after_bias(Some(&shifts)).apply(sharpened.view_mut());
        }
        probabilities(q.view_mut(), sharpened.view(), self.multi_label);
        q
    }

    fn log_odds(self, p: f32) -> f32 {
        if self.multi_label { p / (1.0 - p).max(1e-20) } else { p }.max(1e-20).ln()
    }

    /// Turns one row of `P` into `∂Z`, and returns its squared distance.
    fn row(self, p: &mut [f32], q: &[f32], scale: f32) -> f32 {
        let (mut distance, mut along) = (0.0, 0.0);
        for (p, q) in p.iter().zip(q) {
            distance += (p - q) * (p - q); // (2)
            along += (p - q) * p;
        }
        for (p, q) in p.iter_mut().zip(q) {
            let along = if self.multi_label { (*p - q) * *p } else { along };
            *p *= 2.0 * scale * (*p - q - along); // (2a)
        }
        distance
    }
}
