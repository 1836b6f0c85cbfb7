//! Every setting of a model and its training.

use std::{fmt, str::FromStr};

use gnn_layers::{Activation, Aggregator, Join, Rule};
use graph_core::{Dataset, Scaling};
use serde::{Deserialize, Serialize};

use crate::{
    Keep, Method, Metric, Schedule,
    settings::{self, model_and_settings, require},
};

/// A [`Method`] and all its settings. A method ignores those that it has no use for.
///
/// Start from [`Recipe::of`] or from TOML, where `model` picks the defaults that the other keys
/// override. `docs/models.md` lists the defaults.
///
/// ```
/// let recipe: semi_sup::Recipe = "model = 'gcn'\nhidden = 64".parse()?;
/// assert_eq!((recipe.hidden, recipe.layers), (64, 2));
/// # Ok::<(), semi_sup::RecipeError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The method.
    pub model: Method,
    /// Whether the features are used. Without them, a model learns a row for each node.
    pub features: bool,
    /// How features are scaled; by default, as suits them.
    pub scaling: Option<Scaling>,

    /// The number of layers.
    pub layers: usize,
    /// The width of a hidden layer, or of each of its heads.
    pub hidden: usize,
    /// What follows each hidden layer.
    pub activation: Activation,
    /// Whether layers add a bias.
    pub bias: bool,
    /// How weights start.
    pub init: Start,
    /// Whether a linear layer and the activation come before the first layer.
    pub embed: bool,
    /// Whether all layers are hidden ones, followed by a linear layer to the classes, as HGCN's
    /// always are.
    pub readout: bool,
    /// Adds each hidden layer's input to its output.
    pub residual: Option<Skip>,
    /// Lets the readout, which it implies, see every layer.
    pub jumping: Option<Join>,
    /// Comes between each hidden layer and its activation.
    pub norm: Option<Norm>,

    /// GAT: the heads of a hidden layer, which are concatenated.
    pub heads: usize,
    /// GAT: the heads of the output layer, which are averaged.
    pub output_heads: usize,
    /// GraphSAGE: how neighbours are summed up.
    pub aggregator: Aggregator,
    /// R-GCN: the number of basis matrices that all relations mix.
    pub bases: Option<usize>,
    /// R-GCN: the number of diagonal blocks, in each layer whose widths it divides.
    pub blocks: Option<usize>,
    /// GCNII: `λ`, which sets how far each layer may stray from the identity.
    pub lambda: f32,
    /// GRAND: the noisy passes in each step, which are pulled towards agreement.
    pub samples: usize,
    /// GRAND: the weight of that pull; 0 turns it off. Any other trained model may use it too.
    pub consistency: f32,
    /// GRAND: the epochs over which that pull grows from 0, so that it cannot settle all nodes in
    /// one class before the labels have been learned.
    pub warm_up: usize,
    /// GRAND: whether that pull is kept from favouring the classes that are predicted most.
    pub balance: bool,
    /// GRAND: below 1, sharpens the prediction that they are pulled towards.
    pub temperature: f32,

    /// The dropout rate after each hidden layer.
    pub dropout: f32,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The share of edges that each training step leaves out.
    pub edge_dropout: f32,
    /// GAT: the dropout rate of attention coefficients.
    pub attention_dropout: f32,
    /// GRAND: the share of nodes whose features each pass leaves out.
    pub node_dropout: f32,

    /// The steps of propagation that have no weights.
    pub hops: usize,
    /// The share of its starting value that a node gets back at each step.
    pub restart: f32,
    /// Label propagation only: hold the given labels fixed, which gives the harmonic form.
    pub clamp: bool,
    /// A trained model without features: whether a node that training never saw takes the answer of
    /// the nearest that it did, or `unknown`, in place of the output of its untrained row.
    pub fill: bool,
    /// Whether the model's errors and then the labels are spread over the graph afterwards.
    pub correct_and_smooth: bool,
    /// The `α` of those two stages; by default, chosen on the validation nodes.
    pub smoothing: Option<[f32; 2]>,

    /// The optimiser.
    pub optimizer: Rule,
    /// Its learning rate.
    pub lr: f32,
    /// `weight_decay · θ` is added to the gradient.
    pub weight_decay: f32,
    /// In place of `weight_decay` after the first layer; for GCNII, in its convolutions.
    pub inner_weight_decay: Option<f32>,
    /// Whether all classes count alike in the loss, however rare.
    pub class_weights: bool,
    /// The most epochs.
    pub epochs: usize,
    /// Stop after this many epochs without a better validation score; 0 never stops.
    pub patience: usize,
    /// The validation score that picks the best epoch.
    pub monitor: Metric,
    /// Whether the best epoch's weights are kept, or the last one's.
    pub keep_best: bool,
    /// Whether a mean of the later epochs' weights is kept instead.
    pub average: bool,
    /// Stop after this many seconds of training.
    pub time_budget: Option<f64>,
    /// Compute every node, even those that the loss cannot see: the same result, more slowly.
    pub whole_graph: bool,
    /// Sampled training: the neighbours that each layer draws, input layer first; 0 for all. One
    /// number serves every layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fanout: Option<Vec<usize>>,
    /// Sampled training: the labelled nodes in a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_size: Option<usize>,
}

