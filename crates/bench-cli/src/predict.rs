//! The job behind `ahat predict`: a saved model on a grown or a new graph.

use graph_core::{Dataset, Direction};
use graph_io::{Input, wording::counted};
use semi_sup::{Basis, Grown, Prediction};
use serde::Serialize;

use crate::{JobError, NodeModel, growth::Growth, labelling::Labelling, report::Report};

/// How new files stand to the model's graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relation {
    /// They add to it, unless they look like another graph with the same ids, which is an error.
    #[default]
    Guess,
    /// They add to it: its nodes, edges and labels all stay.
    Addition,
    /// They are a graph of their own, whatever their ids.
    NewGraph,
}

/// What to do.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The new files, if any.
    pub input: Input,
    /// How they stand to the model's graph.
    pub relation: Relation,
    /// If there are any, only these nodes are answered for. They need not be in any file.
    pub nodes: Vec<String>,
    /// As for `classify`.
    pub coverage: Option<f64>,
}

/// The answers.
#[derive(Debug)]
pub struct Predictions<'a> {
    model: &'a NodeModel,
    grown: Grown,
    prediction: Prediction,
    bases: Vec<Basis>,
    only: Option<Vec<u32>>,
    coverage: Option<f64>,
    /// How the files were read.
    pub notes: Vec<String>,
}

impl Job {
    /// Does the job with `model`.
    pub fn run(mut self, model: &NodeModel) -> Result<Predictions<'_>, JobError> {
        if self.input.graph.is_some() {
            let problem = "a converted graph has scaled its features in its own way; give this model the files";
            return Err(JobError::Mismatch(problem.into()));
        }
        let (own, is_extension) = (model.classifier.dataset(), self.relation != Relation::NewGraph);
        self.input.directed = own.graph.direction() == Direction::Directed;
        self.input.multi_label = own.labels.is_multi_label();
        self.input.transform.clone_from(&model.transform);
        self.input.known_nodes = match is_extension && self.input.dataset.is_none() {
            true => Some(own.names.clone()),
            false => Some(Default::default()).filter(|_| self.input.dataset.is_none()),
        };
        let mut loaded = self.input.load()?;
        let mut notes = std::mem::take(&mut loaded.notes);
        let growth = Growth::new(own, &loaded)?;
        if let Some(doubt) = growth.doubt().filter(|_| self.relation == Relation::Guess) {
            return Err(JobError::Mismatch(format!(
                "these files use the ids of the model's nodes, but {doubt}; pass --new-graph if they \
                 are another graph, or --add if they update that one"
            )));
        }
        let grown = growth.join(is_extension, &self.nodes, &mut notes)?;
        let (prediction, bases) = model.classifier.predict_grown(&grown)?;

        // Files that touch none of the model's nodes change none of their answers.
        let mentioned: Vec<&str> = growth.mentioned().collect();
        let is_apart =
            !mentioned.is_empty() && mentioned.iter().all(|name| own.names.id(name).is_none());
        let wanted = match self.nodes.is_empty() {
            true => is_apart.then_some(mentioned),
            false => Some(self.nodes.iter().map(String::as_str).collect()),
        };
        let only =
            wanted.map(|names| names.iter().filter_map(|it| grown.dataset.names.id(it)).collect());
        Ok(Predictions { model, grown, prediction, bases, only, coverage: self.coverage, notes })
    }
}

impl Predictions<'_> {
    fn own(&self) -> &Dataset {
        self.model.classifier.dataset()
    }

    fn first_new(&self) -> usize {
        if self.grown.is_extension { self.own().names.len() } else { 0 }
    }

    /// The answer for each node.
    pub fn labelling(&self) -> Labelling<'_> {
        Labelling {
            dataset: &self.grown.dataset,
            prediction: &self.prediction,
            only: self.only.as_deref(),
            sets: self.model.classifier.conformal().zip(self.coverage),
            bases: Some((&self.bases, self.first_new())),
        }
    }

    /// What was new, in a sentence or two.
    pub fn summary(&self) -> Vec<String> {
        let new = &self.bases[self.first_new()..];
        let old_edges = if self.grown.is_extension { self.own().graph.edge_count() } else { 0 };
        let edges = counted(self.grown.dataset.graph.edge_count() - old_edges, "new edge");
        let cases = [Basis::Both, Basis::Features, Basis::Edges, Basis::Nothing]
            .into_iter()
            .filter_map(|basis| {
                let count = new.iter().filter(|&&it| it == basis).count();
                (count > 0).then(|| format!("; {count} with {basis} to go on"))
            });
        let mut lines = vec![format!(
            "{edges} and {}{}.",
            counted(new.len(), "new node"),
            String::from_iter(cases)
        )];
        if self.coverage.is_some() && self.model.classifier.conformal().is_none() {
            lines.push(
                "There are no sets, since the model had no held-out labels to size them by."
                    .to_owned(),
            );
        }
        if let unknown @ 1.. = self.labelling().unknown() {
            lines.push(format!(
                "Unknown, since no path leads to a label: {}.",
                counted(unknown, "node")
            ));
        }
        lines
    }

    /// The summary and the count of each class.
    pub fn report(&self) -> Report {
        let mut report = Report::new("Node labels");
        report.verdicts(self.summary()).table(self.labelling().counts());
        report
    }
}

impl Serialize for Predictions<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Object<'a> {
            new_nodes: usize,
            predictions: Labelling<'a>,
        }
        Object { new_nodes: self.bases.len() - self.first_new(), predictions: self.labelling() }
            .serialize(serializer)
    }
}
