//! Graph layers with hand-written gradients, losses and optimisers.
//!
//! A [`Layer`] declares its parameters in a [`Layout`] and runs over the blocks of a field. A
//! [`Stack`] chains layers, a [`Network`] runs them on a [`Batch`], and an [`Optimizer`] updates
//! the flat [`Params`]. [`check_gradients`] tests any layer against finite differences.
//!
//! ```
//! use gnn_layers::{Activation, Batch, Gcn, Layout, Mode, Network, Params, Shape, Stack};
//! use graph_core::{Features, Field, Graph, Loops, Normalization};
//! use rand::SeedableRng;
//!
//! let mut layout = Layout::default();
//! let stack = Stack::new(Gcn::new(&mut layout, "conv1", Shape::new(4, 8)))
//!     .activate(Activation::Relu, layout.dropout(0.5))
//!     .then(Gcn::new(&mut layout, "conv2", Shape::new(8, 2)));
//! let params = Params::new(layout, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
//!
//! let path = Graph::undirected(4, [(0, 1), (1, 2), (2, 3)])?;
//! let field = Field::around(&path.normalized(Normalization::Symmetric, Loops::Add), &[3], 2);
//! let batch = Batch::new(field, &Features::Absent { nodes: 4 });
//! let logits = Network::new(stack).forward(&params, &batch, Mode::Infer);
//! assert_eq!(logits.view().dim(), (1, 2));
//! # Ok::<(), graph_core::GraphError>(())
//! ```

mod check;
mod consistency;
mod input;
mod layer;
mod layers;
mod loss;
mod network;
mod optimizer;
mod params;
mod per_block;

/// The kernels that a layer of your own is written with.
pub use gnn_kernels as kernels;
pub use gnn_kernels::{Activation, Epilogue, Matrix};

pub use crate::{
    check::{Mismatch, check_gradients},
    consistency::Consistency,
    input::{Batch, Input, propagate, propagate_back},
    layer::{Grads, Held, Layer, Mode, Noise, Pass},
    layers::*,
    loss::{CrossEntropy, Evaluation, probabilities},
    network::Network,
    optimizer::{Optimizer, Rule},
    params::{Entry, Init, Layout, Param, Params, Role},
    per_block::PerBlock,
};
