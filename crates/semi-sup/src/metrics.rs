//! Scoring probabilities against true labels.

use gnn_kernels::View;
use graph_core::Labels;
use serde::{Deserialize, Serialize};

/// A score of predictions; higher is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The share of nodes labelled rightly. With several labels a node counts by the overlap of its
    /// true and predicted classes over their union.
    Accuracy,
    /// The mean F1 of the classes that are present or predicted.
    MacroF1,
    /// The mean over classes of the chance that a member outranks another node; ties count half.
    RocAuc,
    /// Minus the cross-entropy.
    Loss,
}

/// Probabilities beside the truth. Row `i` is of `nodes[i]`; a row of zeros is no answer, and wrong.
#[derive(Clone, Copy, Debug)]
pub struct Answers<'a> {
    labels: &'a Labels,
    nodes: &'a [u32],
    probabilities: &'a [f32],
}

/// The classes that a row of probabilities picks: the likeliest, the first among equals, and with
/// several labels all that are likelier than not. A row of zeros picks none.
pub fn picked(probabilities: &[f32], multi_label: bool) -> impl Iterator<Item = u32> {
    let larger =
        |best: (usize, f32), (class, &p): (usize, &f32)| if p > best.1 { (class, p) } else { best };
    let (likeliest, largest) = probabilities.iter().enumerate().fold((0, 0.0), larger);
    let (candidates, least) = match multi_label && largest > 0.5 {
        true => (0..probabilities.len(), 0.5),
        false => (likeliest..likeliest + 1, 0.0),
    };
    candidates.filter(move |&class| probabilities[class] > least).map(|class| class as u32)
}

impl<'a> Answers<'a> {
    /// # Panics
    /// Unless `probabilities` is a row-major matrix of `nodes` × classes.
    pub fn new(labels: &'a Labels, nodes: &'a [u32], probabilities: View<'a>) -> Self {
        assert_eq!(probabilities.dim(), (nodes.len(), labels.classes().len()), "nodes × classes");
        Self { labels, nodes, probabilities: probabilities.to_slice().expect("row-major") }
    }

    /// The score; NaN if there are no nodes, or for ROC-AUC if all are of one class.
    pub fn score(self, metric: Metric) -> f64 {
        match metric {
            Metric::Accuracy => mean(self.correctness()),
            Metric::MacroF1 => self.macro_f1(),
            Metric::RocAuc => mean((0..self.classes()).filter_map(|class| self.roc_auc(class))),
            Metric::Loss => -mean(self.rows().map(|(truth, p)| self.cross_entropy(truth, p))),
        }
    }

    /// What each node adds to [`Metric::Accuracy`], from 0 to 1.
    pub fn correctness(self) -> impl Iterator<Item = f64> {
        self.rows().map(move |(truth, p)| {
            let (mut both, mut either) = (0, truth.len());
            for class in picked(p, self.labels.is_multi_label()) {
                let right = truth.contains(&class);
                (both, either) = (both + usize::from(right), either + usize::from(!right));
            }
            both as f64 / either.max(1) as f64
        })
    }

