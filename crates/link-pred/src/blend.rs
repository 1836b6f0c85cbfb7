//! Vectors and paths together. One knows each entity, and the other each rule.

use std::sync::Arc;

use gnn_kernels::zip_values;
use graph_core::Triplet;

use crate::{Embeddings, Knowledge, Known, Query, Reasoner, Scores, ranking::filtered_rank};

/// The most scores of the vectors that wait for those of the paths.
const WAITING: usize = 1 << 24;

/// Scores `(1 − weight) · vectors + weight · paths`.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Blend {
    pub vectors: Arc<Embeddings>,
    pub paths: Reasoner,
    pub weight: f32,
}

impl Blend {
    /// Those that `auto` tries.
    pub(crate) const WEIGHTS: [f32; 7] = [0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0];

    /// The MRR of `valid` under each of [`Blend::WEIGHTS`].
    pub(crate) fn weigh(&self, knowledge: &Knowledge, valid: &[Triplet]) -> [f64; 7] {
        let (queries, answers): (Vec<Query>, Vec<u32>) =
            valid.iter().flat_map(|&fact| knowledge.queries(fact)).unzip();
        let known = Known::new(knowledge, valid);
        let each = self.map_both(&queries, |at, of_vectors, of_paths| {
            Self::WEIGHTS.map(|weight| {
                let mut scores = of_paths.to_vec();
                mix(&mut scores, of_vectors, weight);
                filtered_rank(&mut scores, answers[at], known.answers(queries[at])).recip()
            })
        });
        std::array::from_fn(|at| each.iter().map(|it| it[at]).sum::<f64>() / each.len() as f64)
    }

    fn map_both<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &[f32], &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let height = (WAITING / self.vectors.entities().nrows()).max(8);
        let tiles = queries.chunks(height).enumerate().flat_map(|(tile, queries)| {
            let waiting = self.vectors.map(queries, |_, scores| scores.to_vec());
            self.paths.map(queries, |at, scores| read(tile * height + at, &waiting[at], scores))
        });
        tiles.collect()
    }
}

fn mix(of_paths: &mut [f32], of_vectors: &[f32], weight: f32) {
    zip_values(of_paths, of_vectors, |path, vector| weight * path + (1.0 - weight) * vector);
}

impl Scores for Blend {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        self.map_both(queries, |at, of_vectors, scores| {
            mix(scores, of_vectors, self.weight);
            read(at, scores)
        })
    }
}
