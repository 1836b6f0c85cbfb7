//! The loss of node classification, on the part of the graph that it can see.

use gnn_kernels::View;
use gnn_layers::{Batch, Consistency, CrossEntropy, Mode, Network, Params};
use graph_core::{Field, Labels, Split};

use crate::{Answers, Metric, Model, Objective, Validation};

/// Below this many bytes, a validation pass is too small to share out well and runs beside the
/// next step instead. Above it, that would only take more memory.
const SIDE_BY_SIDE: usize = 256 << 20;

/// Cross-entropy on a split's training nodes, judged on its validation nodes.
pub struct NodeObjective<'a> {
    training: Training<'a>,
    held_out: Option<HeldOut<'a>>,
    /// Of the weights, for validating side by side. Another core's cache is far quicker to copy in
    /// order than to read at random.
    copy: Option<Params>,
}

struct Training<'a> {
    /// One for each noisy pass of a step, since each keeps what its backward pass needs.
    networks: Vec<Network>,
    batch: Batch<'a>,
    loss: CrossEntropy,
    consistency: Option<Consistency>,
    warm_up: usize,
    seed: u64,
}

struct HeldOut<'a> {
    network: Network,
    batch: Batch<'a>,
    loss: CrossEntropy,
    nodes: Vec<u32>,
    labels: &'a Labels,
    monitor: Metric,
}

impl<'a> NodeObjective<'a> {
    /// The objective of `model`, whose dropout is drawn from `seed`.
    pub fn new(model: &'a Model<'_>, split: &Split, seed: u64) -> Self {
        let (recipe, labels, (first, layout)) = (model.recipe(), model.labels(), model.network());
        let (hops, buffers) = (first.hops(), first.buffers().clone());
        let batch_and_loss = |nodes: &[u32], all_rows: bool| {
            let (field, rows) = match all_rows || recipe.whole_graph {
                true => (Field::whole(model.adjacency(), hops), nodes.to_vec()),
                false => (
                    Field::around(model.adjacency(), nodes, hops),
                    (0..nodes.len() as u32).collect(),
                ),
            };
            let loss = CrossEntropy::new(labels, nodes, rows);
            (
                Batch::new(field, model.features()),
                if recipe.class_weights { loss.balanced() } else { loss },
            )
        };
        let side_by_side =
            model.memory_estimate() < SIDE_BY_SIDE && rayon::current_num_threads() > 1;

        let consistency = (recipe.consistency > 0.0).then_some(Consistency {
            weight: recipe.consistency,
            temperature: recipe.temperature,
            balance: recipe.balance,
            multi_label: labels.is_multi_label(),
        });
        let (batch, loss) =
            batch_and_loss(&split.train, layout.has_statistics() || consistency.is_some());
        let others = (1..recipe.samples).map(|_| model.network().0.sharing(&buffers));
        let training = Training {
            networks: [first].into_iter().chain(others).collect(),
            batch,
            loss,
            consistency,
            warm_up: recipe.warm_up,
            seed,
        };

        let held_out = (!split.valid.is_empty()).then(|| {
            let ((batch, loss), network) = (batch_and_loss(&split.valid, false), model.network().0);
            let network = if side_by_side { network } else { network.sharing(&buffers) };
            HeldOut {
                network,
                batch,
                loss,
                nodes: split.valid.clone(),
                labels,
                monitor: recipe.monitor,
            }
        });
        Self { training, held_out, copy: side_by_side.then(|| Params::zeros(layout)) }
    }
}

impl Objective for NodeObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        self.training.gradient(params, step, grads)
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        self.held_out.as_mut().map(|held_out| held_out.validate(params))
    }

    fn validate_and_gradient(
        &mut self,
        params: &Params,
        step: u64,
        grads: &mut Params,
    ) -> (Option<Validation>, f32) {
        let Some((held_out, copy)) = self.held_out.as_mut().zip(self.copy.as_mut()) else {
            return (self.validate(params), self.gradient(params, step, grads));
        };
        let (loss, validation) = gnn_kernels::join(
            || self.training.gradient(params, step, grads),
            || {
                copy.flat_mut().copy_from_slice(params.flat());
                held_out.validate(copy)
            },
        );
        (Some(validation), loss)
    }
}

impl Training<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let Self { networks, batch, loss, consistency, warm_up, seed } = self;
        let (buffers, samples) = (networks[0].buffers().clone(), networks.len() as u64);
        let passes = (step * samples..).zip(networks.iter_mut());
        let mut logits: Vec<_> = passes
            .map(|(step, net)| net.forward(params, batch, Mode::Train { seed: *seed, step }))
            .collect();
        let evaluations: Vec<_> = logits.iter().map(|z| loss.forward(&buffers, z.view())).collect();

        let mut total = 0.0;
        if let Some(full) = consistency {
            let weight = full.weight * (step as f32 / *warm_up as f32).min(1.0);
            total += Consistency { weight, ..*full }.replace_with_gradient(&buffers, &mut logits);
        }
        let share = (samples as f32).recip();
        for ((network, mut d_logits), evaluation) in
            networks.iter_mut().zip(logits).zip(evaluations)
        {
            total += evaluation.loss / samples as f32;
            match consistency {
                Some(_) => loss.backward(d_logits.view_mut(), &evaluation, share),
                None => d_logits = loss.gradient(&buffers, d_logits.nrows(), evaluation, share),
            }
            network.backward(params, batch, d_logits, grads);
        }
        total
    }
}

impl HeldOut<'_> {
    fn validate(&mut self, params: &Params) -> Validation {
        let logits = self.network.forward(params, &self.batch, Mode::Infer);
        let evaluation = self.loss.forward(self.network.buffers(), logits.view());
        judged(
            self.monitor,
            (self.labels, &self.nodes),
            evaluation.probabilities.view(),
            evaluation.loss,
        )
    }
}

/// Of the probabilities `p` of some nodes.
pub(crate) fn judged(
    monitor: Metric,
    (labels, nodes): (&Labels, &[u32]),
    p: View,
    loss: f32,
) -> Validation {
    let score = match monitor {
        Metric::Loss => -f64::from(loss),
        metric => Answers::new(labels, nodes, p).score(metric),
    };
    // A score that these nodes leave undefined is a tie, which the loss then breaks.
    Validation { score: if score.is_nan() { 0.0 } else { score }, loss }
}
