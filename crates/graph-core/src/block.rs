//! One hop of message passing.

use std::sync::Arc;

use crate::{CsrView, Side, SparseRows};

/// The edges from a layer's input rows (sources) to its output rows (destinations).
///
/// The destinations are the first of the sources, so row `i` is the same node on both sides.
/// A [`Field`](crate::Field) makes them. Clones share their storage.
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) edges: Arc<SparseRows>,
    pub(crate) nodes: Arc<[u32]>,
    pub(crate) relations: Option<Arc<[u32]>>,
}

impl Block {
    /// The number of input rows.
    pub fn sources(&self) -> usize {
        self.matrix().width()
    }

    /// The number of output rows.
    pub fn destinations(&self) -> usize {
        self.matrix().height()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.matrix().columns().len()
    }

    /// The global id of each source row.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes[..self.sources()]
    }

    /// The weights: destinations × sources.
    pub fn matrix(&self) -> CsrView<'_> {
        self.edges.view(Side::Forward)
    }

    /// The weights: sources × destinations.
    pub fn transposed(&self) -> CsrView<'_> {
        self.edges.view(Side::Transposed)
    }

    /// The edges, with their global keys.
    pub fn edges(&self) -> &SparseRows {
        &self.edges
    }

    /// The relation of each edge of [`Block::matrix`], if edges are typed.
    pub fn relations(&self) -> Option<&[u32]> {
        self.relations.as_ref().map(|relations| &relations[..self.edge_count()])
    }

    /// Whether this is a clone of `other`, so that what was derived from one holds for both.
    pub fn is(&self, other: &Block) -> bool {
        Arc::ptr_eq(&self.edges, &other.edges)
    }
}
