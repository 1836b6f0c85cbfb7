//! Sparse graphs, their normalisations, and the blocks that layers run over.
//!
//! Build a [`Graph`] from edges, normalise it to an [`Adjacency`], and cut from that the [`Field`]
//! of [`Block`]s that some nodes can see. A [`Dataset`] adds [`Names`], [`Features`] and [`Labels`].
//!
//! ```
//! use graph_core::{Field, Graph, Loops, Normalization};
//!
//! let path = Graph::undirected(4, [(0, 1), (1, 2), (2, 3)])?; // 0 - 1 - 2 - 3
//! assert_eq!(path.neighbors(1), [0, 2]);
//!
//! let a_hat = path.normalized(Normalization::Symmetric, Loops::Add);
//! assert_eq!(Field::around(&a_hat, &[0], 2).nodes(), [0, 1, 2]);
//! # Ok::<(), graph_core::GraphError>(())
//! ```

mod adjacency;
mod block;
mod csr;
mod dataset;
mod edits;
mod features;
mod field;
mod graph;
mod labels;
mod names;
mod numbering;
mod ordering;
mod reach;
mod scaling;
mod scramble;
mod shards;
mod sparse_rows;
mod triplets;

pub use crate::{
    adjacency::{Adjacency, Loops, Normalization},
    block::Block,
    csr::{Csr, CsrView},
    dataset::Dataset,
    features::Features,
    field::Field,
    graph::{Direction, Graph, GraphError},
    labels::{Labels, Split},
    names::Names,
    reach::Reach,
    scaling::{Scaler, Scaling},
    scramble::{fixed_sample, mix},
    shards::{Alone, Array, Degrees, Draw, Group, Lists, Shard, Shards, Values, Weighing},
    sparse_rows::{Side, SparseRows},
    triplets::{Triplet, Triplets},
};
