//! The loss of one batch of labelled nodes, on neighbours that are drawn for it.

use gnn_kernels::Buffers;
use gnn_layers::{Batch, CrossEntropy, Mode, Network, Params};
use graph_core::{Field, Split, fixed_sample, mix};
use ndarray::Array2;
use rand::seq::SliceRandom;

use super::Sampled;
use crate::{Objective, Validation, objective::judged, random::Stream, settings::draws};

/// The most validation nodes that are scored after each epoch.
const MONITORED: usize = 5_000;

/// Cross-entropy on batches of a split's training nodes, judged on a fixed sample around its
/// validation nodes.
///
/// A batch is cut into pieces: some for each process, and more where memory is short. What is drawn
/// for a node does not depend on the others, so the pieces' gradients add up to that of the whole.
pub struct SampledObjective<'a> {
    network: Network,
    sampler: Sampler<'a>,
    training: Nodes,
    held_out: Option<Nodes>,
    /// The positions of the training nodes in the order of one epoch, and its number.
    order: (Vec<u32>, Option<u64>),
    /// The first piece of a step, drawn while the step before it was computed.
    ahead: Option<(u64, Piece<'a>)>,
}

/// Ascending nodes, and their loss.
struct Nodes(Vec<u32>, CrossEntropy);

struct Sampler<'a> {
    model: Sampled<'a>,
    seed: u64,
    hops: usize,
    /// For each process.
    pieces: usize,
    buffers: Buffers,
}

struct Piece<'a> {
    batch: Batch<'a>,
    loss: CrossEntropy,
}

impl<'a> SampledObjective<'a> {
    pub(super) fn new(model: Sampled<'a>, split: &Split, seed: u64) -> Self {
        let network = model.plan.network().0;
        let valid = fixed_sample(split.valid.iter().copied(), MONITORED);
        let with_loss = |mut nodes: Vec<u32>| {
            nodes.sort_unstable();
            let loss = CrossEntropy::new(model.labels, &nodes, (0..nodes.len() as u32).collect());
            Nodes(nodes, if model.plan.recipe.class_weights { loss.balanced() } else { loss })
        };
        Self {
            sampler: Sampler {
                model,
                seed,
                hops: network.hops(),
                pieces: model.pieces(),
                buffers: Buffers::default(),
            },
            network,
            training: with_loss(split.train.clone()),
            held_out: (!valid.is_empty()).then(|| with_loss(valid)),
            order: (Vec::new(), None),
            ahead: None,
        }
    }

    /// The positions of the nodes of `step`, in ascending order. An epoch's batches are of one size.
    fn batch(&mut self, step: u64) -> Vec<u32> {
        let (steps, count) = (self.steps_per_epoch(), self.training.0.len() as u64);
        let (epoch, within) = ((step - 1) / steps, (step - 1) % steps);
        if self.order.1.replace(epoch) != Some(epoch) {
            self.order.0 = (0..count as u32).collect();
            self.order.0.shuffle(&mut Stream::Batches.of(mix(self.sampler.seed) ^ epoch));
        }
        let mut batch = self.order.0
            [(count * within / steps) as usize..(count * (within + 1) / steps) as usize]
            .to_vec();
        batch.sort_unstable();
        batch
    }
}

impl<'a> Sampler<'a> {
    /// The positions in `batch` of this process's piece `number`.
    fn share<'b>(&self, batch: &'b [u32], number: usize) -> &'b [u32] {
        let group = self.model.shards.group();
        let start = |piece: usize| {
            batch.len() * (group.rank() * self.pieces + piece) / (group.size() * self.pieces)
        };
        &batch[start(number)..start(number + 1)]
    }

    /// Its loss is times `scale`.
    fn piece(
        &self,
        Nodes(nodes, loss): &Nodes,
        positions: &[u32],
        step: u64,
        scale: f32,
    ) -> Piece<'a> {
        let Sampled { plan, shards, .. } = self.model;
        let targets = Vec::from_iter(positions.iter().map(|&at| nodes[at as usize]));
        let draws = draws(
            plan.recipe.fanout.as_deref(),
            self.hops,
            self.model.weighing(),
            (self.seed, step),
        );
        Piece {
            batch: Batch::fetched(Field::sampled(shards, &targets, &draws), shards, &self.buffers),
            loss: loss.part(positions, scale),
        }
    }
}

impl Objective for SampledObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let batches = [self.batch(step), self.batch(step + 1)];
        let Self { network, sampler, training, ahead, .. } = self;
        // The piece after the last is the next step's first.
        let draw = |number: usize| {
            let (later, number) = (number / sampler.pieces, number % sampler.pieces);
            let (batch, all) = (&batches[later], training.0.len() as f32);
            sampler.piece(
                training,
                sampler.share(batch, number),
                step + later as u64,
                all / batch.len() as f32,
            )
        };
        let mut piece = ahead
            .take()
            .filter(|(its, _)| *its == step)
            .map_or_else(|| draw(0), |(_, piece)| piece);
        let (mut total, mode) = ([0.0], Mode::Train { seed: sampler.seed, step });
        for number in 0..sampler.pieces {
            let learn = || {
                let Piece { batch, loss } = piece;
                if !batch.field().nodes().is_empty() {
                    let logits = network.forward(params, &batch, mode);
                    let evaluation = loss.forward(network.buffers(), logits.view());
                    total[0] += evaluation.loss;
                    network.backward(
                        params,
                        &batch,
                        loss.gradient(network.buffers(), logits.nrows(), evaluation, 1.0),
                        grads,
                    );
                }
            };
            piece = rayon::join(learn, || draw(number + 1)).1;
        }
        *ahead = Some((step + 1, piece));
        let group = sampler.model.shards.group();
        [grads.flat_mut(), &mut total].into_iter().for_each(|values| group.sum(values));
        total[0]
    }

    fn steps_per_epoch(&self) -> u64 {
        self.training.0.len().div_ceil(self.sampler.model.plan.recipe.batch()).max(1) as u64
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let (network, sampler, held_out) =
            (&mut self.network, &self.sampler, self.held_out.as_ref()?);
        let (Sampled { plan, shards, labels, .. }, nodes) = (sampler.model, &held_out.0);
        let (mut p, mut total) = (Array2::zeros((nodes.len(), plan.classes)), [0.0]);
        for batch in Vec::from_iter(0..nodes.len() as u32).chunks(plan.recipe.batch()) {
            for positions in (0..sampler.pieces).map(|number| sampler.share(batch, number)) {
                let Piece { batch, loss } = sampler.piece(held_out, positions, 0, 1.0);
                if let Some(&first) = positions.first() {
                    let logits = network.forward(params, &batch, Mode::Infer);
                    let evaluation = loss.forward(network.buffers(), logits.view());
                    total[0] += evaluation.loss;
                    p.slice_mut(ndarray::s![first as usize..first as usize + positions.len(), ..])
                        .assign(&evaluation.probabilities.view());
                }
            }
        }
        [p.as_slice_mut().expect("row-major"), &mut total]
            .into_iter()
            .for_each(|values| shards.group().sum(values));
        Some(judged(plan.recipe.monitor, (labels, nodes), p.view(), total[0]))
    }
}
