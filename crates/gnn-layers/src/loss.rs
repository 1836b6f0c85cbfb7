//! Cross-entropy on the rows that have a label.

use gnn_kernels::{Buffers, Matrix, View, ViewMut, for_parts, gather, softmax};
use graph_core::{Csr, Labels};
use ndarray::{ArrayView1, Axis, s};

use crate::Held;

/// The weighted mean cross-entropy of some rows of the logits `Z`; the other rows are masked.
///
/// ```text
/// one class:  L = −Σᵢ wᵢ ln Pᵢ,ᵧ                                P = softmax(Z)
/// several:    L = −Σᵢ wᵢ Σ_c [Y ln P + (1 − Y) ln(1 − P)]ᵢ,c    P = σ(Z)
/// both:       ∂Zᵢ = wᵢ (Pᵢ − Yᵢ)
/// ```
/// The weights sum to 1, or with several classes to 1 over their number.
#[derive(Clone, Debug)]
pub struct CrossEntropy {
    rows: Vec<u32>,
    /// The true classes of each of `rows`.
    truth: Csr<()>,
    weights: Vec<f32>,
    multi_label: bool,
    /// Whether `rows` is 0, 1, 2, …, as it is on a receptive field.
    is_prefix: bool,
}

/// A loss, and the probabilities of the rows that it was taken over.
#[derive(Debug)]
pub struct Evaluation {
    /// The loss.
    pub loss: f32,
    /// One row for each labelled row, in their order.
    pub probabilities: Matrix,
}

impl CrossEntropy {
    /// The loss of `nodes`, whose logits are in the matching `rows`.
    ///
    /// # Panics
    /// If the two differ in length, or a node has no label though it should have one class.
    pub fn new(labels: &Labels, nodes: &[u32], rows: Vec<u32>) -> Self {
        assert_eq!(nodes.len(), rows.len(), "one row for each node");
        let multi_label = labels.is_multi_label();
        let mut truth = Csr::new(labels.classes().len());
        for &node in nodes {
            assert!(multi_label || labels.class_of(node).is_some(), "node {node} has no label");
            truth.push_row(labels.of(node).iter().map(|&class| (class, ())));
        }
        let is_prefix = rows.iter().copied().eq(0..rows.len() as u32);
        Self { weights: Vec::new(), rows, truth, multi_label, is_prefix }.weighted(|_| 1.0)
    }

    /// Weighs each row by the inverse of its class's count, so that all classes count alike.
    /// A row of several classes takes the rarest.
    pub fn balanced(self) -> Self {
        let mut counts = vec![0.0f64; self.truth.width()];
        self.truth.view().columns().iter().for_each(|&class| counts[class as usize] += 1.0);
        let rows = self.rows.len() as f64;
        self.weighted(|classes| {
            classes.iter().map(|&c| counts[c as usize]).fold(rows, f64::min).recip()
        })
    }

    /// The terms of some of its rows, by their positions, times `scale`. Their logits come first.
    pub fn part(&self, positions: &[u32], scale: f32) -> Self {
        let mut truth = Csr::new(self.truth.width());
        positions.iter().for_each(|&at| truth.push_row(self.truth.row(at as usize)));
        let weights = positions.iter().map(|&at| scale * self.weights[at as usize]).collect();
        Self {
            rows: (0..positions.len() as u32).collect(),
            truth,
            weights,
            multi_label: self.multi_label,
            is_prefix: true,
        }
    }

    fn weighted(self, weight: impl Fn(&[u32]) -> f64) -> Self {
        let raw = (0..self.rows.len()).map(|i| weight(self.truth.columns_of(i)));
        let terms = if self.multi_label { self.truth.width() as f64 } else { 1.0 };
        let total = raw.clone().sum::<f64>() * terms;
        Self { weights: raw.map(|weight| (weight / total) as f32).collect(), ..self }
    }

