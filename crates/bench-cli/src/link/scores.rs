//! The scores that `link train` and `link eval` report.

use graph_core::{Names, Triplet};
use graph_io::wording::counted;
use link_pred::{
    Classification, Corrupter, Evaluation, Examples, Forecasts, Frequency, Known, Leaks, Learned,
    PairScores, Predictor, Ranks, evaluate, evaluate_pairs,
};
use serde::Serialize;

use crate::{
    JobError,
    report::{Axis, Bar, Figure, Report, Table},
};

/// KGTransformer reads a sequence for every candidate, so it ranks only what this arithmetic allows.
const RANKING_WORK: f64 = 2e12;
/// The most relations in a table.
const LISTED: usize = 25;

/// How a model did on some facts, beside what it has to beat.
#[derive(Clone, Debug, Serialize)]
pub struct LinkScores {
    /// Filtered, in both directions, with the mean rank for ties. A forecast filters only the
    /// answers of the same time.
    #[serde(flatten)]
    pub ranks: Ranks,
    /// In a plain graph.
    #[serde(flatten)]
    pub pairs: Option<PairScores>,
    /// Of ranking by how often an entity answers the relation; for a forecast, of repeating the past.
    pub baseline: Ranks,
    /// Those two of a forecast, with nothing filtered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Raw>,
    /// Of telling the facts from false ones, if any are given. For KGTransformer some are made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification: Option<Classification>,
    /// The number of facts, if only a sample of them is ranked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled_from: Option<usize>,
    /// The facts that name an entity or relation that the model lacks. They are ranked last.
    pub unseen: usize,
    /// The facts that the training facts give away.
    pub leaks: Leaks,
    /// The largest first.
    pub relations: Vec<RelationScores>,
}

/// Ranks among all entities.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Raw {
    /// The model's.
    #[serde(flatten)]
    pub ranks: Ranks,
    /// The baseline's.
    pub baseline: Ranks,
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

impl LinkScores {
    /// On the facts that are `asked`. The `others` are true too: they are filtered out, or in a
    /// forecast are part of the past.
    pub fn of(
        predictor: &Predictor,
        [asked, others]: [&Examples; 2],
        relations: &Names,
    ) -> Result<Self, JobError> {
        let (learned, train) = (predictor.learned(), predictor.knowledge());
        let mut scores = match learned.forecaster() {
            Some(forecaster) => {
                let Forecasts { model: [raw, ours], baseline: [raw_baseline, baseline] } =
                    forecaster.evaluate(&asked.timeline, &others.timeline)?;
                let last = forecaster.past().timeline.span().map(|(_, last)| last);
                let leaks = Leaks {
                    repeated: asked.timeline.iter().filter(|it| Some(it.0) <= last).count(),
                    reversed: 0,
                };
                Self {
                    raw: Some(Raw { ranks: raw.ranks, baseline: raw_baseline.ranks }),
                    ..Self::new([ours, baseline], leaks, relations)
                }
            }
            None => {
                let facts = train.distinct(asked.facts.clone());
                let (known, ranked) = (
                    Known::new(train, &[&facts[..], &others.facts].concat()),
                    affordable(predictor, &facts),
                );
                let both = [
                    evaluate(learned, train, &known, &ranked)?,
                    evaluate(&Frequency::new(train), train, &known, &ranked)?,
                ];
                Self {
                    pairs: train
                        .is_plain()
                        .then(|| evaluate_pairs(learned, train, &known, &facts))
                        .transpose()?,
                    sampled_from: (ranked.len() < facts.len()).then_some(facts.len()),
                    ..Self::new(both, Leaks::of(train, &facts), relations)
                }
            }
        };
        let mut labelled = asked.clone();
        if labelled.negatives.is_empty() && matches!(learned, Learned::Context(_)) {
            let all = train
                .facts()
                .iter()
                .chain(&asked.facts)
                .chain(&others.facts)
                .filter(|&&fact| train.covers(fact));
            labelled.negatives =
                Corrupter::new(&train.with(all.copied().collect()), Corrupter::LIKENESS)
                    .one_each(&asked.facts);
        }
        scores.classification =
            (!labelled.negatives.is_empty()).then(|| predictor.classify(&labelled)).transpose()?;
        Ok(scores)
    }

