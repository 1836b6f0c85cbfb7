//! The job behind `ahat link eval`.

use std::path::PathBuf;

use graph_io::Input;
use link_pred::Examples;
use serde::Serialize;

use super::{SavedLinks, scores::LinkScores};
use crate::{JobError, report::Report};

/// What to score a saved model on.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// How files are read. If it names a graph, the model is [given that](SavedLinks::add_graph) first.
    pub input: Input,
    /// Whether that graph takes the place of the model's, whatever names they share.
    pub is_separate: bool,
    /// True facts.
    pub test: PathBuf,
    /// False ones.
    pub negatives: Option<PathBuf>,
}

/// The result of `link eval`.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluated {
    /// The scores.
    pub test: LinkScores,
    /// How the files were read.
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Job {
    /// Does the job.
    pub fn run(&self, mut model: SavedLinks) -> Result<Evaluated, JobError> {
        let graph = self.input.triples.as_deref().or(self.input.edges.as_deref());
        let notes =
            graph.map(|path| model.add_graph(&self.input, path, self.is_separate)).transpose()?;
        let mut reader = model.reader(&self.input);
        let mut asked = reader.examples(&self.test)?;
        asked.negatives =
            self.negatives.as_ref().map(|path| reader.facts(path)).transpose()?.unwrap_or_default();
        if !asked.facts.iter().any(|&fact| model.predictor.knowledge().covers(fact)) {
            return Err(JobError::Mismatch(
                "no test fact is about the model's entities and relations; spell them alike, or give their graph with --triples".into(),
            ));
        }
        let test = LinkScores::of(
            &model.predictor,
            [&asked, &Examples::default()],
            &reader.names.relations,
        )?;
        Ok(Evaluated { test, notes: [notes.unwrap_or_default(), reader.notes].concat() })
    }
}

impl Evaluated {
    /// The summary and the tables.
    pub fn report(&self) -> Report {
        let mut report = Report::new("Links");
        self.test.add_to(report.verdicts(self.test.summary("test")));
        report
    }
}
