//! From the vectors of all entities and relations, wherever they come from, to their gradients.

use gnn_kernels::{Buffers, Matrix, View, ViewMut, epilogue_backward, scatter};
use gnn_layers::{Activation, Mode, Params, Pass};
use ndarray::Axis;

use crate::{Known, Recipe, batches::Asked, decoder::Decoders, negatives::Negatives, step::Step};

/// Gathers the rows that a step needs, and runs it.
pub(crate) struct Scoring<'a> {
    recipe: &'a Recipe,
    decoders: Decoders,
    negatives: Negatives,
    seed: u64,
    /// `0, 1, …`: dropout is keyed by a row's place in its step.
    row_ids: Vec<u32>,
    pub(crate) buffers: Buffers,
}

/// The loss of a step, and its gradient in the rows that it used.
pub(crate) struct Pulls {
    pub(crate) loss: f32,
    /// Of heads, relations and tails.
    ids: [Vec<u32>; 3],
    d_rows: [Matrix; 3],
    /// From predicting relations: of all of them, and then of each query's.
    d_all: Option<Matrix>,
}

impl<'a> Scoring<'a> {
    pub(crate) fn new(
        recipe: &'a Recipe,
        decoders: Decoders,
        negatives: Negatives,
        seed: u64,
    ) -> Self {
        Self { recipe, decoders, negatives, seed, row_ids: Vec::new(), buffers: Buffers::default() }
    }

    /// The entities whose vectors `step` reads, in ascending order.
    pub(crate) fn needs(&mut self, step: u64, asked: &Asked) -> Vec<u32> {
        self.negatives.draw(step);
        let heads = asked.queries.iter().map(|query| &query.entity);
        let mut entities = Vec::from_iter(
            heads.chain(&self.negatives.entities).chain(asked.answers.view().columns()).copied(),
        );
        entities.sort_unstable();
        entities.dedup();
        entities
    }

    /// `entities` has a row for each of `only`, or for all. Adds the decoders' own gradients to
    /// `grads`. A query's `known` answers are no negatives; without those, only the ones that are asked.
    pub(crate) fn run(
        &mut self,
        (params, step): (&Params, u64),
        ([entities, relations], only): ([View; 2], Option<&[u32]>),
        (asked, known): (&Asked, Option<&Known>),
        grads: &mut Params,
    ) -> Pulls {
        self.negatives.draw(step);
        let Self { recipe, decoders, negatives, row_ids, buffers, .. } = self;
        let (heads, kinds) = asked.queries.iter().map(|it| (it.entity, it.relation)).unzip();
        let mut ids: [Vec<u32>; 3] =
            [heads, kinds, [&negatives.entities, asked.answers.view().columns()].concat()];
        if let Some(only) = only {
            let [heads, _, tails] = &mut ids;
            heads
                .iter_mut()
                .chain(tails)
                .for_each(|id| *id = only.binary_search(id).expect("one that is needed") as u32);
        }
        let most = ids[2].len().max(ids[0].len() * decoders.answers.rows_per_query());
        row_ids.extend(row_ids.len() as u32..most as u32);

        let mode = Mode::Train { seed: self.seed, step };
        let pass = Pass { params, blocks: &[], nodes: row_ids, buffers, mode };
        let noises = decoders.dropouts.map(|noise| pass.finish(Activation::Identity, noise));
        let rows = [0, 1, 2].map(|at| {
            let mut rows = buffers.gathered(if at == 1 { relations } else { entities }, &ids[at]);
            noises[at].apply(rows.view_mut());
            rows
        });
        let hits = |query: usize, mask: &mut dyn FnMut(usize)| {
            let answers = known
                .map_or(asked.answers.columns_of(query), |it| it.answers(asked.queries[query]));
            answers.iter().filter_map(|&answer| negatives.place(answer)).for_each(mask);
        };
        let step = Step {
            recipe,
            pass,
            asked,
            rows: rows.each_ref().map(Matrix::view),
            negatives: negatives.entities.len(),
        };
        let (mut loss, mut d_rows) =
            step.contrast(&mut decoders.answers, &negatives.offsets, &hits, grads);
        loss += step.penalty(&mut d_rows);
        let predicted = decoders
            .relations
            .as_mut()
            .and_then(|it| step.relation_prediction((it, relations), &mut d_rows, grads));
        let (more, d_all) = predicted.unzip();
        (0..3).for_each(|at| epilogue_backward(d_rows[at].view_mut(), rows[at].view(), noises[at]));
        Pulls { loss: loss + more.unwrap_or(0.0), ids, d_rows, d_all }
    }
}

impl Pulls {
    pub(crate) fn add_to_entities(&self, mut d_entities: ViewMut) {
        [0, 2]
            .into_iter()
            .for_each(|at| scatter(d_entities.view_mut(), &self.ids[at], self.d_rows[at].view()));
    }

    pub(crate) fn add_to_relations(&self, mut d_relations: ViewMut) {
        if let Some(d_all) = &self.d_all {
            let (of_all, of_each) = d_all.view().split_at(Axis(0), d_relations.nrows());
            d_relations.scaled_add(1.0, &of_all);
            scatter(d_relations.view_mut(), &self.ids[1], of_each);
        }
        scatter(d_relations, &self.ids[1], self.d_rows[1].view());
    }

    /// Those that have a gradient, in ascending order.
    pub(crate) fn entities(&self) -> Vec<u32> {
        let mut entities = [&self.ids[0][..], &self.ids[2]].concat();
        entities.sort_unstable();
        entities.dedup();
        entities
    }
}
