//! The paths behind an answer.

use std::collections::BTreeSet;

use graph_core::Triplet;
use rayon::prelude::*;

use crate::{
    Knowledge, Known, Learned, LinkError, Predictor, Query, Scores, evidence,
    ranking::{check_numbers, filtered_rank},
};

/// So many of the paths that attention favours are each removed, to see what they do.
const SHORTLIST: usize = 30;

/// One edge of a path: a relation or an inverse, and the entity that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Step {
    pub relation: u32,
    pub entity: u32,
}

/// A way from the entity of a query to an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// Its edges.
    pub steps: Vec<Step>,
    /// Of a reason: its share of the attention on the paths that were weighed. Of evidence: how
    /// often the same chain of relations leads other entities to a true answer.
    pub weight: f32,
    /// Of a reason: how far the answer's score falls without its facts.
    pub effect: Option<f32>,
}

/// Why a model gives an answer, or what speaks for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The answer's score.
    pub score: f32,
    /// Its rank among the answers that are not known, ties taking their mean.
    pub rank: f64,
    /// Whether the fact is known. It is then never part of a path.
    pub is_known: bool,
    /// Whether the model computed its score along the paths. If not, they are only evidence.
    pub is_reason: bool,
    /// The weightiest first, reasons by their effect. One that shares a fact with a weightier one
    /// comes after those that do not.
    pub paths: Vec<Path>,
}

impl Path {
    /// The facts that it follows from `start`.
    pub fn facts(&self, start: u32, knowledge: &Knowledge) -> Vec<Triplet> {
        let starts = [start].into_iter().chain(self.steps.iter().map(|step| step.entity));
        let fact = |(entity, step): (u32, &Step)| {
            knowledge.fact(Query { entity, relation: step.relation }, step.entity)
        };
        starts.zip(&self.steps).map(fact).collect()
    }
}

impl Predictor {
    /// The `count` main paths from the entity of `query` to `answer`.
    pub fn explain(
        &self,
        query: Query,
        answer: u32,
        count: usize,
    ) -> Result<Explanation, LinkError> {
        let fact = self.knowledge().fact(query, answer);
        let rest = self.knowledge().without(&self.knowledge().distinct(vec![fact]));
        let (learned, is_known) =
            (self.learned().reading(&rest), self.knowledge().position(fact).is_some());
        let (score, place) = self.standing(&learned, query, answer)?;
        let mut paths = match learned.reasoner() {
            Some(reasoner) => {
                let attended = reasoner.attended(query, answer, SHORTLIST.max(count));
                let total: f32 = attended.iter().map(|(_, weight)| weight).sum();
                let weighed = attended.into_par_iter().map(|(steps, weight)| {
                    let path =
                        Path { steps, weight: weight / total.max(f32::MIN_POSITIVE), effect: None };
                    let without = score_without(
                        &learned,
                        &rest,
                        path.facts(query.entity, &rest),
                        (query, answer),
                    );
                    Path { effect: Some(score - without), ..path }
                });
                let mut paths: Vec<Path> = weighed.collect();
                paths.sort_by(|a, b| {
                    b.effect.partial_cmp(&a.effect).unwrap_or(std::cmp::Ordering::Equal)
                });
                paths
            }
            None => evidence::paths(&Known::new(&rest, &[]), &rest, query, answer),
        };
        paths = distinct_first(paths, query.entity, &rest, count);
        Ok(Explanation {
            score,
            rank: place,
            is_known,
            is_reason: learned.reasoner().is_some(),
            paths,
        })
    }

    /// The score of an answer once some known facts are taken away.
    pub fn score_without(&self, facts: Vec<Triplet>, query: Query, answer: u32) -> f32 {
        score_without(self.learned(), self.knowledge(), facts, (query, answer))
    }

    fn standing(
        &self,
        learned: &Learned,
        query: Query,
        answer: u32,
    ) -> Result<(f32, f64), LinkError> {
        let known = self.settled(|entity| entity == query.entity);
        let mut found = learned.map(&[query], |_, scores| {
            check_numbers(scores)?;
            Ok((scores[answer as usize], filtered_rank(scores, answer, known.answers(query))))
        });
        found.remove(0)
    }
}

/// `count` of the sorted `paths`. Without this, one telling fact would fill the list with its detours.
fn distinct_first(paths: Vec<Path>, start: u32, knowledge: &Knowledge, count: usize) -> Vec<Path> {
    let mut used = BTreeSet::new();
    let (distinct, rest): (Vec<Path>, Vec<Path>) = paths.into_iter().partition(|path| {
        let facts = knowledge.distinct(path.facts(start, knowledge));
        let is_distinct = facts.iter().all(|fact| !used.contains(fact));
        used.extend(facts.into_iter().filter(|_| is_distinct));
        is_distinct
    });
    distinct.into_iter().chain(rest).take(count).collect()
}

fn score_without(
    learned: &Learned,
    knowledge: &Knowledge,
    facts: Vec<Triplet>,
    asked: (Query, u32),
) -> f32 {
    learned.reading(&knowledge.without(&knowledge.distinct(facts))).score(&[asked])[0]
}
