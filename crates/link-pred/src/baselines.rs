//! What a model has to beat.

use graph_core::Csr;
use rayon::prelude::*;

use crate::{Knowledge, Query, Scores};

/// Scores an entity by how often it is an answer under the query's relation, whoever asks.
#[derive(Clone, Debug)]
pub struct Frequency {
    /// Relations and their inverses × entities.
    counts: Csr,
    /// Of each row.
    totals: Vec<f32>,
}

impl Frequency {
    /// Counts the facts of `knowledge`.
    pub fn new(knowledge: &Knowledge) -> Self {
        let asked = knowledge.facts().iter().flat_map(|&fact| knowledge.queries(fact));
        let entries = asked.map(|(query, answer)| (query.relation, answer, 1.0));
        let counts = Csr::from_entries(knowledge.directions(), knowledge.entities(), entries)
            .merged(|a, b| a + b);
        let totals =
            (0..counts.height()).map(|row| counts.row(row).map(|(_, count)| count).sum()).collect();
        Self { counts, totals }
    }

    /// The chance of drawing `answer` as a wrong end under `relation`: with the chance `likeness`
    /// from its facts, less the one in question if that `is_counted`, and otherwise uniformly.
    pub(crate) fn chance(
        &self,
        (relation, answer): (u32, u32),
        is_counted: bool,
        likeness: f32,
    ) -> f32 {
        let (counts, at) = (self.counts.view(), self.answers(relation).binary_search(&answer));
        let count = at.map_or(0.0, |at| counts.values()[counts.span(relation as usize).start + at]);
        let share = (count - f32::from(is_counted)) / self.totals[relation as usize].max(1.0);
        likeness * share + (1.0 - likeness) / counts.width() as f32
    }

    /// The entities that have been an answer under `relation`.
    pub fn answers(&self, relation: u32) -> &[u32] {
        self.counts.columns_of(relation as usize)
    }
}

impl Scores for Frequency {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        one_by_one(queries, self.counts.width(), read, |query, scores| {
            scores.fill(0.0);
            self.counts
                .row(query.relation as usize)
                .for_each(|(answer, count)| scores[answer as usize] = count);
        })
    }
}

/// [`Scores::map`] for a baseline, whose `fill` sets the score of each of so many `entities`.
pub(crate) fn one_by_one<T: Send>(
    queries: &[Query],
    entities: usize,
    read: impl Fn(usize, &mut [f32]) -> T + Sync,
    fill: impl Fn(&Query, &mut [f32]) + Sync,
) -> Vec<T> {
    let score = |scores: &mut Vec<f32>, (at, query)| {
        fill(query, scores);
        read(at, scores)
    };
    queries.par_iter().enumerate().map_init(|| vec![0.0; entities], score).collect()
}
