//! Scores on labels that a model was not fitted to.

use std::collections::BTreeMap;

use graph_core::Dataset;
use semi_sup::{Answers, Conformal, Metric, Verdict};
use serde::Serialize;

use crate::inspect::Homophily;

/// How far to trust a classifier.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// `test`; `held-out`, where no label scored what it helped to choose; or `valid`, where these
    /// labels also chose the epoch.
    pub on: &'static str,
    /// The number of nodes.
    pub nodes: usize,
    /// [`Metric::Accuracy`].
    pub accuracy: f64,
    /// Half the width of its 95 % interval (Agresti & Coull 1998).
    pub margin: f64,
    /// [`Metric::MacroF1`].
    pub macro_f1: f64,
    /// [`Metric::RocAuc`].
    pub roc_auc: f64,
    /// [`Answers::recall`], by class.
    pub recall: BTreeMap<String, f64>,
    /// [`Answers::calibration_error`].
    pub calibration_error: f64,
    /// The accuracy of always answering with the commonest training class.
    pub majority: f64,
    /// On test nodes and with a coverage: the share of the sets that hold the truth, and their
    /// mean size.
    pub sets: Option<Coverage>,
}

/// How conformal sets did.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "described where it is used")]
pub struct Coverage {
    pub covered: f64,
    pub size: f64,
}

impl Evaluation {
    /// Of `answers` by a classifier that was fitted to `known`.
    pub fn of(on: &'static str, answers: Answers, known: &Dataset) -> Self {
        let (nodes, classes) = (answers.nodes().len(), answers.labels().classes());
        let accuracy = answers.score(Metric::Accuracy);
        let (padded, counts) =
            (nodes as f64 + 4.0, known.labels.class_counts(&known.training_nodes()));
        let centre = (accuracy * nodes as f64 + 2.0) / padded;
        let commonest = (0..counts.len()).rev().max_by_key(|&class| counts[class]);
        let commonest =
            commonest.and_then(|class| classes.id(known.labels.classes().name(class as u32)));
        let found =
            answers.rows().filter(|(truth, _)| commonest.is_some_and(|it| truth.contains(&it)));
        let recall = classes.iter().map(str::to_owned).zip(answers.recall());
        Self {
            on,
            nodes,
            accuracy,
            margin: 1.96 * (centre * (1.0 - centre) / padded).sqrt(),
            macro_f1: answers.score(Metric::MacroF1),
            roc_auc: answers.score(Metric::RocAuc),
            recall: recall.filter(|(_, recall)| !recall.is_nan()).collect(),
            calibration_error: answers.calibration_error(),
            majority: found.map(|(truth, _)| (truth.len() as f64).recip()).sum::<f64>()
                / nodes as f64
                + 0.0,
            sets: None,
        }
    }

    /// A few sentences.
    pub fn summary(&self) -> Vec<String> {
        let Self { nodes, accuracy, margin, macro_f1, majority, .. } = self;
        let role = match self.on {
            "test" => "test nodes",
            "valid" => "held-out nodes, which also chose the epoch",
            _ => "held-out nodes",
        };
        let mut recalls: Vec<_> = self.recall.iter().collect();
        recalls.sort_by(|a, b| a.1.total_cmp(b.1));
        let recalls = recalls
            .iter()
            .map(|(class, recall)| format!("{} {recall:.2}", graph_io::wording::quoted(class)));
        let mut lines = vec![
            format!(
                "Accuracy {accuracy:.3} ± {margin:.3} and macro-F1 {macro_f1:.3} on {nodes} {role}; \
                 the commonest class alone has accuracy {majority:.3}."
            ),
            format!("Recall, lowest first: {}.", graph_io::wording::listed(recalls)),
        ];
        lines.extend(self.sets.map(|Coverage { covered, size }| {
            format!("The sets hold the true label for {:.1} % of them, with {size:.2} classes on average.", 100.0 * covered)
        }));
        lines
    }
}

impl Coverage {
    /// Of the sets that `conformal` makes of `answers`.
    pub fn of(answers: Answers, conformal: &Conformal, coverage: f64) -> Self {
        let (mut covered, mut size) = (0, 0);
        for (truth, p) in answers.rows() {
            let set = conformal.set(p, coverage);
            covered += usize::from(truth.iter().all(|class| set.contains(class)));
            size += set.len();
        }
        let nodes = answers.nodes().len() as f64;
        Self { covered: covered as f64 / nodes, size: size as f64 / nodes }
    }
}

/// The findings in words, and a likely cause if linked nodes mostly disagree.
pub(crate) fn findings(verdict: &Verdict, dataset: &Dataset) -> Vec<String> {
    let homophily = Homophily::of(&dataset.graph, &dataset.labels)
        .filter(|it| it.edges >= 20 && it.agreement < 0.5);
    let disagreement = homophily.map(|it| {
        format!("Linked nodes mostly disagree: {:.0} % of the edges between labelled nodes stay in a class.", 100.0 * it.agreement)
    });
    verdict.findings.iter().map(|finding| finding.text.clone()).chain(disagreement).collect()
}
