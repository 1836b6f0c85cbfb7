//! The jobs behind `ahat link query` and `link suggest`.

use std::io;

use graph_core::Triplet;
use graph_io::{TableWriter, Vocabulary};
use link_pred::{Answer, Query};
use serde::Serialize;

use super::SavedLinks;
use crate::{
    JobError,
    names::find,
    report::{Report, Table},
};

const HEADER: [&str; 6] = ["head", "relation", "tail", "rank", "score", "probability"];

/// A fact with one part left out.
#[derive(Clone, Copy, Debug)]
pub enum Question {
    /// The head or the tail.
    Entity(Query),
    /// The relation, between a head and a tail.
    Relation(u32, u32),
}

/// New facts, in order of rank for each question.
#[derive(Clone, Debug, Serialize)]
pub struct Ranked<'a> {
    /// The facts.
    pub results: Vec<Candidate<'a>>,
    /// What the scores and probabilities mean.
    pub note: &'static str,
}

/// One new fact.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Candidate<'a> {
    pub head: &'a str,
    pub relation: &'a str,
    pub tail: &'a str,
    /// From 1.
    pub rank: usize,
    pub score: f32,
    pub probability: Option<f32>,
    #[serde(skip)]
    pub(super) fact: Triplet,
}

impl Question {
    /// From the names of a head, a relation and a tail, of which one is missing. In a plain graph
    /// the relation may be missing too.
    pub fn new(
        model: &SavedLinks,
        [head, relation, tail]: [Option<&str>; 3],
    ) -> Result<Self, JobError> {
        let (Vocabulary { entities, relations }, knowledge) =
            (&model.vocabulary, model.predictor.knowledge());
        let [head, tail] =
            [head, tail].map(|name| name.map(|name| find(entities, "entity", name)).transpose());
        let relation = relation.map(|name| find(relations, "relation", name)).transpose()?;
        match (head?, relation.or(knowledge.is_plain().then_some(0)), tail?) {
            (Some(entity), Some(relation), None) => Ok(Self::Entity(Query { entity, relation })),
            (None, Some(relation), Some(entity)) => {
                Ok(Self::Entity(Query { entity, relation: knowledge.inverse(relation) }))
            }
            (Some(head), None, Some(tail)) => Ok(Self::Relation(head, tail)),
            _ if knowledge.is_plain() => {
                Err(JobError::Mismatch("give one node, to find its missing links".into()))
            }
            _ => Err(JobError::Mismatch(
                "give two of head, relation and tail, to find the third".into(),
            )),
        }
    }
}

/// The `count` best answers to each question that are not known yet.
pub fn query<'a>(
    model: &'a SavedLinks,
    questions: &[Question],
    count: usize,
) -> Result<Ranked<'a>, JobError> {
    let queries = questions
        .iter()
        .filter_map(|it| if let Question::Entity(query) = it { Some(*query) } else { None });
    let (predictor, mut results) = (&model.predictor, Vec::new());
    let mut for_entities = predictor.answers(&queries.collect::<Vec<_>>(), count)?.into_iter();
    for &question in questions {
        let answers = match question {
            Question::Entity(_) => for_entities.next().expect("one for each query"),
            Question::Relation(head, tail) => predictor.relations(head, tail, count)?,
        };
        results.extend((1..).zip(answers).map(
            |(rank, Answer { entity: found, score, probability })| {
                let fact = match question {
                    Question::Entity(query) => predictor.knowledge().fact(query, found),
                    Question::Relation(head, tail) => Triplet { head, relation: found, tail },
                };
                Candidate::new(&model.vocabulary, fact, rank, score, probability)
            },
        ));
    }
    let note = match predictor.sharpness() {
        _ if model.clock.is_some() => {
            "Facts of the past may happen again, so none is left out. A probability is that of being the answer, if the query has exactly one then."
        }
        Some(_) if results.iter().all(|it| it.probability.is_none()) => "Known facts are left out.",
        Some(_) => {
            "Known facts are left out. A probability assumes that the query has exactly one more answer, like the held-out facts that it was calibrated on."
        }
        None => {
            "Known facts are left out. This model is unevaluated, so there are no probabilities, and entities that have played this part before come first."
        }
    };
    Ok(Ranked { results, note })
}

/// The `count` likeliest new facts of the whole graph, or of one relation.
pub fn suggest<'a>(
    model: &'a SavedLinks,
    count: usize,
    relation: Option<&str>,
) -> Result<Ranked<'a>, JobError> {
    let relation =
        relation.map(|name| find(&model.vocabulary.relations, "relation", name)).transpose()?;
    let ranked = (1..).zip(model.predictor.suggest(count, relation)?);
    Ok(Ranked {
        results: ranked
            .map(|(rank, it)| Candidate::new(&model.vocabulary, it.fact, rank, it.score, None))
            .collect(),
        note: "A score near 0 means that a fact looks as likely as the known ones around it. These are suggestions to check, not findings.",
    })
}

impl<'a> Candidate<'a> {
    fn new(
        names: &'a Vocabulary,
        fact: Triplet,
        rank: usize,
        score: f32,
        probability: Option<f32>,
    ) -> Self {
        let [head, tail] = [fact.head, fact.tail].map(|entity| names.entities.name(entity));
        Self {
            head,
            relation: names.relations.name(fact.relation),
            tail,
            rank,
            score,
            probability,
            fact,
        }
    }

    fn cells(&self, decimals: usize) -> [String; 6] {
        let [score, probability] = [Some(self.score), self.probability]
            .map(|it| it.map(|it| format!("{it:.decimals$}")).unwrap_or_default());
        [
            self.head.to_owned(),
            self.relation.to_owned(),
            self.tail.to_owned(),
            self.rank.to_string(),
            score,
            probability,
        ]
    }
}

impl Ranked<'_> {
    /// The probability is a column only if some fact has one.
    fn columns(&self) -> usize {
        HEADER.len() - usize::from(self.results.iter().all(|it| it.probability.is_none()))
    }

    /// Writes the rows under a header.
    pub fn write(&self, table: &mut TableWriter<impl io::Write>) -> io::Result<()> {
        let columns = self.columns();
        table.row(&HEADER[..columns])?;
        self.results.iter().try_for_each(|it| table.row(&it.cells(6)[..columns]))
    }

    /// The same as a page.
    pub fn report(&self) -> Report {
        let columns = self.columns();
        let (mut report, mut table) =
            (Report::new("Likely new facts"), Table::new(&HEADER[..columns]));
        self.results.iter().for_each(|it| _ = table.row(&it.cells(3)[..columns]));
        report.table(table).note(self.note);
        report
    }
}
