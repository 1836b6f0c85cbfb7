//! Filtered ranking of held-out facts.

use gnn_kernels::count_rivals;
use graph_core::Triplet;
use serde::Serialize;

use crate::{Knowledge, Known, LinkError, Query};

/// Anything that scores every entity as an answer.
pub trait Scores: Sync {
    /// What `read` makes of each query's position and scores, in the order of the queries.
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T>;

    /// The score of each answer to its query.
    fn score(&self, pairs: &[(Query, u32)]) -> Vec<f32> {
        let queries: Vec<Query> = pairs.iter().map(|&(query, _)| query).collect();
        self.map(&queries, |at, scores| scores[pairs[at].1 as usize])
    }
}

/// The usual summaries of some ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Ranks {
    /// The number of facts, each of which has two ranks.
    pub facts: usize,
    pub mrr: f64,
    pub hits_at_1: f64,
    pub hits_at_3: f64,
    pub hits_at_10: f64,
    pub mean_rank: f64,
}

/// How some held-out facts were ranked.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// Of all of them.
    pub ranks: Ranks,
    /// For each relation that they have, in ascending order.
    pub by_relation: Vec<(u32, Ranks)>,
    /// How many name an entity or a relation that the model lacks.
    pub unseen: usize,
}

/// Ranks the tail and the head of each of `facts` among the entities that are not `known` answers.
/// Ties take their mean rank. A fact that `knowledge` does not cover is ranked last.
pub fn evaluate(
    scores: &impl Scores,
    knowledge: &Knowledge,
    known: &Known,
    facts: &[Triplet],
) -> Result<Evaluation, LinkError> {
    Ok(rank(scores, knowledge, Some(known), facts)?.into())
}

/// The relation and the rank of some answers, and the number of facts that could not be asked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranked(pub(crate) Vec<(u32, f64)>, pub(crate) usize);

/// As [`evaluate`]. Without `known` the ranks are raw: every other entity is a rival.
pub(crate) fn rank(
    scores: &impl Scores,
    knowledge: &Knowledge,
    known: Option<&Known>,
    facts: &[Triplet],
) -> Result<Ranked, LinkError> {
    let (covered, unseen): (Vec<Triplet>, Vec<Triplet>) =
        facts.iter().partition(|&&fact| knowledge.covers(fact));
    let mut asked: Vec<(Query, u32)> =
        covered.iter().flat_map(|&fact| knowledge.queries(fact)).collect();
    asked.sort_unstable();
    let groups: Vec<&[(Query, u32)]> = asked.chunk_by(|a, b| a.0 == b.0).collect();
    let queries: Vec<Query> = groups.iter().map(|group| group[0].0).collect();
    let ranked = scores.map(&queries, |at, scores| {
        check_numbers(scores)?;
        let targets: Vec<f32> =
            groups[at].iter().map(|&(_, answer)| scores[answer as usize]).collect();
        if let Some(known) = known {
            let asked = groups[at].iter().map(|(_, answer)| answer);
            known
                .answers(queries[at])
                .iter()
                .chain(asked)
                .for_each(|&answer| scores[answer as usize] = f32::NAN);
        }
        let rank = |(&target, &(query, answer)): (&f32, &(Query, u32))| {
            let (above, tied) = count_rivals(scores, target);
            (
                knowledge.fact(query, answer).relation,
                mean_rank(above, tied - usize::from(known.is_none())),
            )
        };
        Ok(targets.iter().zip(groups[at]).map(rank).collect())
    });
    let mut ranks: Vec<(u32, f64)> =
        ranked.into_iter().collect::<Result<Vec<Vec<_>>, LinkError>>()?.concat();
    ranks.extend(
        unseen.iter().flat_map(|fact| [(fact.relation, knowledge.entities() as f64 + 1.0); 2]),
    );
    Ok(Ranked(ranks, unseen.len()))
}

/// Of one answer among the entities that are not `known`. It spoils the scores.
pub(crate) fn filtered_rank(scores: &mut [f32], answer: u32, known: &[u32]) -> f64 {
    let target = scores[answer as usize];
    known.iter().chain([&answer]).for_each(|&other| scores[other as usize] = f32::NAN);
    let (above, tied) = count_rivals(scores, target);
    mean_rank(above, tied)
}

/// Among so many higher and equal rivals.
fn mean_rank(above: usize, tied: usize) -> f64 {
    1.0 + above as f64 + tied as f64 / 2.0
}

impl From<Ranked> for Evaluation {
    fn from(Ranked(mut ranks, unseen): Ranked) -> Self {
        ranks.sort_by_key(|&(relation, _)| relation);
        let by_relation =
            ranks.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, Ranks::of(same))).collect();
        Self { ranks: Ranks::of(&ranks), by_relation, unseen }
    }
}

/// A NaN is neither above, below nor equal to anything, so it would pass for a poor rival.
pub(crate) fn check_numbers(scores: &[f32]) -> Result<(), LinkError> {
    let (above, equal) = count_rivals(scores, f32::NEG_INFINITY);
    if above + equal == scores.len() { Ok(()) } else { Err(LinkError::NotANumber) }
}

impl Ranks {
    fn of(ranks: &[(u32, f64)]) -> Self {
        let mean = |of: &dyn Fn(f64) -> f64| {
            ranks.iter().map(|&(_, rank)| of(rank)).sum::<f64>() / ranks.len() as f64
        };
        let [hits_at_1, hits_at_3, hits_at_10] =
            [1.0, 3.0, 10.0].map(|most| mean(&|rank| f64::from(rank <= most)));
        Self {
            facts: ranks.len() / 2,
            mrr: mean(&f64::recip),
            hits_at_1,
            hits_at_3,
            hits_at_10,
            mean_rank: mean(&|rank| rank),
        }
    }
}
