//! The loss of node classification, on the part of the graph that it can see.

use gnn_layers::{Batch, CrossEntropy, Mode, Network, Params};
use graph_core::{Field, Labels, Split};

use crate::{Answers, Metric, Model, Objective, Validation};

/// Cross-entropy on a split's training nodes, judged on its validation nodes.
pub struct NodeObjective<'a> {
    network: Network,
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
        let (recipe, (network, layout)) = (model.recipe(), model.network());
        let hops = network.hops();
        let train =
            Part::new(model, &split.train, hops, recipe.whole_graph || layout.has_statistics());
        let valid = (!split.valid.is_empty())
            .then(|| Part::new(model, &split.valid, hops, recipe.whole_graph));
        Self {
            network,
            labels: &model.dataset().labels,
            monitor: recipe.monitor,
            seed,
            train,
            valid,
        }
    }
}

impl Objective for NodeObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let Part { batch, loss, .. } = &self.train;
        let logits = self.network.forward(params, batch, Mode::Train { seed: self.seed, step });
        let evaluation = loss.forward(self.network.buffers(), logits.view());
        let mut d_logits = logits;
        d_logits.values_mut().fill(0.0);
        loss.backward(d_logits.view_mut(), &evaluation, 1.0);
        self.network.backward(params, batch, d_logits, grads);
        evaluation.loss
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let Part { nodes, batch, loss } = self.valid.as_ref()?;
        let logits = self.network.forward(params, batch, Mode::Infer);
        let evaluation = loss.forward(self.network.buffers(), logits.view());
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
