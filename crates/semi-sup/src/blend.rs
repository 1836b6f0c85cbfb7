//! Calibrating and combining the answers of models.
//!
//! ```text
//! Eₘ = ln(Pₘ + ε)            P = softmax(Σₘ wₘ Eₘ)
//! ```
//! For one model this is temperature scaling (Guo et al. 2017). A model that knows nothing of a
//! node has no say in it. With several labels, `E` is the log-odds and a sigmoid gives `P`.

use gnn_kernels::View;
use gnn_layers::probabilities;
use graph_core::Labels;
use ndarray::{Array2, Axis, Zip};

use crate::{Spread, metrics::mean};

/// A blend starts from up to so many models that are as good as the best, as far as one can tell.
const FOUNDERS: usize = 3;
/// The further picks, in which a model may come up again.
const PICKS: usize = 5;

/// `E`, with each row centred where only differences matter.
pub(crate) fn evidence(p: View, multi_label: bool) -> Array2<f32> {
    let floor = if multi_label { 1e-3 } else { 0.01 / p.ncols() as f32 };
    let mut e = p.to_owned();
    for mut row in e.rows_mut().into_iter().filter(|row| row.iter().any(|&p| p > 0.0)) {
        if multi_label {
            row.mapv_inplace(|p| ((p + floor) / ((1.0 - p).max(0.0) + floor)).ln());
        } else {
            row.mapv_inplace(|p| (p + floor).ln());
            row -= row.sum() / row.len() as f32;
        }
    }
    e
}

/// `Σₘ wₘ Eₘ`, as its terms come in.
pub(crate) struct Blend {
    sum: Array2<f32>,
    multi_label: bool,
    /// Whether any model but the class shares knows each row; `None` until there is such a model.
    known: Option<Vec<bool>>,
}

impl Blend {
    pub(crate) fn new(rows: usize, labels: &Labels) -> Self {
        let sum = Array2::zeros((rows, labels.classes().len()));
        Self { sum, multi_label: labels.is_multi_label(), known: None }
    }

    /// `is_prior` marks an answer that is the same for every node.
    pub(crate) fn add(&mut self, weight: f32, p: View, is_prior: bool) {
        self.sum.scaled_add(weight, &evidence(p, self.multi_label));
        if !is_prior {
            let known = self.known.get_or_insert_with(|| vec![false; p.nrows()]);
            known.iter_mut().zip(p.rows()).for_each(|(known, p)| *known |= p.sum() > 0.0);
        }
    }

    /// `P`, with zeros for a row that no model knows.
    pub(crate) fn finish(self) -> Array2<f32> {
        let mut p = Array2::zeros(self.sum.dim());
        probabilities(p.view_mut(), self.sum.view(), self.multi_label);
        let rows = p.rows_mut().into_iter().zip(self.known.unwrap_or_default());
        rows.filter(|(_, known)| !known).for_each(|(mut row, _)| row.fill(0.0));
        p
    }
}

/// Held-out labels, by which weights are found.
pub(crate) struct Judge {
    /// Rows × classes, drawn a little towards chance (Platt 1999), so that a few answers that are
    /// all right do not make for certainty.
    truth: Array2<f32>,
    multi_label: bool,
}

/// The best weight for some evidence, and what is then still wrong.
#[derive(Clone, Debug)]
pub(crate) struct Calibration {
    pub(crate) weight: f32,
    /// The Brier score of each row. It follows accuracy more closely than cross-entropy does, and
    /// is less noisy than either.
    pub(crate) losses: Vec<f32>,
}

impl Calibration {
    pub(crate) fn loss(&self) -> f64 {
        mean(self.losses.iter().map(|&loss| loss.into()))
    }

    /// The standard error of the difference between two losses on the same rows.
    pub(crate) fn error_beside(&self, other: &Self) -> f64 {
        let gaps = self.losses.iter().zip(&other.losses).map(|(a, b)| f64::from(a - b));
        Spread::of(gaps).std / (self.losses.len() as f64).sqrt()
    }
}

impl Judge {
    pub(crate) fn new(labels: &Labels, nodes: &[u32]) -> Self {
        let (classes, multi_label) = (labels.classes().len(), labels.is_multi_label());
        let doubt = 2.0 / (nodes.len() * if multi_label { classes } else { 1 } + 2) as f32;
        let chance = doubt / if multi_label { 2.0 } else { classes as f32 };
        let mut truth = Array2::from_elem((nodes.len(), classes), chance);
        for (mut row, &node) in truth.rows_mut().into_iter().zip(nodes) {
            labels.of(node).iter().for_each(|&class| row[class as usize] += 1.0 - doubt);
        }
        Self { truth, multi_label }
    }

