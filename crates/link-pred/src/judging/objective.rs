//! Training KGTransformer: first on its three tasks, then on true and false facts.

use gnn_kernels::{Add, Epilogue, Matrix, Set, View, matmul, scatter};
use gnn_layers::{Layer, Linear, Mode, Params, Pass};
use graph_core::{Triplet, mix};
use ndarray::Axis;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use semi_sup::{Objective, Validation, roc_auc};

use super::{Judge, Lesson, context::Contexts, network::Network};
use crate::{
    Corrupter, Knowledge, Known, Recipe,
    batches::{share_of, stream},
    lanes::{LANES, Lanes},
    losses::{logistic, softmax},
};

/// The most facts whose sequences are read together.
const BUNDLE: usize = 4;

/// What a [`ContextObjective`] teaches.
#[derive(Clone, Copy, Debug)]
pub enum Stage<'a> {
    /// Masked relations, masked entities and pairs of entities, in equal parts.
    Pretraining,
    /// Whether a prompt is true. It is judged by the ROC-AUC of these true and false facts, if any.
    Tuning([&'a [Triplet]; 2]),
}

/// The loss of a [`Judge`]. Each binary loss is the mean of that of its true and its false cases.
pub struct ContextObjective<'a> {
    recipe: &'a Recipe,
    stage: Stage<'a>,
    seed: u64,
    contexts: Contexts,
    known: Known,
    corrupter: Corrupter<'a>,
    /// The facts in the order of one epoch, and its number.
    order: (Vec<Triplet>, Option<u64>),
    lanes: Lanes<Network>,
}

impl<'a> ContextObjective<'a> {
    /// `is_frozen` spares the gradients of the blocks' weights.
    pub fn new(
        recipe: &'a Recipe,
        knowledge: &'a Knowledge,
        (stage, is_frozen): (Stage<'a>, bool),
        seed: u64,
    ) -> Self {
        Self {
            recipe,
            stage,
            seed: seed ^ u64::from(matches!(stage, Stage::Pretraining)) << 63,
            contexts: Contexts::new(recipe, knowledge),
            known: Known::new(knowledge, &[]),
            corrupter: Corrupter::new(knowledge, recipe.popularity),
            order: (Vec::new(), None),
            lanes: Lanes::new(|| Network::new(recipe, knowledge, is_frozen).0),
        }
    }

    /// The sequences of `step`.
    pub fn lessons(&mut self, step: u64) -> Vec<Lesson> {
        let (epoch, within) =
            ((step - 1) / self.steps_per_epoch(), (step - 1) % self.steps_per_epoch());
        if self.order.1.replace(epoch) != Some(epoch) {
            self.contexts.knowledge.facts().clone_into(&mut self.order.0);
            self.order.0.shuffle(&mut stream(self.seed, 1, epoch));
        }
        let Self { recipe, stage, seed, contexts, known, corrupter, order, .. } = &*self;
        let facts =
            order.0.chunks(recipe.batch_size).nth(within as usize).expect("within an epoch");
        let lesson = |(part, facts): (usize, &[Triplet])| {
            let rng = &mut stream(mix(*seed) ^ part as u64, 2, step);
            match stage {
                Stage::Pretraining => Lesson::pretraining((recipe, contexts, known), facts, rng),
                Stage::Tuning(_) => Lesson::tuning((recipe, contexts, corrupter), facts, rng),
            }
        };
        facts.par_chunks(facts.len().div_ceil(LANES).min(BUNDLE)).enumerate().map(lesson).collect()
    }
}

impl Objective for ContextObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let (lessons, seed) = (self.lessons(step), self.seed);
        let (totals, of_labels) =
            (Totals::of(&lessons), if let Stage::Pretraining = self.stage { 2 } else { 3 });
        self.lanes.run(lessons.len(), grads, |network, buffers, part, grads| {
            let (Lesson { tokens, relations, entities, labels }, [of_relations, of_entities, ..]) =
                (&lessons[part], network.heads);
            if tokens.wanted.is_empty() {
                return 0.0;
            }
            let mode = Mode::Train { seed, step };
            let pass = Pass { params, blocks: &[], nodes: &[], buffers, mode }.repeated(part);
            let (mut z, table, mut loss) = (network.forward(pass, tokens), network.table, 0.0);
            let width = z.ncols();
            let (first, rest) = z.values_mut().split_at_mut(relations.len() * width);
            let (second, third) = rest.split_at_mut(entities.len() * width);
            through(pass, of_relations, first, grads, |logits, _| {
                loss += totals.relations(logits, relations)
            });
            through(pass, of_entities, second, grads, |q, grads| {
                let candidates = buffers.gathered(params.view(table), &totals.entities);
                let (own, d_candidates) = totals.entities(pass, q, entities, candidates.view());
                scatter(grads.view_mut(table), &totals.entities, d_candidates.view());
                loss += own;
            });
            through(pass, network.heads[of_labels], third, grads, |logits, _| {
                let each = logits.values_mut().iter_mut().zip(labels);
                loss += each
                    .map(|(logit, &label)| {
                        logistic(logit, label, totals.labels[usize::from(label)])
                    })
                    .sum::<f32>();
            });
            network.backward(pass, tokens, z, grads);
            loss
        })
    }

    fn steps_per_epoch(&self) -> u64 {
        (share_of(self.contexts.knowledge.facts().len(), self.recipe) / self.recipe.batch_size)
            .max(1) as u64
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let Stage::Tuning([right, wrong]) = self.stage else { return None };
        let judge = Judge::new(self.recipe, params.flat(), &self.contexts.knowledge)?;
        let scores = judge.judge(&[right, wrong].concat()).into_iter().enumerate();
        Some(Validation {
            score: roc_auc(scores.map(|(at, score)| (score, at < right.len())).collect())?,
            loss: 0.0,
        })
    }
}

