//! The labels of a large graph, with only the probabilities of the classes that were picked.

use std::io;

use graph_core::{Csr, Dataset, Group, Names};
use graph_io::{TableWriter, wording::listed};
use semi_sup::{Labeller, LargeFit};
use serde::{Serialize, ser::SerializeMap};

use crate::{
    labelling::{Row, write_rows},
    report::{Axis, Figure, Report, Series},
    scores::Evaluation,
};

/// The nodes whose probabilities exist at once.
const AT_ONCE: usize = 8_192;

/// A label for every node, and how the model came about.
#[derive(Debug)]
pub struct Labelled {
    /// The names, and the labels that were given.
    pub(super) dataset: Dataset,
    /// Those of the model.
    pub(super) classes: Names,
    /// Nodes × those.
    pub(super) picked: Csr,
    /// `None` from `predict`.
    pub fit: Option<LargeFit>,
    /// `None` if no labels were held out.
    pub evaluation: Option<Evaluation>,
    pub(super) processes: usize,
    /// The bytes that the first of them was sent in training, gradients apart.
    pub(super) exchanged: u64,
}

/// The first process asks for every node, and the others only answer.
pub(super) fn picked(labeller: &Labeller, dataset: &Dataset, group: &dyn Group) -> Csr {
    let (nodes, mut picked) = (dataset.names.len() as u32, Csr::new(u32::MAX as usize));
    for first in (0..nodes).step_by(AT_ONCE) {
        let asked =
            Vec::from_iter((first..nodes).take(if group.rank() == 0 { AT_ONCE } else { 0 }));
        let answers = labeller.answers(&asked);
        (0..asked.len() as u32).for_each(|row| {
            picked.push_row(
                answers.classes_of(row).map(|class| (class, answers.of(row)[class as usize])),
            )
        });
    }
    picked
}

impl Labelled {
    /// As [`Labelling::rows`](crate::labelling::Labelling::rows).
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let Dataset { names, labels, .. } = &self.dataset;
        (0..names.len() as u32).flat_map(move |node| {
            let given =
                labels.of(node).iter().map(|&class| (labels.classes().name(class), 1.0, "given"));
            let predicted =
                self.picked.row(node as usize).filter(move |_| labels.of(node).is_empty());
            given.chain(predicted.map(|(class, p)| (self.classes.name(class), p, "predicted"))).map(
                move |(label, p, status)| Row {
                    node: names.name(node),
                    label: Some(label),
                    probability: Some(p),
                    status,
                    basis: None,
                    set: None,
                },
            )
        })
    }

    /// Writes the rows under a header.
    pub fn write(&self, table: &mut TableWriter<impl io::Write>) -> io::Result<()> {
        write_rows(table, [], self.rows())
    }

    /// Whether training was cut short by the watcher.
    pub fn is_unfinished(&self) -> bool {
        self.fit.as_ref().is_some_and(|fit| fit.checkpoint.is_some())
    }

    /// What was done and how far to trust it, in a few sentences.
    pub fn summary(&self) -> Vec<String> {
        let Some(LargeFit { recipe, history, tried, .. }) = &self.fit else { return Vec::new() };
        let scores = tried.iter().map(|(method, score)| format!("{method} {score:.3}"));
        let choice = (!tried.is_empty()).then(|| {
            format!("After a short trial of each, auto chose {}: {}.", recipe.model, listed(scores))
        });
        let (fanout, batch) = (
            recipe.fanout.iter().flatten().map(usize::to_string).collect::<Vec<_>>().join(","),
            recipe.batch(),
        );
        let shared = if self.processes > 1 {
            format!(" on {} processes", self.processes)
        } else {
            String::new()
        };
        let training = format!(
            "Trained {}{shared} with --fanout {fanout} --batch-size {batch} until epoch {} and kept epoch {}. Every node was then labelled from all its neighbours.",
            recipe.model,
            history.epochs.len(),
            history.kept
        );
        let unevaluated = || {
            vec!["This cannot be evaluated, since no labels could be held out; the probabilities are not calibrated.".to_owned()]
        };
        choice
            .into_iter()
            .chain([training])
            .chain(self.evaluation.as_ref().map_or_else(unevaluated, Evaluation::summary))
            .collect()
    }

    /// The summary and the learning curve.
    pub fn report(&self) -> Report {
        let mut report = Report::new("Labels");
        report
            .verdicts(self.summary())
            .paragraph(format!("{} nodes have a label.", self.dataset.names.len()));
        if let Some(fit) = self.fit.as_ref().filter(|fit| fit.history.epochs.len() > 1) {
            let losses = Series::new(
                "training",
                fit.history.epochs.iter().map(|it| (it.number as f64, it.loss.into())),
            );
            let held_out = fit
                .history
                .epochs
                .iter()
                .filter_map(|it| Some((it.number as f64, it.validation?.loss.into())));
            let curves = [losses, Series::new("validation", held_out)];
            report.figure(Figure::lines(
                "The loss, on sampled neighbours.",
                Axis::linear("epoch"),
                Axis::linear("loss"),
                curves,
            ));
        }
        report
    }
}

impl Serialize for Labelled {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Rows<'a>(&'a Labelled);
        impl Serialize for Rows<'_> {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.rows())
            }
        }
        let mut object = serializer.serialize_map(None)?;
        if let Some(LargeFit { recipe, history, .. }) = &self.fit {
            object.serialize_entry("model", &recipe.model)?;
            object.serialize_entry("recipe", recipe)?;
            object.serialize_entry("epochs", &history.epochs.len())?;
            object.serialize_entry("kept_epoch", &history.kept)?;
            object.serialize_entry(
                "losses",
                &Vec::from_iter(history.epochs.iter().map(|it| it.loss)),
            )?;
            object.serialize_entry(
                "epoch_seconds",
                &Vec::from_iter(history.epochs.iter().map(|it| it.seconds)),
            )?;
            object.serialize_entry("processes", &self.processes)?;
            object.serialize_entry("bytes_received", &self.exchanged)?;
            object.serialize_entry("evaluation", &self.evaluation)?;
            object.serialize_entry("interrupted", &self.is_unfinished())?;
        }
        object.serialize_entry("predictions", &Rows(self))?;
        object.end()
    }
}