    /// The judge of only these rows.
    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        Self { truth: self.truth.select(Axis(0), rows), ..*self }
    }

    pub(crate) fn calibrate(&self, p: View) -> Calibration {
        self.weigh(&evidence(p, self.multi_label), 1.0)
    }

    /// A weight for each of `answers`, most of them 0. Models are picked one at a time to improve
    /// their plain mean (Caruana et al. 2004), which overfits less than free weights would.
    pub(crate) fn blend(&self, answers: &[View]) -> Vec<f32> {
        let calibrated = answers.iter().map(|&p| {
            let e = evidence(p, self.multi_label);
            let alone = self.weigh(&e, 1.0);
            (e * alone.weight, alone)
        });
        let (evidences, alone): (Vec<_>, Vec<Calibration>) = calibrated.unzip();
        // One that says next to nothing would be picked as a way of passing.
        let loudness = |at: usize| evidences[at].iter().map(|e| e * e).sum::<f32>().sqrt();
        let loudest = (0..answers.len()).map(loudness).fold(0.0, f32::max);
        let mut eligible: Vec<usize> =
            (0..answers.len()).filter(|&at| loudness(at) >= 0.1 * loudest).collect();
        eligible.sort_by(|&a, &b| alone[a].loss().total_cmp(&alone[b].loss()));
        let first = &alone[eligible[0]];
        let is_as_good =
            |at: &usize| alone[*at].loss() - first.loss() <= 2.0 * alone[*at].error_beside(first);
        let mut picks: Vec<usize> =
            eligible.iter().copied().take(FOUNDERS).take_while(is_as_good).collect();

        let mut sum =
            picks.iter().fold(Array2::zeros(self.truth.dim()), |sum, &at| sum + &evidences[at]);
        let mut best = (picks.len(), self.weigh(&sum, (picks.len() as f32).recip()));
        for _ in 0..PICKS {
            let start = ((picks.len() + 1) as f32).recip();
            let tried =
                eligible.iter().map(|&at| (at, self.weigh(&(&sum + &evidences[at]), start)));
            let (at, blended) =
                tried.min_by(|a, b| a.1.loss().total_cmp(&b.1.loss())).expect("the first");
            sum += &evidences[at];
            picks.push(at);
            if blended.loss() < best.1.loss() {
                best = (picks.len(), blended);
            }
        }
        let mut weights = vec![0.0; answers.len()];
        picks[..best.0].iter().for_each(|&at| weights[at] += alone[at].weight * best.1.weight);
        weights
    }

    /// Minimises the cross-entropy of `softmax(weight · E)` by Newton's method, from `weight`.
    fn weigh(&self, e: &Array2<f32>, mut weight: f32) -> Calibration {
        let (mut p, mut range) = (Array2::zeros(e.dim()), (1e-3, 1e3));
        for remaining in (0..20).rev() {
            probabilities(p.view_mut(), (e * weight).view(), self.multi_label);
            let (slope, curvature) = self.derivatives(&p, e);
            *if slope > 0.0 { &mut range.1 } else { &mut range.0 } = weight;
            let next = (weight - slope / curvature.max(1e-12)).clamp(weight / 4.0, weight * 4.0);
            let next =
                if (range.0..=range.1).contains(&next) { next } else { (range.0 * range.1).sqrt() };
            if (next - weight).abs() < 0.01 * weight || remaining == 0 {
                break;
            }
            weight = next;
        }
        Zip::from(&mut p).and(&self.truth).for_each(|p, y| *p = (*p - y).powi(2));
        Calibration { weight, losses: p.sum_axis(Axis(1)).to_vec() }
    }

    /// Of the cross-entropy in the weight: `Σ (P − Y)·E`, and the variance of `E` under `P`.
    fn derivatives(&self, p: &Array2<f32>, e: &Array2<f32>) -> (f32, f32) {
        let [p, e, y] =
            [p, e, &self.truth].map(|x| x.as_slice().expect("row-major").chunks_exact(x.ncols()));
        let (mut slope, mut curvature) = (0.0f64, 0.0f64);
        for ((p, e), y) in p.zip(e).zip(y) {
            let (mut expected, mut actual, mut square) = (0.0, 0.0, 0.0);
            for ((p, e), y) in p.iter().zip(e).zip(y) {
                (expected, actual) = (expected + p * e, actual + y * e);
                square += p * e * e * if self.multi_label { 1.0 - p } else { 1.0 };
            }
            slope += f64::from(expected - actual);
            curvature +=
                f64::from(square - if self.multi_label { 0.0 } else { expected * expected });
        }
        (slope as f32, curvature as f32)
    }
}
