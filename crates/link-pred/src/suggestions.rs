//! The likeliest new facts of a whole graph.

use gnn_kernels::exponentiate;
use graph_core::Triplet;

use crate::{
    Known, Learned, LinkError, Predictor, Query, Scores,
    predictor::{best, rule_out},
    ranking::check_numbers,
};

/// The candidates that each query puts forward, at least.
const PER_QUERY: usize = 3;
/// So many times the facts that are wanted are judged from both ends.
const SHORTLIST: usize = 20;
/// The most arithmetic for scoring, past which only the queries with the most answers are asked.
const MOST_WORK: f64 = 1.8e13;
/// The same for the models whose arithmetic is in small products.
const MOST_SLOW_WORK: f64 = 1e12;

/// A fact that is not known, and how likely it looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suggestion {
    /// The fact.
    pub fact: Triplet,
    /// About 0 if it looks as likely as the known answers to its two queries, and below if less.
    pub score: f32,
}

impl Predictor {
    /// The `count` likeliest new facts, of one relation or of any.
    ///
    /// Scores of different queries cannot be compared, so a candidate counts by its probability
    /// times the number of answers that the query would then have, taken from both of its ends.
    pub fn suggest(
        &self,
        count: usize,
        relation: Option<u32>,
    ) -> Result<Vec<Suggestion>, LinkError> {
        let (knowledge, known) = (self.knowledge(), Known::new(self.knowledge(), &[]));
        let is_wanted =
            |query: &Query| relation.is_none_or(|it| knowledge.fact(*query, 0).relation == it);
        let mut queries: Vec<Query> = known.queries().filter(is_wanted).collect();
        queries.sort_by_key(|&query| std::cmp::Reverse(known.answers(query).len()));
        let is_fast = matches!(self.learned(), Learned::Vectors(_) | Learned::Forecast(_));
        let most =
            if is_fast { MOST_WORK } else { MOST_SLOW_WORK } / self.learned().query_work(knowledge);
        queries.truncate((most as usize).max(1));

        let weight = |query: Query| (1 + known.answers(query).len()) as f32;
        let per_query = PER_QUERY.max(count.saturating_mul(4).div_ceil(queries.len().max(1)));
        let (has_loops, zeros) = (self.has_loops(), vec![0.0; knowledge.entities()]);
        let settled = self.settled(|_| true);
        let candidates = self.learned().map(&queries, |at, scores| {
            check_numbers(scores)?;
            let (query, (_, sum)) = (queries[at], exponentiate(scores, &zeros, f32::MIN));
            rule_out(scores, query, &settled, &has_loops);
            let suggestion = |(answer, power): (u32, f32)| {
                (weight(query) * power / sum, knowledge.fact(query, answer))
            };
            Ok(best(scores, per_query).map(suggestion).collect())
        });
        let mut candidates =
            candidates.into_iter().collect::<Result<Vec<Vec<_>>, LinkError>>()?.concat();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let shortlist = candidates.into_iter().take(count.max(100).saturating_mul(SHORTLIST));
        let facts = knowledge.distinct(shortlist.map(|(_, fact)| fact).collect());
        let scores = self.plausibility(&facts, weight)?;
        Ok(best(&scores, count)
            .map(|(at, score)| Suggestion { fact: facts[at as usize], score })
            .collect())
    }
}