    /// The loss of `logits`.
    pub fn forward(&self, buffers: &Buffers, logits: View) -> Evaluation {
        let z = match self.is_prefix {
            true => Held::Borrowed(logits.slice_move(s![..self.rows.len(), ..])),
            false => {
                let mut z = buffers.matrix(self.rows.len(), logits.ncols());
                gather(z.view_mut(), logits, &self.rows);
                Held::Owned(z)
            }
        };
        let z = z.view();
        let mut p = buffers.matrix(z.nrows(), z.ncols());
        probabilities(p.view_mut(), z, self.multi_label);

        let mut loss = [0.0];
        let cycles = 25 * if self.multi_label { z.len() } else { z.nrows() };
        for_parts(z.nrows(), cycles, (), &mut loss, |rows, (), loss| {
            let width = z.ncols();
            let weighted = rows.map(|i| {
                let p = &p.values()[i * width..][..width];
                f64::from(self.weights[i] * self.row_loss(z.row(i), p, self.truth.columns_of(i)))
            });
            loss[0] += weighted.sum::<f64>() as f32;
        });
        Evaluation { loss: loss[0], probabilities: p }
    }

    fn row_loss(&self, z: ArrayView1<f32>, p: &[f32], classes: &[u32]) -> f32 {
        if self.multi_label {
            let softplus: f32 = z.iter().map(|z| z.max(0.0) + (-z.abs()).exp().ln_1p()).sum();
            return softplus - classes.iter().map(|&class| z[class as usize]).sum::<f32>();
        }
        let class = classes[0] as usize;
        match p[class] {
            // The probability underflowed, so the largest logit is all that counts.
            0.0 => z.iter().copied().fold(f32::MIN, f32::max) - z[class],
            p => -p.ln(),
        }
    }

    /// Adds `scale · ∂Z` to `d_logits`.
    pub fn backward(&self, mut d_logits: ViewMut, evaluation: &Evaluation, scale: f32) {
        let width = d_logits.ncols();
        let d_logits = d_logits.as_slice_mut().expect("a whole matrix");
        for (i, p) in evaluation.probabilities.values().chunks_exact(width).enumerate() {
            let d_z = &mut d_logits[self.rows[i] as usize * width..][..width];
            let weight = scale * self.weights[i];
            d_z.iter_mut().zip(p).for_each(|(d_z, p)| *d_z += weight * p);
            self.truth.columns_of(i).iter().for_each(|&class| d_z[class as usize] -= weight);
        }
    }

    /// `scale · ∂Z` for logits of `height` rows. On a receptive field it takes the place of `P`.
    pub fn gradient(
        &self,
        buffers: &Buffers,
        height: usize,
        evaluation: Evaluation,
        scale: f32,
    ) -> Matrix {
        let width = evaluation.probabilities.ncols();
        if !self.is_prefix || height != self.rows.len() {
            let mut d_logits = buffers.zeros(height, width);
            self.backward(d_logits.view_mut(), &evaluation, scale);
            return d_logits;
        }
        let mut p = evaluation.probabilities;
        for_parts(height, height * (8 + width / 2), p.view_mut(), &mut [], |rows, p, _| {
            for (i, p) in rows.zip(p.into_slice().expect("whole rows").chunks_exact_mut(width)) {
                let weight = scale * self.weights[i];
                p.iter_mut().for_each(|p| *p *= weight);
                self.truth.columns_of(i).iter().for_each(|&class| p[class as usize] -= weight);
            }
        });
        p
    }
}

/// `P = softmax(Z)`, or `σ(Z)` if a row may have several classes.
pub fn probabilities(p: ViewMut, logits: View, multi_label: bool) {
    if !multi_label {
        return softmax(p, logits);
    }
    for_parts(p.nrows(), 15 * p.len(), p, &mut [], |rows, mut p, _| {
        let logits = logits.slice_axis(Axis(0), rows.into());
        p.zip_mut_with(&logits, |p, z| *p = (1.0 + (-z).exp()).recip());
    });
}
