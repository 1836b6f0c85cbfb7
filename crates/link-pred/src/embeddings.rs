//! A trained model, reduced to what scoring needs.

use gnn_kernels::{Buffers, Epilogue, Factor, Matrix, Set, row_dots};
use gnn_layers::{Layout, Mode, Params, Pass};
use ndarray::Array2;
use rayon::prelude::*;

use crate::{
    Query, Recipe, Scorer, Scores,
    decoder::Decoders,
    similarity::{Side, Similarity},
};

/// The most scores that one thread holds, and the most queries.
const TILE: usize = 1 << 22;
const TILE_ROWS: usize = 144;

/// A vector for each entity and relation, and the function that scores them. An encoder has done
/// its work, so it is not here.
#[derive(Clone, Debug)]
pub struct Embeddings {
    recipe: Recipe,
    entities: Array2<f32>,
    relations: Array2<f32>,
    decoder: Params,
}

impl Embeddings {
    /// `None` unless the parts have the shapes that `recipe` gives them. Of the scoring functions,
    /// only the convolutional ones have values of its own.
    pub fn new(
        recipe: &Recipe,
        entities: Array2<f32>,
        relations: Array2<f32>,
        decoder: &[f32],
    ) -> Option<Self> {
        recipe
            .check()
            .ok()
            .filter(|()| [entities.ncols(), relations.ncols()] == [recipe.hidden; 2])?;
        let mut layout = Layout::default();
        Decoders::new(&mut layout, recipe);
        let [entities, relations] = [entities, relations].map(|it| match it.is_standard_layout() {
            true => it,
            false => it.as_standard_layout().into_owned(),
        });
        Some(Self {
            recipe: recipe.clone(),
            entities,
            relations,
            decoder: Params::from_flat(layout, decoder)?,
        })
    }

    /// The settings that they were trained with.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// A row for each entity.
    pub fn entities(&self) -> &Array2<f32> {
        &self.entities
    }

    /// A row for each relation, and then for each inverse.
    pub fn relations(&self) -> &Array2<f32> {
        &self.relations
    }

    /// The scoring function's own values.
    pub fn decoder(&self) -> &[f32] {
        self.decoder.flat()
    }

    /// The score of each relation from `head` to `tail`, if a decoder was trained for just that.
    pub(crate) fn relation_scores(&self, head: u32, tail: u32) -> Option<Vec<f32>> {
        let is_trained =
            self.recipe.scorer == Scorer::Convtranse && self.recipe.relation_weight > 0.0;
        let (buffers, mut decoder) =
            (Buffers::default(), self.decoders().relations.filter(|_| is_trained)?);
        let [h, t] = [head, tail].map(|entity| buffers.gathered(self.entities.view(), &[entity]));
        let pair = decoder.forward(self.pass(&buffers), [h.view(), t.view()]);
        Some(self.relations.dot(&pair.view().row(0)).to_vec())
    }

    pub(crate) fn decoders(&self) -> Decoders {
        Decoders::new(&mut Layout::default(), &self.recipe)
    }

    pub(crate) fn pass<'a>(&'a self, buffers: &'a Buffers) -> Pass<'a> {
        Pass { params: &self.decoder, blocks: &[], nodes: &[], buffers, mode: Mode::Infer }
    }

    fn similarity(&self) -> Similarity {
        Similarity::of(self.recipe.scorer)
    }

    fn compose(&self, queries: &[Query], buffers: &Buffers) -> Matrix {
        let (heads, relations): (Vec<u32>, Vec<u32>) =
            queries.iter().map(|it| (it.entity, it.relation)).unzip();
        let (h, r) = (
            buffers.gathered(self.entities.view(), &heads),
            buffers.gathered(self.relations.view(), &relations),
        );
        self.decoders().answers.forward(self.pass(buffers), [h.view(), r.view()])
    }
}

impl Scores for Embeddings {
    fn score(&self, pairs: &[(Query, u32)]) -> Vec<f32> {
        let score_some = |pairs: &[(Query, u32)]| {
            let (buffers, (queries, answers)): (_, (Vec<_>, Vec<_>)) =
                (Buffers::default(), pairs.iter().copied().unzip());
            let (q, t, mut scores) = (
                self.compose(&queries, &buffers),
                buffers.gathered(self.entities.view(), &answers),
                vec![0.0; pairs.len()],
            );
            let similarity = self.similarity();
            let (q, t) = (
                similarity.lift(Side::Query, q.view(), &buffers),
                similarity.lift(Side::Entity, t.view(), &buffers),
            );
            row_dots(&mut scores, q.view(), &Vec::from_iter(0..pairs.len() as u32), t.view());
            similarity.finish(&mut scores);
            scores
        };
        pairs.par_chunks(1_024).flat_map_iter(score_some).collect()
    }

    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let (similarity, count, buffers) =
            (self.similarity(), self.entities.nrows(), Buffers::default());
        let entities = similarity.lift(Side::Entity, self.entities.view(), &buffers);
        // Packing all entities pays only if many queries share it.
        let packed = (queries.len() > 4).then(|| Factor::new(entities.view().t()));
        let height = (TILE / count).clamp(12, TILE_ROWS);
        let score_some = |(tile, queries): (usize, &[Query])| {
            let (q, mut scores) =
                (self.compose(queries, &buffers), buffers.matrix(queries.len(), count));
            let q = similarity.lift(Side::Query, q.view(), &buffers);
            match &packed {
                Some(packed) => packed.multiply(scores.view_mut(), Set, q.view(), Epilogue::NONE),
                None => (0..).zip(scores.values_mut().chunks_exact_mut(count)).for_each(
                    |(query, scores)| {
                        row_dots(scores, q.view(), &vec![query; count], entities.view());
                    },
                ),
            }
            let rows = (tile * height..).zip(scores.values_mut().chunks_exact_mut(count));
            let read_row = |(query, scores): (usize, &mut [f32])| {
                similarity.finish(scores);
                read(query, scores)
            };
            rows.map(read_row).collect::<Vec<T>>()
        };
        queries.par_chunks(height).enumerate().flat_map_iter(score_some).collect()
    }
}
