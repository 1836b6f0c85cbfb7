//! The job behind `ahat link explain`.

use graph_core::Triplet;
use link_pred::{Explanation, Learned, Query};
use serde::Serialize;

use super::SavedLinks;
use crate::{
    JobError,
    report::{Chain, Figure, Link, Report, Table},
};

/// The most paths in the picture.
const DRAWN: usize = 8;

/// The paths behind one answer.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Explained<'a> {
    pub head: &'a str,
    pub relation: &'a str,
    pub tail: &'a str,
    pub score: f32,
    /// Among the answers that are not known.
    pub rank: f64,
    /// Whether the model knows the fact.
    pub known: bool,
    /// `reason` if the model computed its score along the paths, and else `evidence`.
    pub kind: &'static str,
    pub paths: Vec<NamedPath<'a>>,
    /// What the paths and their weights mean.
    pub note: String,
}

/// One path, from the entity that was asked about to the answer.
#[derive(Clone, Debug, Serialize)]
pub struct NamedPath<'a> {
    /// Such as `bo —born→ nice —in→ fr`.
    pub text: String,
    /// The head, relation and tail of each fact.
    pub facts: Vec<[&'a str; 3]>,
    /// As in [`link_pred::Path`].
    pub weight: f32,
    /// Likewise.
    pub effect: Option<f32>,
    #[serde(skip)]
    chain: Chain,
}

/// The `count` main paths to `answer`, and by default to the best answer that is not known.
pub fn run(
    model: &SavedLinks,
    query: Query,
    answer: Option<u32>,
    count: usize,
) -> Result<Explained<'_>, JobError> {
    let SavedLinks { predictor, vocabulary, .. } = model;
    let answer = match answer {
        Some(answer) => answer,
        None => {
            predictor.answers(&[query], 1)?[0].first().map(|it| it.entity).ok_or_else(|| {
                JobError::Mismatch(
                    "every entity is a known answer already; give the whole fact to explain".into(),
                )
            })?
        }
    };
    let (knowledge, entity) = (predictor.knowledge(), |id| vocabulary.entities.name(id));
    let named =
        |it: Triplet| [entity(it.head), vocabulary.relations.name(it.relation), entity(it.tail)];
    let Explanation { score, rank, is_known, is_reason, paths } =
        predictor.explain(query, answer, count)?;
    let paths = paths.iter().map(|path| {
        let facts = Vec::from_iter(path.facts(query.entity, knowledge).into_iter().map(named));
        let links = path.steps.iter().zip(&facts).map(|(step, [_, relation, _])| Link {
            name: (*relation).to_owned(),
            is_forward: (!knowledge.is_plain())
                .then_some((step.relation as usize) < knowledge.relations()),
            to: entity(step.entity).to_owned(),
        });
        let chain = Chain {
            start: entity(query.entity).to_owned(),
            links: links.collect(),
            value: path.effect.unwrap_or(path.weight),
        };
        NamedPath {
            text: chain.to_string(),
            facts,
            weight: path.weight,
            effect: path.effect,
            chain,
        }
    });
    let mut note = match predictor.learned() {
        Learned::Paths(_) => "These paths are the model's reason: it computed the score along them.",
        Learned::Blend(_) => "These paths are the reason for RED-GNN's part of the score. The rest comes from vectors, which give none.",
        _ => "These paths are evidence from the graph, and not the model's reason: it does not reason along paths.",
    }
    .to_owned();
    note += match is_reason {
        true => {
            " A weight is a share of its attention, and an effect is how far the score falls without the path's facts."
        }
        false => {
            " A weight is how often the same chain of relations leads other entities to a true answer."
        }
    };
    let ([head, relation, tail], kind) =
        (named(knowledge.fact(query, answer)), if is_reason { "reason" } else { "evidence" });
    Ok(Explained {
        head,
        relation,
        tail,
        score,
        rank,
        known: is_known,
        kind,
        paths: paths.collect(),
        note,
    })
}

impl Explained<'_> {
    /// The paths as a table and as a picture.
    pub fn report(&self) -> Report {
        let Self { head, relation, tail, score, rank, paths, .. } = self;
        let mut report = Report::new(format!("Why {head} —{relation}→ {tail}"));
        report.verdict(match self.known {
            true => format!("This fact is known. It scores {score:.2}, which would rank {rank} among the new answers."),
            false => format!("It scores {score:.2}, and ranks {rank} among the new answers."),
        });
        if paths.is_empty() {
            report
                .verdict("No short path joins the two, so there is no reason or evidence to show.");
            return report;
        }
        let (columns, shown) = if self.kind == "reason" { (3, "effect") } else { (2, "weight") };
        let mut table = Table::new(&["path", "weight", "effect"][..columns]);
        for NamedPath { text, weight, effect, .. } in paths {
            table.row(
                &[text.clone(), format!("{weight:.3}"), format!("{:.3}", effect.unwrap_or(0.0))]
                    [..columns],
            );
        }
        let chains = paths.iter().take(DRAWN).map(|it| it.chain.clone());
        report.paragraph(&self.note).table(table);
        report.figure(Figure::chains(
            format!("The paths, each with its {shown}. A thicker one has more."),
            chains,
        ));
        report
    }
}
