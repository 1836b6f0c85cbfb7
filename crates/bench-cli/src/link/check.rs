//! The job behind `ahat link check`.

use std::{io, path::Path};

use graph_core::Triplet;
use graph_io::{Input, TableWriter, wording::counted};
use link_pred::Learned;
use serde::Serialize;

use super::{SavedLinks, reader::Reader};
use crate::{
    JobError,
    report::{Report, Table},
};

const HEADER: [&str; 6] = ["head", "relation", "tail", "probability", "score", "status"];
/// The most facts on the page.
const LISTED: usize = 100;

/// How likely each of some facts is.
#[derive(Clone, Debug, Serialize)]
pub struct Verdicts {
    /// Each distinct fact, the least likely first.
    pub results: Vec<Verdict>,
    /// What the probabilities mean.
    pub note: String,
    /// How the file was read.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// One fact.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Verdict {
    pub head: String,
    pub relation: String,
    pub tail: String,
    /// If true and false facts are equally common.
    pub probability: Option<f32>,
    /// Its log-odds.
    pub score: Option<f32>,
    /// `known` to the model, `new`, or `unknown` if the model lacks one of its names.
    pub status: &'static str,
}

/// Judges the facts of `path`, which is read as `input` says. RED-GNN takes a graph that shares no
/// entity with its own, or one that `is_separate`, as the evidence on itself.
pub fn run(
    mut model: SavedLinks,
    input: &Input,
    path: &Path,
    is_separate: bool,
) -> Result<Verdicts, JobError> {
    let mut reader = model.reader(input);
    let facts = reader.facts(path)?;
    let Reader { names, mut notes, .. } = reader;
    if is_separate || model.is_foreign(&facts) {
        notes.extend(model.add(facts.clone().into(), names.clone(), true)?);
    }
    let (knowledge, id) = (model.predictor.knowledge(), |entity| {
        model.vocabulary.entities.id(names.entities.name(entity))
    });
    let own = |fact: &Triplet| {
        Some(Triplet { head: id(fact.head)?, tail: id(fact.tail)?, ..*fact })
            .filter(|&it| knowledge.covers(it))
    };
    let mut checked =
        model.predictor.check(&Vec::from_iter(facts.iter().filter_map(own)))?.into_iter();
    let verdict = |fact: &Triplet| {
        let (own, [head, tail]) =
            (own(fact), [fact.head, fact.tail].map(|it| names.entities.name(it).to_owned()));
        let (probability, score) =
            own.and_then(|_| checked.next()).map(|it| (it.probability, it.score)).unzip();
        let status = own
            .map_or("unknown", |it| if knowledge.position(it).is_some() { "known" } else { "new" });
        Verdict {
            head,
            relation: names.relations.name(fact.relation).to_owned(),
            tail,
            probability,
            score,
            status,
        }
    };
    let mut results = Vec::from_iter(facts.iter().map(verdict));
    results.sort_by(|a, b| a.score.unwrap_or(f32::MAX).total_cmp(&b.score.unwrap_or(f32::MAX)));

    let mut note = "A probability assumes that true and false facts are equally common.".to_owned();
    if results.iter().any(|it| it.status == "known") {
        note += match model.predictor.learned() {
            Learned::Paths(_) | Learned::Context(_) => {
                " A known fact is judged without itself as evidence."
            }
            _ => {
                " Vectors have learned the known facts, which flatters them all: go by their order."
            }
        };
    }
    Ok(Verdicts { results, note, notes })
}

impl Verdict {
    fn cells(&self, decimals: usize) -> [String; 6] {
        let [probability, score] = [self.probability, self.score]
            .map(|it| it.map(|it| format!("{it:.decimals$}")).unwrap_or_default());
        [
            self.head.clone(),
            self.relation.clone(),
            self.tail.clone(),
            probability,
            score,
            self.status.to_owned(),
        ]
    }
}

impl Verdicts {
    /// How many facts are doubtful, and how many could not be judged.
    pub fn summary(&self) -> String {
        let judged = Vec::from_iter(self.results.iter().filter_map(|it| it.score));
        let doubtful = judged.iter().filter(|&&score| score < 0.0).count();
        let rest = match self.results.len() - judged.len() {
            0 => String::new(),
            count => format!(" With a name that the model lacks: {count} more."),
        };
        format!("Likelier false than true: {doubtful} of {}.{rest}", counted(judged.len(), "fact"))
    }

    /// Writes the rows under a header.
    pub fn write(&self, table: &mut TableWriter<impl io::Write>) -> io::Result<()> {
        table.row(HEADER)?;
        self.results.iter().try_for_each(|it| table.row(it.cells(6)))
    }

    /// The least likely as a page.
    pub fn report(&self) -> Report {
        let (mut report, mut table) = (Report::new("The least likely facts"), Table::new(HEADER));
        self.results.iter().take(LISTED).for_each(|it| _ = table.row(it.cells(3)));
        report.verdict(self.summary()).table(table).note(&self.note);
        report
    }
}
