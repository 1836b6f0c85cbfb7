//! A label for every node, under the user's names: what `classify` and `predict` write.

use std::io;

use graph_core::Dataset;
use graph_io::TableWriter;
use semi_sup::{Basis, Conformal, Prediction};
use serde::Serialize;

use crate::report::Table;

/// A prediction, ready to be written.
#[derive(Clone, Copy, Debug)]
pub struct Labelling<'a> {
    pub(crate) dataset: &'a Dataset,
    pub(crate) prediction: &'a Prediction,
    /// The nodes to write, if not all.
    pub(crate) only: Option<&'a [u32]>,
    /// With the coverage that is wanted.
    pub(crate) sets: Option<(&'a Conformal, f64)>,
    /// For each node, and the first of them that is new.
    pub(crate) bases: Option<(&'a [Basis], usize)>,
}

/// One label of one node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row<'a> {
    /// The user's name for the node.
    pub node: &'a str,
    /// The user's name for the class; `None` if there is no answer at all.
    pub label: Option<&'a str>,
    /// The probability of that class; 1 for a given label.
    pub probability: Option<f32>,
    /// `given`, `predicted` or `unknown`.
    pub status: &'static str,
    /// From `predict`: what the node has to go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// With a coverage: the classes that cannot be ruled out, the likeliest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<Vec<&'a str>>,
}

impl<'a> Labelling<'a> {
    /// One row for each node, in the order that they were read; with several labels, one for each.
    pub fn rows(self) -> impl Iterator<Item = Row<'a>> {
        let all = 0..if self.only.is_some() { 0 } else { self.dataset.names.len() as u32 };
        all.chain(self.only.into_iter().flatten().copied()).flat_map(move |node| self.rows_of(node))
    }

    fn rows_of(self, node: u32) -> Vec<Row<'a>> {
        let (Dataset { names, labels, .. }, p) = (self.dataset, self.prediction.of(node));
        let (given, name) = (labels.of(node), |class: u32| labels.classes().name(class));
        let basis = self.bases.map(|(bases, _)| bases[node as usize]);
        let is_guess =
            basis == Some(Basis::Nothing) && self.bases.is_some_and(|it| node as usize >= it.1);
        let set = self.sets.map(|(conformal, coverage)| match given {
            [] if is_guess => labels.classes().iter().collect(),
            [] => conformal.set(p, coverage).into_iter().map(name).collect(),
            _ => given.iter().copied().map(name).collect::<Vec<_>>(),
        });
        let row = |status, answer: Option<(u32, f32)>| Row {
            node: names.name(node),
            label: answer.map(|(class, _)| name(class)),
            probability: answer.map(|(_, probability)| probability),
            status,
            basis,
            set: set.clone(),
        };
        let status = if is_guess { "unknown" } else { "predicted" };
        match given {
            [] if !self.prediction.is_known(node) => vec![row("unknown", None)],
            [] => self
                .prediction
                .classes_of(node)
                .map(|it| row(status, Some((it, p[it as usize]))))
                .collect(),
            _ => given.iter().map(|&class| row("given", Some((class, 1.0)))).collect(),
        }
    }

    /// Writes the rows under a header.
    pub fn write(self, table: &mut TableWriter<impl io::Write>) -> io::Result<()> {
        let more = [self.bases.map(|_| "basis"), self.sets.map(|_| "set")].into_iter().flatten();
        write_rows(table, more, self.rows())
    }

    /// The number of nodes with no answer.
    pub fn unknown(self) -> usize {
        self.rows().filter(|row| row.label.is_none()).count()
    }

    /// How often each class was given and predicted.
    pub(crate) fn counts(self) -> Table {
        let classes = self.dataset.labels.classes();
        let mut counts = vec![[0usize; 2]; classes.len()];
        for row in self.rows() {
            if let Some(class) = row.label.and_then(|label| classes.id(label)) {
                counts[class as usize][usize::from(row.status != "given")] += 1;
            }
        }
        let mut table = Table::new(["label", "given", "predicted"]);
        for (class, [given, predicted]) in classes.iter().zip(counts) {
            table.row([class, &given.to_string(), &predicted.to_string()]);
        }
        table
    }
}

/// Under a header that has `more` columns than the usual four.
pub(crate) fn write_rows<'a>(
    table: &mut TableWriter<impl io::Write>,
    more: impl IntoIterator<Item = &'static str>,
    rows: impl Iterator<Item = Row<'a>>,
) -> io::Result<()> {
    table.row(["node", "label", "probability", "status"].into_iter().chain(more))?;
    for row in rows {
        let probability = row.probability.map_or_else(String::new, |p| format!("{p:.6}"));
        let more = [row.basis.map(|it| it.to_string()), row.set.map(|set| set.join(";"))];
        let cells = [row.node, row.label.unwrap_or(""), &probability, row.status];
        table.row(cells.into_iter().chain(more.iter().flatten().map(String::as_str)))?;
    }
    Ok(())
}

impl Serialize for Labelling<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows())
    }
}
