//! What a model has to beat.

use graph_core::Csr;
use rayon::prelude::*;

use crate::{Knowledge, Query, Scores};

/// Scores an entity by how often it is an answer under the query's relation, whoever asks.
#[derive(Clone, Debug)]
pub struct Frequency {
    /// Relations and their inverses × entities.
    counts: Csr,
}

impl Frequency {
    /// Counts the facts of `knowledge`.
    pub fn new(knowledge: &Knowledge) -> Self {
        let asked = knowledge.facts().iter().flat_map(|&fact| knowledge.queries(fact));
        let entries = asked.map(|(query, answer)| (query.relation, answer, 1.0));
        Self {
            counts: Csr::from_entries(knowledge.directions(), knowledge.entities(), entries)
                .merged(|a, b| a + b),
        }
    }

    /// How often `answer` has been one under `relation`.
    pub(crate) fn count(&self, relation: u32, answer: u32) -> f32 {
        let (start, at) = (
            self.counts.view().span(relation as usize).start,
            self.answers(relation).binary_search(&answer),
        );
        at.map_or(0.0, |at| self.counts.view().values()[start + at])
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
        let score = |scores: &mut Vec<f32>, (at, query): (usize, &Query)| {
            scores.fill(0.0);
            self.counts
                .row(query.relation as usize)
                .for_each(|(answer, count)| scores[answer as usize] = count);
            read(at, scores)
        };
        queries.par_iter().enumerate().map_init(|| vec![0.0; self.counts.width()], score).collect()
    }
}
