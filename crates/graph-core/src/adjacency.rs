//! Normalised adjacency matrices.

use std::sync::Arc;

use rayon::prelude::*;

use crate::{Csr, CsrView, Graph};

/// The weights with which each node (row) hears its neighbours (columns), over the whole graph.
///
/// Made by [`Graph::normalized`] or [`Triplets::adjacency`](crate::Triplets::adjacency).
/// Clones share their storage.
#[derive(Clone, Debug)]
pub struct Adjacency {
    pub(crate) matrix: Arc<Csr>,
    /// The relation of each entry, if edges are typed.
    pub(crate) relations: Option<Arc<[u32]>>,
}

/// How degrees scale the weights. `D` holds each node's total incoming weight, loops included;
/// a degree of 0 gives a factor of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// `D^-½ A D^-½`.
    Symmetric,
    /// `D⁻¹ A`: the weighted mean of the neighbours.
    Row,
}

/// Whether a node hears itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// Give a loop of weight 1 to each node that has none. An existing loop keeps its weight.
    Add,
    /// As [`Loops::Add`], with the median weight of an edge, so that the unit of the weights does
    /// not matter. Loops of weight 1 would drown edges of weight 0.01.
    Typical,
    /// Only where the graph has a loop.
    AsGiven,
}

impl Adjacency {
    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.matrix.height()
    }

    /// The square matrix of weights.
    pub fn matrix(&self) -> CsrView<'_> {
        self.matrix.view()
    }

    /// The relation of each entry of [`Adjacency::matrix`], if edges are typed.
    pub fn relations(&self) -> Option<&[u32]> {
        self.relations.as_deref()
    }
}

impl Graph {
    /// The normalised adjacency; `Â` is `normalized(Symmetric, Add)`.
    pub fn normalized(&self, normalization: Normalization, loops: Loops) -> Adjacency {
        let (nodes, loops) = (self.node_count(), self.with_weight(loops));
        let (factors, row) =
            (self.factors(normalization, loops), |node| self.row_with(node, loops));
        let lengths: Vec<usize> =
            (0..nodes as u32).into_par_iter().map(|node| row(node).count()).collect();
        let matrix = Csr::filled(nodes, lengths.into_iter(), |node, sources, weights| {
            row(node as u32).enumerate().for_each(|(at, entry)| (sources[at], weights[at]) = entry);
            // A loop of its own, in which the loads of the scattered factors overlap.
            for (weight, &source) in weights.iter_mut().zip(&*sources) {
                let scale = match normalization {
                    Normalization::Symmetric => factors[node] * factors[source as usize],
                    Normalization::Row => factors[node],
                };
                *weight = (f64::from(*weight) * scale) as f32;
            }
        });
        Adjacency { matrix: Arc::new(matrix), relations: None }
    }

    /// `D^-½` or `D⁻¹`, in f64 so that weights near either end of f32's range neither overflow nor vanish.
    pub(crate) fn factors(&self, normalization: Normalization, loops: (Loops, f32)) -> Vec<f64> {
        let factor = |node: u32| {
            let degree: f64 = self.row_with(node, loops).map(|(_, weight)| f64::from(weight)).sum();
            match normalization {
                _ if degree == 0.0 => 0.0,
                Normalization::Symmetric => degree.sqrt().recip(),
                Normalization::Row => degree.recip(),
            }
        };
        (0..self.node_count() as u32).into_par_iter().map(factor).collect()
    }

    /// The weighted neighbours of `node`, and a loop of `own_weight` if it is to be given one.
    fn row_with(
        &self,
        node: u32,
        (loops, own_weight): (Loops, f32),
    ) -> impl Iterator<Item = (u32, f32)> {
        let added = loops != Loops::AsGiven && !self.has_edge(node, node);
        self.weighted_neighbors(node).chain(added.then_some((node, own_weight)))
    }

    fn with_weight(&self, loops: Loops) -> (Loops, f32) {
        (loops, if loops == Loops::Typical { self.median_weight() } else { 1.0 })
    }
}
