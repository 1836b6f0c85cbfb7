//! How much each node moves another's output.

use gnn_layers::{Batch, Epilogue, Grads, Held, Layer, Mode, Params, Pass, kernels::Buffers};
use graph_core::{Dataset, Field};
use ndarray::Array2;

use crate::{FitError, Model, Norm, Recipe, Trial, architecture::Blueprint};

/// A trained stack that can be asked what shaped a node.
///
/// It embeds each node's features before the first hop. The gradient in that embedding has the same
/// small width whether the features are dense, sparse or absent.
pub struct Probe<'a> {
    model: Model<'a>,
    params: Params,
}

/// One node's hold on another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Influence {
    /// The node.
    pub node: u32,
    /// The length of the gradient, in this node's embedding, of the other's largest logit less the
    /// mean of its logits. The influences on one node sum to 1, unless all are 0.
    pub share: f64,
}

impl<'a> Probe<'a> {
    /// Trains `recipe`, which must be of a [stack](crate::Method::is_stack), with an embedding.
    pub fn fit(dataset: &'a Dataset, recipe: &Recipe, trial: &Trial) -> Result<Self, FitError> {
        // Batch statistics would tie every node to every other.
        let norm = recipe.norm.filter(|&norm| norm != Norm::Batch);
        let model = Model::new(dataset, &Recipe { embed: true, norm, ..recipe.clone() })?
            .for_split(&trial.split);
        let params = model.fit(&trial.split, trial.seed)?.params.expect("a trained method");
        Ok(Self { model, params })
    }

    /// The nodes that `target` can see, by their distance from it: first itself, then each hop.
    pub fn influences_on(&self, target: u32) -> Vec<Vec<Influence>> {
        let Self { model, params } = self;
        // Only a training pass can be followed backwards, so it is rid of its noise.
        let quiet = Recipe { dropout: 0.0, attention_dropout: 0.0, ..model.recipe().clone() };
        let [mut embedding, mut rest] = Blueprint { recipe: &quiet, ..model.blueprint() }.in_two();
        let batch =
            Batch::new(Field::around(model.adjacency(), &[target], rest.hops()), model.features());
        let (field, buffers, mode) =
            (batch.field(), Buffers::default(), Mode::Train { seed: 0, step: 0 });
        let pass =
            Pass { params, blocks: field.blocks(), nodes: field.nodes(), buffers: &buffers, mode };

        let h = embedding.forward(pass.over(0..0), batch.input(), Epilogue::NONE);
        let logits = rest.forward(pass, h.view().into(), Epilogue::NONE);
        let (logits, largest) =
            (logits.values(), logits.values().iter().copied().fold(f32::MIN, f32::max));
        let mut d_logits = Array2::from_elem((1, logits.len()), -(logits.len() as f32).recip());
        d_logits[[0, logits.iter().position(|&logit| logit == largest).unwrap_or(0)]] += 1.0;
        let mut unused = params.zeros_like();
        let mut d = Grads::new(&mut unused, &buffers, Some(h.view().dim()));
        rest.backward(pass, h.view().into(), Held::Borrowed(d_logits.view()), &mut d);

        let d_h = d.into_input();
        let length =
            |row: &[f32]| row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        let lengths: Vec<f64> = d_h.values().chunks_exact(h.ncols()).map(length).collect();
        let total = lengths.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let influence =
            |row: usize| Influence { node: field.nodes()[row], share: lengths[row] / total };
        let ends: Vec<usize> = [0].into_iter().chain(field.sizes().iter().rev().copied()).collect();
        ends.windows(2).map(|hop| (hop[0]..hop[1]).map(influence).collect()).collect()
    }
}