    /// The nodes that were answered.
    pub fn nodes(self) -> &'a [u32] {
        self.nodes
    }

    /// Their true labels.
    pub fn labels(self) -> &'a Labels {
        self.labels
    }

    /// For each class, the share of its members that were found; NaN if it has none.
    pub fn recall(self) -> Vec<f64> {
        let members = self.labels.class_counts(self.nodes);
        let found = self.tally().into_iter().map(|(right, _)| right);
        found.zip(members).map(|(found, members)| found as f64 / members as f64).collect()
    }

    /// The answers in 15 equal ranges of their probability, of which the empty ones are left out.
    pub fn reliability(self) -> Vec<Reliability> {
        let mut bins = [Reliability::default(); 15];
        for (truth, p) in self.rows() {
            for class in picked(p, self.labels.is_multi_label()) {
                let stated = f64::from(p[class as usize]);
                let bin = &mut bins[((15.0 * stated) as usize).min(14)];
                bin.answers += 1;
                bin.stated += (stated - bin.stated) / bin.answers as f64;
                bin.right += (f64::from(truth.contains(&class)) - bin.right) / bin.answers as f64;
            }
        }
        bins.into_iter().filter(|bin| bin.answers > 0).collect()
    }

    /// The expected calibration error: how far, on average, [`Answers::reliability`] finds the
    /// stated probability from the share that is right.
    pub fn calibration_error(self) -> f64 {
        let bins = self.reliability();
        let gaps = bins.iter().map(|bin| bin.answers as f64 * (bin.stated - bin.right).abs());
        gaps.sum::<f64>() / bins.iter().map(|bin| bin.answers as f64).sum::<f64>()
    }

    fn classes(self) -> usize {
        self.labels.classes().len()
    }

    /// The true classes and the probabilities of each node.
    pub fn rows(self) -> impl Iterator<Item = (&'a [u32], &'a [f32])> {
        let truth = self.nodes.iter().map(move |&node| self.labels.of(node));
        truth.zip(self.probabilities.chunks_exact(self.classes()))
    }

    fn cross_entropy(self, truth: &[u32], p: &[f32]) -> f64 {
        let surprise = |p: f32| -f64::from(p.max(1e-12)).ln();
        if !self.labels.is_multi_label() {
            return truth.iter().map(|&class| surprise(p[class as usize])).sum();
        }
        mean(
            (0..)
                .zip(p)
                .map(|(class, &p)| surprise(if truth.contains(&class) { p } else { 1.0 - p })),
        )
    }

    /// For each class, how often it was predicted rightly, and how often at all.
    fn tally(self) -> Vec<(usize, usize)> {
        let mut counts = vec![(0, 0); self.classes()];
        for (truth, p) in self.rows() {
            for class in picked(p, self.labels.is_multi_label()) {
                let (right, predicted) = &mut counts[class as usize];
                (*right, *predicted) =
                    (*right + usize::from(truth.contains(&class)), *predicted + 1);
            }
        }
        counts
    }

    fn macro_f1(self) -> f64 {
        let counts = self.tally().into_iter().zip(self.labels.class_counts(self.nodes));
        let f1 =
            counts.map(|((right, said), members)| 2.0 * right as f64 / (said + members) as f64);
        mean(f1.filter(|f1| !f1.is_nan()))
    }

    fn roc_auc(self, class: usize) -> Option<f64> {
        roc_auc(self.rows().map(|(truth, p)| (p[class], truth.contains(&(class as u32)))).collect())
    }
}

/// Of scores, each with whether it is a member's: the chance that a member outranks another, ties
/// counting half. `None` unless there are both.
pub fn roc_auc(mut ranked: Vec<(f32, bool)>) -> Option<f64> {
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut members, mut others, mut wins) = (0.0, 0.0, 0.0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let tied_members = tied.iter().filter(|(_, member)| *member).count() as f64;
        let tied_others = tied.len() as f64 - tied_members;
        wins += tied_members * (others + tied_others / 2.0);
        (members, others) = (members + tied_members, others + tied_others);
    }
    (members * others > 0.0).then(|| wins / (members * others))
}

/// Answers that were given with about the same probability.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Reliability {
    /// Their number.
    pub answers: usize,
    /// Their mean probability.
    pub stated: f64,
    /// The share of them that is right.
    pub right: f64,
}

/// The mean and the population standard deviation of some scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Spread {
    pub mean: f64,
    pub std: f64,
}

impl Spread {
    /// Of `scores`; NaN if there are none.
    pub fn of(scores: impl Iterator<Item = f64> + Clone) -> Self {
        let middle = mean(scores.clone());
        Self { mean: middle, std: mean(scores.map(|score| (score - middle).powi(2))).sqrt() }
    }
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