    fn new([ours, baseline]: [Evaluation; 2], leaks: Leaks, relations: &Names) -> Self {
        let by_relation = ours.by_relation.iter().zip(&baseline.by_relation).map(
            |(&(relation, ranks), (_, baseline))| RelationScores {
                relation: relations.name(relation).to_owned(),
                ranks,
                baseline_mrr: baseline.mrr,
            },
        );
        let mut relations: Vec<RelationScores> = by_relation.collect();
        relations.sort_by_key(|it| std::cmp::Reverse(it.ranks.facts));
        let (pairs, raw, classification, sampled_from) = Default::default();
        Self {
            ranks: ours.ranks,
            pairs,
            baseline: baseline.ranks,
            raw,
            classification,
            sampled_from,
            unseen: ours.unseen,
            leaks,
            relations,
        }
    }

    fn baseline_name(&self) -> &'static str {
        if self.raw.is_some() { "repeating the past" } else { "commonest answers" }
    }

    /// A few sentences on facts that are called `role`.
    pub fn summary(&self, role: &str) -> Vec<String> {
        let (Self { ranks, baseline, unseen, leaks, .. }, noun) =
            (self, if self.pairs.is_some() { "edge" } else { "fact" });
        let facts = counted(ranks.facts, &format!("{role} {noun}"));
        let facts =
            self.sampled_from.map_or(facts.clone(), |all| format!("a sample of {facts} of {all}"));
        let hits = format!(
            "the answer is among the first ten for {:.0} % of the queries",
            100.0 * ranks.hits_at_10
        );
        let mut lines = vec![match (self.pairs, self.raw) {
            (Some(PairScores { roc_auc, common_neighbours, adamic_adar }), _) => format!(
                "ROC-AUC {roc_auc:.3} on {facts}; common neighbours reach {common_neighbours:.3} and Adamic-Adar {adamic_adar:.3}."
            ),
            (_, Some(raw)) => format!(
                "MRR {:.3} ({:.3} raw) on {facts}, and {hits}; repeating the past has MRR {:.3} ({:.3} raw).",
                ranks.mrr, raw.ranks.mrr, baseline.mrr, raw.baseline.mrr
            ),
            _ => format!(
                "MRR {:.3} on {facts}, and {hits}; guessing each relation's commonest answers has MRR {:.3}.",
                ranks.mrr, baseline.mrr
            ),
        }];
        lines.extend(self.classification.map(|it| {
            let Classification { true_facts, false_facts, accuracy, f1, roc_auc } = it;
            format!(
                "Of {true_facts} true and {false_facts} false facts it judges {:.1} % rightly, with F1 {f1:.3} and ROC-AUC {roc_auc:.3}.",
                100.0 * accuracy
            )
        }));
        lines.extend((*unseen > 0).then(|| {
            format!("With a name that training never saw, and so ranked last: {unseen}.")
        }));
        lines.extend((leaks.repeated + leaks.reversed > 0).then(|| match self.raw {
            Some(_) => format!(
                "Leaks, which flatter the scores: {} of a time that the model knows.",
                leaks.repeated
            ),
            None => format!(
                "Leaks, which flatter the scores: {} also in training, and {} whose reverse is.",
                leaks.repeated, leaks.reversed
            ),
        }));
        lines
    }

    /// Adds the tables and a chart.
    pub fn add_to(&self, report: &mut Report) {
        let mut table = Table::new(["method", "MRR", "hits@1", "hits@3", "hits@10", "mean rank"]);
        let raw = self.raw.iter().flat_map(|it| {
            [("the model, raw", it.ranks), ("repeating the past, raw", it.baseline)]
        });
        for (name, it) in [("the model", self.ranks), (self.baseline_name(), self.baseline)]
            .into_iter()
            .chain(raw)
        {
            let shares = [it.mrr, it.hits_at_1, it.hits_at_3, it.hits_at_10]
                .map(|share| format!("{share:.3}"));
            table.row(
                [name.to_owned()].into_iter().chain(shares).chain([format!("{:.1}", it.mean_rank)]),
            );
        }
        let filter = match self.raw {
            Some(_) => {
                "with all earlier facts as its past. Unless raw, other answers of the same time are left out"
            }
            None => "with other true answers left out",
        };
        report.table(table).note(format!(
            "Each fact is asked from both ends, {filter}. Ties take their mean rank."
        ));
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
                vec![("the model", self.ranks.mrr), (self.baseline_name(), self.baseline.mrr)],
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

/// All `facts`, or for KGTransformer a sample.
fn affordable(predictor: &Predictor, facts: &[Triplet]) -> Vec<Triplet> {
    let mut sample = facts.to_vec();
    if let learned @ Learned::Context(_) = predictor.learned() {
        sample.sort_by_key(|it| it.scrambled());
        sample.truncate(
            ((RANKING_WORK / 2.0 / learned.query_work(predictor.knowledge())) as usize).max(1),
        );
    }
    sample
}
