//! The loss of node classification, on the part of the graph that it can see.

use gnn_layers::{Batch, Consistency, CrossEntropy, Mode, Network, Params};
use graph_core::{Field, Labels, Split};

use crate::{Answers, Metric, Model, Objective, Validation};

/// Cross-entropy on a split's training nodes, judged on its validation nodes.
pub struct NodeObjective<'a> {
    /// One for each noisy pass of a step, since each keeps what its backward pass needs.
    networks: Vec<Network>,
    consistency: Option<Consistency>,
    labels: &'a Labels,
    monitor: Metric,
    seed: u64,
    train: Part<'a>,
    valid: Option<Part<'a>>,
}

/// Some labelled nodes, and all that it takes to compute their loss.
struct Part<'a> {
    nodes: Vec<u32>,
    batch: Batch<'a>,
    loss: CrossEntropy,
}

impl<'a> Part<'a> {
    fn new(model: &'a Model, nodes: &[u32], hops: usize, whole: bool) -> Self {
        let (field, rows) = match whole {
            true => (Field::whole(model.adjacency(), hops), nodes.to_vec()),
            false => {
                (Field::around(model.adjacency(), nodes, hops), (0..nodes.len() as u32).collect())
            }
        };
        let loss = CrossEntropy::new(&model.dataset().labels, nodes, rows);
        let loss = if model.recipe().class_weights { loss.balanced() } else { loss };
        Self { nodes: nodes.to_vec(), batch: Batch::new(field, model.features()), loss }
    }
}

impl<'a> NodeObjective<'a> {
    /// The objective of `model`, whose dropout is drawn from `seed`.
    pub fn new(model: &'a Model, split: &Split, seed: u64) -> Self {
        let (recipe, labels, (network, layout)) =
            (model.recipe(), &model.dataset().labels, model.network());
        let consistency = (recipe.consistency > 0.0).then_some(Consistency {
            weight: recipe.consistency,
            temperature: recipe.temperature,
            multi_label: labels.is_multi_label(),
        });
        let needs_all_rows = layout.has_statistics() || consistency.is_some();
        let part =
            |nodes, whole| Part::new(model, nodes, network.hops(), whole || recipe.whole_graph);
        let train = part(&split.train, needs_all_rows);
        let valid = (!split.valid.is_empty()).then(|| part(&split.valid, false));
        let networks =
            [network].into_iter().chain((1..recipe.samples).map(|_| model.network().0)).collect();
        Self { networks, consistency, labels, monitor: recipe.monitor, seed, train, valid }
    }
}

impl Objective for NodeObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let (Part { batch, loss, .. }, seed) = (&self.train, self.seed);
        let (buffers, samples) = (self.networks[0].buffers().clone(), self.networks.len() as u64);
        let passes = (step * samples..).zip(&mut self.networks);
        let mut logits: Vec<_> = passes
            .map(|(step, net)| net.forward(params, batch, Mode::Train { seed, step }))
            .collect();
        let evaluations: Vec<_> = logits.iter().map(|z| loss.forward(&buffers, z.view())).collect();

        let mut total = 0.0;
        match self.consistency {
            Some(consistency) => total += consistency.replace_with_gradient(&buffers, &mut logits),
            None => logits.iter_mut().for_each(|z| z.values_mut().fill(0.0)),
        }
        for ((network, mut d_logits), evaluation) in
            self.networks.iter_mut().zip(logits).zip(evaluations)
        {
            loss.backward(d_logits.view_mut(), &evaluation, (samples as f32).recip());
            total += evaluation.loss / samples as f32;
            drop(evaluation);
            network.backward(params, batch, d_logits, grads);
        }
        total
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let Part { nodes, batch, loss } = self.valid.as_ref()?;
        let logits = self.networks[0].forward(params, batch, Mode::Infer);
        let evaluation = loss.forward(self.networks[0].buffers(), logits.view());
        let score = match self.monitor {
            Metric::Loss => -f64::from(evaluation.loss),
            metric => {
                Answers::new(self.labels, nodes, evaluation.probabilities.view()).score(metric)
            }
        };
        // A score that these nodes leave undefined is a tie, which the loss then breaks.
        Some(Validation { score: if score.is_nan() { 0.0 } else { score }, loss: evaluation.loss })
    }
}
