//! The job behind `ahat link eval`, and the scores that `link train` reports too.

use std::path::Path;

use graph_core::{Names, Triplet};
use graph_io::{Input, wording::counted};
use link_pred::{
    Embeddings, Frequency, Knowledge, Known, Leaks, PairScores, Ranks, evaluate, evaluate_pairs,
};
use serde::Serialize;

use super::{SavedLinks, input};
use crate::{
    JobError,
    report::{Axis, Bar, Figure, Report, Table},
};

/// The most relations in a table.
const LISTED: usize = 25;

/// How a model did on some facts, beside what it has to beat.
#[derive(Clone, Debug, Serialize)]
pub struct LinkScores {
    /// Filtered, in both directions, with the mean rank for ties.
    #[serde(flatten)]
    pub ranks: Ranks,
    /// In a plain graph.
    #[serde(flatten)]
    pub pairs: Option<PairScores>,
    /// Of ranking by how often an entity answers the relation.
    pub baseline: Ranks,
    /// The facts that name an entity or relation that the model lacks. They are ranked last.
    pub unseen: usize,
    /// The facts that the training facts give away.
    pub leaks: Leaks,
    /// The largest first.
    pub relations: Vec<RelationScores>,
}

/// The scores of one relation's facts.
#[derive(Clone, Debug, Serialize)]
pub struct RelationScores {
    /// Its name.
    pub relation: String,
    /// The model's.
    #[serde(flatten)]
    pub ranks: Ranks,
    /// The baseline's.
    pub baseline_mrr: f64,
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

/// Scores `model` on the facts of `test`, which is read as `input` says. If that names a graph, its
/// facts are left out of the rankings too.
pub fn run(model: &SavedLinks, input: &Input, test: &Path) -> Result<Evaluated, JobError> {
    let (knowledge, mut all, mut notes) =
        (model.predictor.knowledge(), model.vocabulary.clone(), Vec::new());
    let mut read =
        |path: &Path| input::read(input, path, knowledge.is_plain(), &mut all, &mut notes);
    let (facts, graph) =
        (read(test)?, input.triples.as_deref().or(input.edges.as_deref()).map(read).transpose()?);
    let test = LinkScores::of(
        model.predictor.embeddings(),
        knowledge,
        (facts, &graph.unwrap_or_default()),
        &all.relations,
    )?;
    if test.unseen == test.ranks.facts {
        return Err(JobError::Mismatch(
            "no test fact is about the model's entities and relations; spell them alike, or train on that graph".into(),
        ));
    }
    Ok(Evaluated { test, notes })
}

impl LinkScores {
    /// Of `embeddings` that learned `train`, on `facts`. `also_true` is filtered out as well.
    pub(super) fn of(
        embeddings: &Embeddings,
        train: &Knowledge,
        (facts, also_true): (Vec<Triplet>, &[Triplet]),
        relations: &Names,
    ) -> Result<Self, JobError> {
        let facts = train.distinct(facts);
        let known = Known::new(train, &[&facts, also_true].concat());
        let (ours, baseline) = (
            evaluate(embeddings, train, &known, &facts)?,
            evaluate(&Frequency::new(train), train, &known, &facts)?,
        );
        let by_relation = ours.by_relation.iter().zip(&baseline.by_relation).map(
            |(&(relation, ranks), (_, baseline))| RelationScores {
                relation: relations.name(relation).to_owned(),
                ranks,
                baseline_mrr: baseline.mrr,
            },
        );
        let mut relations: Vec<RelationScores> = by_relation.collect();
        relations.sort_by_key(|it| std::cmp::Reverse(it.ranks.facts));
        Ok(Self {
            ranks: ours.ranks,
            pairs: train
                .is_plain()
                .then(|| evaluate_pairs(embeddings, train, &known, &facts))
                .transpose()?,
            baseline: baseline.ranks,
            unseen: ours.unseen,
            leaks: Leaks::of(train, &facts),
            relations,
        })
    }

    /// A few sentences on facts that are called `role`.
    pub fn summary(&self, role: &str) -> Vec<String> {
        let (Self { ranks, baseline, unseen, leaks, .. }, noun) =
            (self, if self.pairs.is_some() { "edge" } else { "fact" });
        let facts = counted(ranks.facts, &format!("{role} {noun}"));
        let mut lines = vec![match self.pairs {
            Some(PairScores { roc_auc, common_neighbours, adamic_adar }) => format!(
                "ROC-AUC {roc_auc:.3} on {facts}; common neighbours reach {common_neighbours:.3} and Adamic-Adar {adamic_adar:.3}."
            ),
            None => format!(
                "MRR {:.3} on {facts}, and the answer is among the first ten for {:.0} % of the queries; \
                 guessing each relation's commonest answers has MRR {:.3}.",
                ranks.mrr,
                100.0 * ranks.hits_at_10,
                baseline.mrr
            ),
        }];
        lines.extend((*unseen > 0).then(|| {
            format!("With a name that training never saw, and so ranked last: {unseen}.")
        }));
        lines.extend((leaks.repeated + leaks.reversed > 0).then(|| {
            format!(
                "Leaks, which flatter the scores: {} also in training, and {} whose reverse is.",
                leaks.repeated, leaks.reversed
            )
        }));
        lines
    }

    /// Adds the tables and a chart.
    pub fn add_to(&self, report: &mut Report) {
        let mut table = Table::new(["method", "MRR", "hits@1", "hits@3", "hits@10", "mean rank"]);
        for (name, it) in [("the model", self.ranks), ("commonest answers", self.baseline)] {
            let shares = [it.mrr, it.hits_at_1, it.hits_at_3, it.hits_at_10]
                .map(|share| format!("{share:.3}"));
            table.row(
                [name.to_owned()].into_iter().chain(shares).chain([format!("{:.1}", it.mean_rank)]),
            );
        }
        report.table(table).note("Each fact is asked from both ends. Other true answers are left out, and ties take their mean rank.");
        let (title, bars) = match self.pairs {
            Some(it) => (
                "ROC-AUC",
                vec![
                    ("the model", it.roc_auc),
                    ("common neighbours", it.common_neighbours),
                    ("Adamic-Adar", it.adamic_adar),
                ],
            ),
            None => (
                "MRR",
                vec![("the model", self.ranks.mrr), ("commonest answers", self.baseline.mrr)],
            ),
        };
        let bars = bars.into_iter().map(|(name, value)| Bar::new(name, value));
        report.figure(Figure::bars("The model beside its baselines.", Axis::linear(title), bars));
        if self.relations.len() > 1 {
            let mut table = Table::new(["relation", "facts", "MRR", "hits@10", "baseline MRR"]);
            for RelationScores { relation, ranks, baseline_mrr } in
                self.relations.iter().take(LISTED)
            {
                let shares =
                    [ranks.mrr, ranks.hits_at_10, *baseline_mrr].map(|share| format!("{share:.3}"));
                table.row([relation.clone(), ranks.facts.to_string()].into_iter().chain(shares));
            }
            report.heading("By relation").table(table);
            if self.relations.len() > LISTED {
                report.note(format!(
                    "The {LISTED} largest of {}; --json has them all.",
                    self.relations.len()
                ));
            }
        }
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
