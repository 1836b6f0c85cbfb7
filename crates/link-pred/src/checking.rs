//! How likely a given fact is.

use gnn_kernels::{exponentiate, map_values};
use graph_core::{Triplet, mix};
use serde::Serialize;

use crate::{
    Examples, Frequency, Knowledge, Known, Learned, LinkError, Predictor, Query, Scores,
    losses::softplus, predictor::RULED_OUT, ranking::check_numbers,
};

/// The share of wrong ends that is taken to fit the relation.
const LIKENESS: f32 = 0.9;
/// A model of paths judges known facts in so many parts, each hidden from it in turn.
const FOLDS: u64 = 64;
/// A relation with fewer validation facts takes the threshold of all.
const FEWEST: usize = 10;

/// The verdict on one fact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checked {
    /// The log-odds that it is true, if true and false facts are equally common.
    pub score: f32,
    /// The same from 0 to 1.
    pub probability: f32,
}

/// How well true facts are told from false ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Classification {
    pub true_facts: usize,
    pub false_facts: usize,
    pub accuracy: f64,
    pub f1: f64,
    pub roc_auc: f64,
}

impl Predictor {
    /// Judges each fact, which the model must cover.
    ///
    /// KGTransformer gives log-odds itself. For any other model they set the probability that one end
    /// gives the other against the chance of drawing that end from the relation's facts.
    pub fn check(&self, facts: &[Triplet]) -> Result<Vec<Checked>, LinkError> {
        let checked = |(fact, odds): (&Triplet, f32)| {
            let score = odds - self.thresholds().get(fact.relation as usize).unwrap_or(&0.0);
            Checked { score, probability: softplus(score).1 }
        };
        Ok(facts.iter().zip(self.log_odds(facts)?).map(checked).collect())
    }

    /// Calls a fact true if its score is at least 0, and false if the model does not cover it.
    pub fn classify(
        &self,
        Examples { facts, negatives, .. }: &Examples,
    ) -> Result<Classification, LinkError> {
        let scores = |facts: &[Triplet]| {
            let covered =
                Vec::from_iter(facts.iter().copied().filter(|&fact| self.knowledge().covers(fact)));
            let scores = self
                .check(&covered)?
                .into_iter()
                .map(|it| it.score)
                .chain(std::iter::repeat(f32::MIN));
            Ok::<Vec<f32>, LinkError>(scores.take(facts.len()).collect())
        };
        let (right, wrong) = (scores(facts)?, scores(negatives)?);
        let [found, false_alarms] =
            [&right, &wrong].map(|all| all.iter().filter(|&&it| it >= 0.0).count() as f64);
        let labelled =
            right.iter().map(|&it| (it, true)).chain(wrong.iter().map(|&it| (it, false)));
        Ok(Classification {
            true_facts: right.len(),
            false_facts: wrong.len(),
            accuracy: (found + wrong.len() as f64 - false_alarms)
                / (right.len() + wrong.len()) as f64,
            f1: 2.0 * found / (found + false_alarms + right.len() as f64),
            roc_auc: semi_sup::roc_auc(labelled.collect()).unwrap_or(f64::NAN),
        })
    }

    /// For each relation, the log-odds that best part the true validation facts from the false.
    pub(crate) fn fit_thresholds(&self, valid: &Examples) -> Result<Vec<f32>, LinkError> {
        let facts = [&valid.facts[..], &valid.negatives].concat();
        let labels = (0..facts.len()).map(|at| at < valid.facts.len());
        let mut all = Vec::from_iter(self.log_odds(&facts)?.into_iter().zip(labels).zip(&facts));
        all.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let mut by_relation = vec![Vec::new(); self.knowledge().relations()];
        all.iter().for_each(|&(case, fact)| by_relation[fact.relation as usize].push(case));
        let overall = best_threshold(&Vec::from_iter(all.iter().map(|it| it.0)));
        Ok(by_relation
            .iter()
            .map(|own| if own.len() < FEWEST { overall } else { best_threshold(own) })
            .collect())
    }

    fn log_odds(&self, facts: &[Triplet]) -> Result<Vec<f32>, LinkError> {
        let knowledge = self.knowledge();
        if let Learned::Context(judge) = self.learned() {
            let odds = judge.judge(facts);
            return check_numbers(&odds).map(|()| odds);
        }
        let hides = self.learned().reasoner().is_some();
        let fold = |fact: Triplet| {
            knowledge.position(fact).filter(|_| hides).map(|at| mix(at as u64) % FOLDS)
        };
        let (against, mut order) =
            (Chance::new(self), Vec::from_iter(facts.iter().map(|&it| fold(it)).zip(0..)));
        order.sort_unstable();
        let mut odds = vec![0.0; facts.len()];
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            let own = Vec::from_iter(same.iter().map(|&(_, at): &(_, usize)| facts[at]));
            let unaware = same[0].0.map(|_| {
                self.learned().reading(&knowledge.without(&knowledge.distinct(own.clone())))
            });
            let each = against.log_odds(unaware.as_ref().unwrap_or(self.learned()), &own)?;
            same.iter().zip(each).for_each(|(&(_, at), value)| odds[at] = value);
        }
        Ok(odds)
    }
}

/// The midpoint that gets most of some sorted cases right.
fn best_threshold(cases: &[(f32, bool)]) -> f32 {
    let (mut gain, mut best) = (0, (0, cases.first().map_or(0.0, |it| it.0 - 1.0)));
    for (at, &(score, is_true)) in cases.iter().enumerate() {
        gain += if is_true { -1 } else { 1 };
        let next = cases.get(at + 1).map_or(score + 2.0, |it| it.0);
        if gain > best.0 && next > score {
            best = (gain, score.midpoint(next));
        }
    }
    best.1
}

/// How a wrong fact is taken to come about: one end is drawn from the facts of its relation.
struct Chance<'a> {
    knowledge: &'a Knowledge,
    settled: Known,
    frequency: Frequency,
    sharpness: f32,
}

impl<'a> Chance<'a> {
    fn new(predictor: &'a Predictor) -> Self {
        let (knowledge, sharpness) = (predictor.knowledge(), predictor.sharpness().unwrap_or(1.0));
        Self {
            knowledge,
            settled: predictor.settled(|_| true),
            frequency: Frequency::new(knowledge),
            sharpness,
        }
    }

    /// The mean over each fact's two queries.
    fn log_odds(&self, model: &Learned, facts: &[Triplet]) -> Result<Vec<f32>, LinkError> {
        let (queries, answers): (Vec<Query>, Vec<u32>) =
            facts.iter().flat_map(|&fact| self.knowledge.queries(fact)).unzip();
        let zeros = vec![0.0; self.knowledge.entities()];
        let each = model.map(&queries, |at, scores| {
            check_numbers(scores)?;
            map_values(scores, |score| self.sharpness * score);
            let (fact, query, answer) = (facts[at / 2], queries[at], answers[at]);
            let target = scores[answer as usize];
            self.settled
                .answers(query)
                .iter()
                .for_each(|&other| scores[other as usize] = RULED_OUT);
            scores[answer as usize] = target;
            let (largest, sum) = exponentiate(scores, &zeros, f32::MIN);
            let is_counted = self.knowledge.position(fact).is_some();
            let chance = self.frequency.chance((query.relation, answer), is_counted, LIKENESS);
            Ok(target - largest - (sum * chance).ln())
        });
        let each: Vec<f32> = each.into_iter().collect::<Result<_, LinkError>>()?;
        Ok(each.chunks_exact(2).map(|both| both[0].midpoint(both[1])).collect())
    }
}
