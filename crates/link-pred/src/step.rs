//! The loss of one step's vectors: compose the queries, contrast, and go back.

use gnn_kernels::{Add, Epilogue, Matrix, View, copy, cubed_norms, scatter};
use gnn_layers::{Mode, Params, Pass};
use graph_core::mix;
use ndarray::s;

use crate::{
    Loss, Recipe,
    batches::Asked,
    decoder::Decoder,
    losses::{Contrast, Hits},
    similarity::{Side, Similarity},
};

/// The gathered vectors of one step.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) recipe: &'a Recipe,
    pub(crate) pass: Pass<'a>,
    pub(crate) asked: &'a Asked,
    /// `H` and `R`, with a row for each query; and the negatives followed by the answers.
    pub(crate) rows: [View<'a>; 3],
    pub(crate) negatives: usize,
}

impl Step<'_> {
    /// Of each answer in the mean.
    fn weight(&self) -> f32 {
        (self.asked.answers.entry_count() as f32).recip()
    }

    /// The loss of predicting the answers, and the gradients of [`Step::rows`].
    pub(crate) fn contrast(
        &self,
        decoder: &mut Decoder,
        offsets: &[f32],
        hits: Hits,
        grads: &mut Params,
    ) -> (f32, [Matrix; 3]) {
        let (Self { recipe, pass, rows: [h, r, t], .. }, buffers) = (*self, self.pass.buffers);
        let (similarity, q) = (Similarity::of(recipe.scorer), decoder.forward(pass, [h, r]));
        let contrast = Contrast {
            loss: recipe.loss,
            similarity,
            adversary: (recipe.margin, recipe.temperature),
            weight: self.weight(),
            offsets,
            starts: self.asked.answers.view().offsets(),
            hits,
        };
        let lifted = [
            similarity.lift(Side::Query, q.view(), buffers),
            similarity.lift(Side::Entity, t, buffers),
        ];
        let (loss, d_q, d_t) = contrast.run(lifted[0].view(), lifted[1].view(), buffers);
        let d_q = similarity.lower(Side::Query, q.view(), d_q, buffers);
        let [d_h, d_r] = decoder.backward(pass, [h, r], d_q.view(), grads);
        (loss, [d_h, d_r, similarity.lower(Side::Entity, t, d_t, buffers)])
    }

    /// N3: `λ (|h|³ + |r|³ + |t|³)` for each answer.
    pub(crate) fn penalty(&self, [d_h, d_r, d_t]: &mut [Matrix; 3]) -> f32 {
        if self.recipe.n3 == 0.0 {
            return 0.0;
        }
        let (each, complex, [h, r, t]) =
            (self.recipe.n3 * self.weight(), self.recipe.scorer.is_complex(), self.rows);
        let (of_query, answers) =
            (|query| each * self.asked.answers.row(query).len() as f32, s![self.negatives.., ..]);
        cubed_norms(d_h.view_mut(), h, of_query, complex)
            + cubed_norms(d_r.view_mut(), r, of_query, complex)
            + cubed_norms(d_t.view_mut().slice_move(answers), t.slice(answers), |_| each, complex)
    }

    /// The cross-entropy of `r` among `all` relations, given `h` and one answer of each query. Its
    /// score is `r · decoder(h, t)`, so this is another contrast. Adds to `∂H` and `∂T`, and
    /// returns the gradient of all relations followed by that of each query's.
    pub(crate) fn relation_prediction(
        &self,
        (decoder, all): (&mut Decoder, View),
        [d_h, _, d_t]: &mut [Matrix; 3],
        grads: &mut Params,
    ) -> Option<(f32, Matrix)> {
        let Self { recipe, pass, asked, rows: [h, _, t], negatives } = *self;
        if recipe.relation_weight == 0.0 || all.nrows() < 2 {
            return None;
        }
        let Mode::Train { step, .. } = pass.mode else { return None };
        let one_answer = |query: usize| {
            let span = asked.answers.view().span(query);
            (negatives + span.start + mix(step << 32 ^ query as u64) as usize % span.len()) as u32
        };
        let picked: Vec<u32> = (0..h.nrows()).map(one_answer).collect();
        let own = asked.queries.iter().map(|query| query.relation);
        let listed: Vec<u32> = (0..all.nrows() as u32).chain(own).collect();
        let (tails, relations) =
            (pass.buffers.gathered(t, &picked), pass.buffers.gathered(all, &listed));
        let pairs = decoder.forward(pass, [h, tails.view()]);
        let contrast = Contrast {
            loss: Loss::Softmax,
            similarity: Similarity::Dot,
            adversary: Default::default(),
            weight: recipe.relation_weight / h.nrows() as f32,
            offsets: &vec![0.0; all.nrows()],
            starts: &Vec::from_iter(0..=h.nrows() as u32),
            hits: &|query, mask| mask(asked.queries[query].relation as usize),
        };
        let (loss, d_pairs, d_relations) =
            contrast.run(pairs.view(), relations.view(), pass.buffers);
        let [more_h, more_t] = decoder.backward(pass, [h, tails.view()], d_pairs.view(), grads);
        copy(d_h.view_mut(), Add, more_h.view(), Epilogue::NONE);
        scatter(d_t.view_mut(), &picked, more_t.view());
        Some((loss, d_relations))
    }
}
