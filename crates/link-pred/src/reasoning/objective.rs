//! Training RED-GNN: hide some facts, and find them by way of the others.

use std::ops::Range;

use gnn_layers::{Mode, Params, Pass};
use graph_core::{Reach, Triplet};
use semi_sup::{Objective, Validation};

use super::{Reasoner, Walker, bundle};
use crate::{
    Knowledge, Known, Query, Recipe,
    batches::{Asked, Batches},
    lanes::{LANES, Lanes},
    losses::softmax,
    monitor::Monitor,
    negatives::Negatives,
};

/// Ranking a fact costs a third of learning it, so only so many are ranked after each epoch.
const MONITORED: usize = 500;

/// The cross-entropy of a [`Reasoner`]'s answers among all entities but the query's other answers.
///
/// Most rows are those that only the last hop reaches. With `negatives`, only a sample of these is
/// computed, and each stands for the others.
pub struct PathObjective<'a> {
    recipe: &'a Recipe,
    knowledge: &'a Knowledge,
    seed: u64,
    batches: Batches<'a>,
    negatives: Negatives,
    known: Known,
    /// The facts that this round does not hide.
    visible: Known,
    monitor: Option<Monitor<'a>>,
    lanes: Lanes<Walker>,
}

impl<'a> PathObjective<'a> {
    /// Validates on `valid`, if there is any.
    pub fn new(
        recipe: &'a Recipe,
        knowledge: &'a Knowledge,
        valid: &'a [Triplet],
        seed: u64,
    ) -> Self {
        Self {
            recipe,
            knowledge,
            seed,
            batches: Batches::new(knowledge, recipe, seed),
            negatives: Negatives::new(knowledge, recipe, seed),
            known: Known::new(knowledge, &[]),
            visible: Known::new(&knowledge.with(Vec::new()), &[]),
            monitor: Monitor::new(knowledge, &valid[..valid.len().min(MONITORED)]),
            lanes: Lanes::new(|| Walker::new(recipe, knowledge.directions()).0),
        }
    }

    /// The facts that the last step walked along.
    pub fn visible(&self) -> &Known {
        &self.visible
    }

    /// Each query of `step` with its answers.
    pub fn asked(&mut self, step: u64) -> Vec<(Query, Vec<u32>)> {
        let Asked { queries, answers } = self.deal(step);
        queries
            .into_iter()
            .enumerate()
            .map(|(at, query)| (query, answers.columns_of(at).to_vec()))
            .collect()
    }

    fn deal(&mut self, step: u64) -> Asked {
        let (asked, visible) = self.batches.at(step);
        if let Some(visible) = visible {
            self.visible = Known::new(&visible, &[]);
        }
        asked
    }
}

impl Objective for PathObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let asked = self.deal(step);
        self.negatives.draw(step);
        let Self { knowledge, seed, negatives, known, visible, lanes, .. } = self;
        let (count, task) = (asked.queries.len(), Task { asked: &asked, negatives, known });
        let size = bundle(knowledge.entities()).min(count.div_ceil(LANES));
        lanes.run(count.div_ceil(size), grads, |walker, buffers, part, grads| {
            let own = part * size..count.min((part + 1) * size);
            let mode = Mode::Train { seed: *seed, step };
            let pass = Pass { params, blocks: &[], nodes: &[], buffers, mode }.repeated(part);
            let mut scores =
                walker.walk(pass, (visible, &asked.queries[own.clone()]), |query, entity| {
                    task.negatives.place(entity).is_some()
                        || asked.answers.columns_of(own.start + query).contains(&entity)
                });
            let loss = task.replace_with_gradients(scores.values_mut(), &walker.reach, own);
            walker.network.backward(pass, &walker.reach, scores.view(), grads);
            loss
        })
    }

    fn steps_per_epoch(&self) -> u64 {
        self.batches.steps_per_epoch()
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let monitor = self.monitor.as_ref()?;
        Some(monitor.judge(&Reasoner::new(self.recipe, params.flat(), self.knowledge)?))
    }
}

#[derive(Clone, Copy)]
struct Task<'a> {
    asked: &'a Asked,
    negatives: &'a Negatives,
    known: &'a Known,
}

impl Task<'_> {
    /// Returns the loss of the `own` queries.
    fn replace_with_gradients(self, scores: &mut [f32], reach: &Reach, own: Range<usize>) -> f32 {
        let (weight, near) = (
            (self.asked.answers.entry_count() as f32).recip(),
            reach.sizes()[reach.sizes().len() - 2],
        );
        let mut rivals: Vec<(Vec<usize>, Vec<f32>)> = vec![Default::default(); own.len()];
        let mut gradients = vec![0.0; scores.len()];
        let known: Vec<&[u32]> =
            self.asked.queries[own.clone()].iter().map(|&it| self.known.answers(it)).collect();
        for row in 0..scores.len() {
            let (query, entity) = reach.pair(row);
            if known[query].binary_search(&entity).is_err() {
                let place = self.negatives.place(entity).filter(|_| row >= near);
                rivals[query].0.push(row);
                rivals[query].1.push(place.map_or(0.0, |place| self.negatives.offsets[place]));
            }
        }
        let mut loss = 0.0;
        for (query, (rows, mut offsets)) in rivals.into_iter().enumerate() {
            // All the entities that were not reached are one more rival, of score 0.
            let reached: f32 =
                offsets.iter().map(|&it| if it == 0.0 { 1.0 } else { it.exp() }).sum();
            let unreached = (self.asked.answers.width() - known[query].len()) as f32 - reached;
            offsets.push(if unreached > 0.0 { unreached.ln() } else { f32::MIN });
            let mut others: Vec<f32> = rows.iter().map(|&row| scores[row]).chain([0.0]).collect();
            let answers = self
                .asked
                .answers
                .columns_of(own.start + query)
                .iter()
                .map(|&it| reach.row(query, it));
            let mut right: Vec<f32> =
                answers.clone().map(|row| row.map_or(0.0, |row| scores[row])).collect();
            loss += weight * softmax((&mut others, &offsets), &mut right, weight);
            let all = rows.into_iter().map(Some).zip(others).chain(answers.zip(right));
            all.for_each(|(row, gradient)| {
                row.into_iter().for_each(|row| gradients[row] = gradient)
            });
        }
        scores.copy_from_slice(&gradients);
        loss
    }
}
