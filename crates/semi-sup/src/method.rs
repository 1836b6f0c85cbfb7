//! The methods, and the default recipe of each.

use std::{fmt, str::FromStr};

use gnn_layers::{Activation, Aggregator, Rule};
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{Metric, Recipe, RecipeError, Start};

/// A way to label nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The commonest training class, for every node.
    Majority,
    /// A multi-layer perceptron on the features alone.
    Mlp,
    /// Label propagation on the graph alone.
    Propagation,
    /// Graph convolution (Kipf & Welling 2017).
    Gcn,
    /// Graph attention (Veličković et al. 2018).
    Gat,
    /// Dynamic graph attention (Brody et al. 2022).
    Gatv2,
    /// GraphSAGE (Hamilton et al. 2017).
    Sage,
    /// Relational graph convolution (Schlichtkrull et al. 2018).
    Rgcn,
    /// Hyperbolic graph convolution (Chami et al. 2019).
    Hgcn,
    /// A linear classifier on propagated features (Wu et al. 2019).
    Sgc,
    /// A perceptron, then personalised PageRank (Gasteiger et al. 2019).
    Appnp,
    /// Deep convolution with an initial residual (Chen et al. 2020).
    Gcnii,
    /// Random propagation with a consistency loss (Feng et al. 2020).
    Grand,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 13] = {
        use Method::*;
        [Majority, Mlp, Propagation, Gcn, Gat, Gatv2, Sage, Rgcn, Hgcn, Sgc, Appnp, Gcnii, Grand]
    };

    /// Whether it has weights to train.
    pub fn is_trained(self) -> bool {
        !matches!(self, Self::Majority | Self::Propagation)
    }

    /// Whether each of its layers is one hop of the same kind, so that it can have any depth.
    pub fn is_stack(self) -> bool {
        matches!(self, Self::Gcn | Self::Gat | Self::Gatv2 | Self::Sage | Self::Rgcn | Self::Hgcn)
    }

    fn names() -> String {
        Self::ALL.map(|method| method.to_string()).join(", ")
    }
}

impl Recipe {
    /// The default recipe of a method: its recipe for Cora, or for R-GCN that for AIFB.
    pub fn of(model: Method) -> Self {
        let common = Self {
            model,
            features: true,
            scaling: None,
            layers: 2,
            hidden: 16,
            activation: Activation::Relu,
            bias: true,
            init: Start::Glorot,
            embed: false,
            readout: false,
            residual: None,
            jumping: None,
            norm: None,
            heads: 1,
            output_heads: 1,
            aggregator: Aggregator::Mean,
            bases: None,
            blocks: None,
            lambda: 0.5,
            samples: 1,
            consistency: 0.0,
            warm_up: 0,
            balance: false,
            temperature: 0.5,
            dropout: 0.5,
            input_dropout: 0.5,
            edge_dropout: 0.0,
            attention_dropout: 0.0,
            node_dropout: 0.0,
            hops: 10,
            restart: 0.1,
            clamp: false,
            fill: true,
            correct_and_smooth: false,
            smoothing: None,
            optimizer: Rule::Adam,
            lr: 0.01,
            weight_decay: 5e-4,
            inner_weight_decay: None,
            class_weights: false,
            epochs: 200,
            patience: 100,
            monitor: Metric::Accuracy,
            keep_best: true,
            average: false,
            time_budget: None,
            whole_graph: false,
            fanout: None,
            batch_size: None,
        };
        let attention = |dropout| Self {
            hidden: 8,
            heads: 8,
            activation: Activation::Elu,
            dropout,
            input_dropout: dropout,
            attention_dropout: dropout,
            lr: 0.005,
            epochs: 1_000,
            monitor: Metric::Loss,
            ..common.clone()
        };
        let undropped = Self { dropout: 0.0, input_dropout: 0.0, ..common.clone() };
        match model {
            Method::Majority | Method::Sage => common,
            Method::Mlp | Method::Appnp => Self { hidden: 64, ..common },
            Method::Propagation => Self { hops: 50, ..common },
            Method::Gcn => Self { inner_weight_decay: Some(0.0), ..common },
            Method::Gat | Method::Gatv2 => attention(0.6),
            Method::Rgcn => Self { weight_decay: 0.0, epochs: 50, ..undropped },
            Method::Hgcn => Self {
                hidden: 64,
                dropout: 0.7,
                input_dropout: 0.7,
                weight_decay: 1e-3,
                epochs: 500,
                ..common
            },
            Method::Sgc => Self { hops: 2, lr: 0.2, weight_decay: 5e-6, epochs: 100, ..undropped },
            Method::Gcnii => Self {
                layers: 64,
                hidden: 64,
                dropout: 0.6,
                input_dropout: 0.6,
                inner_weight_decay: Some(0.01),
                epochs: 1_500,
                monitor: Metric::Loss,
                ..common
            },
            Method::Grand => Self {
                hidden: 32,
                hops: 8,
                node_dropout: 0.5,
                samples: 4,
                consistency: 1.0,
                epochs: 2_000,
                monitor: Metric::Loss,
                ..common
            },
        }
    }
}

impl FromStr for Method {
    type Err = RecipeError;

    fn from_str(name: &str) -> Result<Self, RecipeError> {
        Self::deserialize(name.trim().to_lowercase().into_deserializer()).map_err(
            |_: serde::de::value::Error| RecipeError::UnknownModel {
                name: name.to_owned(),
                known: Self::names(),
            },
        )
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