/// Replaces the states `z` with their gradient, given how `loss` does so for the results of `head`.
fn through(
    pass: Pass,
    mut head: Linear,
    z: &mut [f32],
    grads: &mut Params,
    loss: impl FnOnce(&mut Matrix, &mut Params),
) {
    if !z.is_empty() {
        let x =
            View::from_shape((z.len() / head.widths().0, head.widths().0), z).expect("whole rows");
        let mut y = head.forward(pass, x.into(), Epilogue::NONE);
        loss(&mut y, grads);
        let d_z = head.back(pass, x, y.view(), grads, None);
        z.copy_from_slice(d_z.values());
    }
}

/// What the means of a step are taken over.
struct Totals {
    /// The weight of a masked relation.
    relation: f32,
    /// Every masked entity, each being a candidate for all the others.
    entities: Vec<u32>,
    /// The weights of a false and of a true pair of masked entities, and likewise of a label.
    pairs: [f32; 2],
    labels: [f32; 2],
}

impl Totals {
    fn of(lessons: &[Lesson]) -> Self {
        let mut entities =
            Vec::from_iter(lessons.iter().flat_map(|it| it.entities.iter().copied()));
        entities.sort_unstable();
        let same: usize = entities.chunk_by(|a, b| a == b).map(|same| same.len().pow(2)).sum();
        let labelled =
            |label| lessons.iter().flat_map(|it| &it.labels).filter(|&&it| it == label).count();
        Self {
            relation: (lessons.iter().map(|it| it.relations.len()).sum::<usize>() as f32).recip(),
            pairs: [entities.len().pow(2) - same, same].map(|count| 0.5 / count as f32),
            labels: [false, true].map(|label| 0.5 / labelled(label) as f32),
            entities,
        }
    }

    fn relations(&self, logits: &mut Matrix, hidden: &[u32]) -> f32 {
        let (width, mut loss) = (logits.ncols(), 0.0);
        let mut offsets = vec![0.0; width];
        for (row, right) in
            logits.values_mut().chunks_exact_mut(width).zip(hidden.iter().map(|&it| it as usize))
        {
            let mut own = [row[right]];
            offsets[right] = f32::MIN;
            loss += self.relation * softmax((row, &offsets), &mut own, self.relation);
            (row[right], offsets[right]) = (own[0], 0.0);
        }
        loss
    }

    /// Replaces `q` with its gradient, and returns the loss and that of the `candidates`.
    fn entities(
        &self,
        pass: Pass,
        q: &mut Matrix,
        hidden: &[u32],
        candidates: View,
    ) -> (f32, Matrix) {
        let (mut scores, mut loss, none) =
            (pass.buffers.matrix(q.nrows(), candidates.nrows()), 0.0, Epilogue::NONE);
        matmul(scores.view_mut(), Set, q.view(), candidates.t(), none);
        for (mut row, right) in scores.view_mut().axis_iter_mut(Axis(0)).zip(hidden) {
            for (score, is_right) in row.iter_mut().zip(self.entities.iter().map(|it| it == right))
            {
                loss += logistic(score, is_right, self.pairs[usize::from(is_right)]);
            }
        }
        let mut d_candidates = pass.buffers.zeros(candidates.nrows(), candidates.ncols());
        matmul(d_candidates.view_mut(), Add, scores.view().t(), q.view(), none);
        matmul(q.view_mut(), Set, scores.view(), candidates, none);
        (loss, d_candidates)
    }
}
