//! Advice on the labels: which to look at again, and which to get next.

use std::collections::BinaryHeap;

use graph_core::{Dataset, Labels};

use super::{Classifier, Member};
use crate::{Answers, FitError, Model, Prediction, folds, picked, side_by_side, unobserved};

/// A given label is doubtful if a model that never saw it gives it less than this.
const UNLIKELY: f32 = 0.1;

/// A given label that the rest of the data speaks against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Doubt {
    /// The node.
    pub node: u32,
    /// Its label, and the probability of that.
    pub given: (u32, f32),
    /// The likeliest class, and its probability.
    pub suggested: (u32, f32),
}

impl Doubt {
    /// Those among `answers` that were not fitted to their labels, the gravest first.
    pub fn among(answers: Answers) -> Vec<Self> {
        let doubts =
            answers.nodes().iter().zip(answers.rows()).filter_map(|(&node, (truth, p))| {
                let with_probability = |class: u32| (class, p[class as usize]);
                let given = truth
                    .iter()
                    .copied()
                    .map(with_probability)
                    .min_by(|a, b| a.1.total_cmp(&b.1))?;
                let suggested = with_probability(picked(p, false).next()?);
                (given.1 < UNLIKELY && suggested.1 > 0.5).then_some(Self { node, given, suggested })
            });
        let mut doubts: Vec<Self> = doubts.collect();
        doubts.sort_by(|a, b| a.given.1.total_cmp(&b.given.1));
        doubts
    }
}

impl Classifier {
    /// Checks every given label, by fitting the members again with a fifth of them left out in turn.
    pub fn doubts(&self, seed: u64) -> Result<Vec<Doubt>, FitError> {
        let (dataset, mut nodes, mut rows) = (&self.dataset, Vec::new(), Vec::new());
        let folds = folds::cross_validation(&dataset.labels, seed);
        let bytes = Model::new(dataset, &self.members[0].recipe)?.memory_estimate();
        let predictions = side_by_side(folds.len(), bytes, |fold| {
            let split = folds::only_training(&folds[fold].train);
            self.answer_with(dataset, &split.train, |Member { recipe, seed, .. }| {
                let model = Model::new(dataset, recipe)?;
                Ok(match recipe.model.is_trained() {
                    true => {
                        model
                            .fit_from(model.starting_params(*seed), &split, *seed, &mut unobserved)?
                            .prediction
                    }
                    false => model.answer(None, &split).0,
                })
            })
        });
        for (fold, prediction) in folds.iter().zip(predictions) {
            rows.extend(prediction?.rows_of(&fold.valid));
            nodes.extend(&fold.valid);
        }
        let shape = (nodes.len(), dataset.labels.classes().len());
        let rows = gnn_kernels::View::from_shape(shape, &rows).expect("a row for each node");
        Ok(Doubt::among(Answers::new(&dataset.labels, &nodes, rows)))
    }
}

/// Up to `count` unlabelled nodes, each with the doubt that its label stands to remove.
///
/// That is its own chance of being wrong plus its neighbours', weighted as in `Â`, times its own.
/// A node that is picked settles half of the doubt around it, which spreads the picks out.
pub fn worth_labelling(
    dataset: &Dataset,
    prediction: &Prediction,
    count: usize,
) -> Vec<(u32, f32)> {
    let (graph, nodes) = (dataset.graph.to_undirected(), 0..dataset.names.len() as u32);
    let mut doubt: Vec<f32> =
        nodes.clone().map(|node| doubt_of(node, &dataset.labels, prediction)).collect();
    let size = |node: u32| (1.0 + graph.neighbors(node).len() as f32).sqrt();
    let worth = |node: u32, doubt: &[f32]| {
        let around = graph.neighbors(node).iter().map(|&other| doubt[other as usize] / size(other));
        doubt[node as usize] * (1.0 + around.sum::<f32>() / size(node))
    };
    // Floats that are not negative sort as their bits do.
    let entry = |node: u32, doubt: &[f32]| (worth(node, doubt).to_bits(), std::cmp::Reverse(node));
    let mut waiting: BinaryHeap<_> = nodes.map(|node| entry(node, &doubt)).collect();
    let mut picks = Vec::new();
    while let Some(stale) = waiting.pop().filter(|top| top.0 > 0 && picks.len() < count) {
        let node = stale.1.0;
        match entry(node, &doubt) {
            fresh if fresh != stale => waiting.push(fresh),
            _ => {
                picks.push((node, f32::from_bits(stale.0)));
                graph.neighbors(node).iter().for_each(|&other| doubt[other as usize] /= 2.0);
                doubt[node as usize] = 0.0;
            }
        }
    }
    picks
}

fn doubt_of(node: u32, labels: &Labels, prediction: &Prediction) -> f32 {
    let p = prediction.of(node).iter().copied();
    match labels.of(node) {
        [_, ..] => 0.0,
        _ if !prediction.is_known(node) => 1.0,
        _ if labels.is_multi_label() => p.map(|p| p.min(1.0 - p)).fold(0.0, f32::max),
        _ => (1.0 - p.fold(0.0, f32::max)).max(0.0),
    }
}