/// The distribution that weights start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// Uniform within `±√(6 / (fan-in + fan-out))`.
    Glorot,
    /// Normal with variance `2 / fan-in`.
    He,
}

/// How a residual connection carries a layer's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Skip {
    /// Past the activation and dropout, from the second layer on (Kipf & Welling 2017, eq. 14).
    Identity,
    /// Through a linear map of its own, to join before the norm and activation (Luo et al. 2024).
    Linear,
}

/// What is given mean 0 and variance 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Norm {
    /// Each row.
    Layer,
    /// Each column.
    Batch,
}

/// Why settings do not make a recipe.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum RecipeError {
    #[error("{0}")]
    Unreadable(String),
    #[error("the recipe names no model; add a line such as model = \"gcn\"")]
    NoModel,
    #[error("there is no model called {name:?}; choose from auto, {known}")]
    UnknownModel { name: String, known: String },
    #[error("{setting} is {value}; it must be {range}")]
    OutOfRange { setting: &'static str, value: String, range: String },
}

impl Recipe {
    /// This recipe with some settings replaced, by the names that they have in TOML.
    pub fn with(&self, settings: toml::Table) -> Result<Self, RecipeError> {
        let recipe = settings::replaced(self, settings::with_layers_of_fanout(settings))?;
        recipe.check()?;
        Ok(recipe)
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), RecipeError> {
        let counts = [
            ("layers", self.layers, 1, 256),
            ("hidden", self.hidden, 1, 65_536),
            ("heads", self.heads, 1, 1_024),
            ("output_heads", self.output_heads, 1, 1_024),
            ("bases", self.bases.unwrap_or(1), 1, 10_000),
            ("samples", self.samples, 1, 100),
            ("hops", self.hops, 1, if self.model.is_trained() { 1_000 } else { 1_000_000 }),
            ("epochs", self.epochs, 1, 100_000_000),
            ("batch_size", self.batch_size.unwrap_or(1), 1, 1_000_000_000),
        ];
        settings::require_counts(&counts)?;
        settings::require_fanout(
            self.fanout.as_deref().filter(|_| self.model.is_stack()),
            self.layers,
        )?;
        let shares = [
            ("dropout", self.dropout),
            ("input_dropout", self.input_dropout),
            ("edge_dropout", self.edge_dropout),
            ("attention_dropout", self.attention_dropout),
            ("node_dropout", self.node_dropout),
            ("restart", self.restart),
            ("smoothing", self.smoothing.unwrap_or_default()[0]),
            ("smoothing", self.smoothing.unwrap_or_default()[1]),
        ];
        settings::require_shares(&shares)?;
        let strengths = [
            ("weight_decay", self.weight_decay),
            ("lambda", self.lambda),
            ("consistency", self.consistency),
            ("inner_weight_decay", self.inner_weight_decay.unwrap_or(0.0)),
        ];
        settings::require_strengths(&strengths)?;
        let positive = [
            ("lr", self.lr),
            ("temperature", self.temperature),
            ("time_budget", self.time_budget.unwrap_or(1.0) as f32),
        ];
        settings::require_positive(&positive)?;
        if let Some(blocks) = self.blocks {
            let divides = blocks > 0 && self.hidden.is_multiple_of(blocks);
            require("blocks", blocks, divides, format!("a divisor of hidden, {}", self.hidden))?;
            require("blocks", blocks, self.bases.is_none(), "left out where there are bases")?;
        }
        Ok(())
    }

    /// Whether it can be trained in batches: a stack or a perceptron whose loss is of the labels alone.
    pub fn can_sample(&self) -> bool {
        (self.model.is_stack() || self.model == Method::Mlp)
            && self.consistency == 0.0
            && self.samples == 1
    }

    /// Whether it is.
    pub fn is_sampled(&self) -> bool {
        self.can_sample()
            && (self.batch_size.is_some() || self.fanout.is_some() && self.model.is_stack())
    }

    /// Whether it reads the features of `dataset`.
    pub fn reads_features(&self, dataset: &Dataset) -> bool {
        self.model.is_trained() && self.features && !dataset.features.is_absent()
    }

    /// Whether it learns a row for each node of `dataset`, and so knows nothing of any other.
    pub fn learns_nodes(&self, dataset: &Dataset) -> bool {
        self.model.is_trained() && !self.reads_features(dataset)
    }

    /// When training stops, and which weights it keeps.
    pub fn schedule(&self) -> Schedule {
        let Self { epochs, patience, keep_best, time_budget, .. } = *self;
        let keep = match (self.average, keep_best) {
            (true, _) => Keep::Average,
            (_, true) => Keep::Best,
            _ => Keep::Last,
        };
        Schedule { epochs, patience, anneal: false, keep, seconds: time_budget }
    }
}

impl FromStr for Recipe {
    type Err = RecipeError;

    fn from_str(text: &str) -> Result<Self, RecipeError> {
        let (model, settings) = model_and_settings(text)?;
        Self::of(model.parse()?).with(settings)
    }
}

impl fmt::Display for Recipe {
    /// Every setting, as TOML.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&toml::to_string(self).map_err(|_| fmt::Error)?)
    }
}
