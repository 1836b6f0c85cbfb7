//! A graph as the user gave it: cleaned of repeats, not yet normalised.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::{Csr, CsrView, csr::BAND};

/// Nodes `0..n` and their edges, stored by destination.
///
/// Repeats of an unweighted edge count once. Repeats of a weighted edge in one direction add up,
/// and an undirected edge given in both directions takes the larger of the two totals, so listing
/// it twice does not double it. An edge of weight 0 is no edge.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    /// Row `i` lists, in ascending order, the nodes that point to `i`.
    sources: Csr<()>,
    /// One for each entry of `sources`.
    weights: Option<Vec<f32>>,
    direction: Direction,
}

/// Whether an edge carries information one way or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Both ways.
    #[default]
    Undirected,
    /// From source to target only.
    Directed,
}

/// Why edges do not make a graph.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum GraphError {
    #[error("edge {edge} names node {node}, but there are only {nodes} nodes, counted from 0")]
    NoSuchNode { edge: usize, node: u32, nodes: usize },
    #[error("edge {edge} has weight {weight}; a weight must be finite and not negative")]
    BadWeight { edge: usize, weight: f32 },
    #[error("{nodes} nodes and {edges} edges are too many; the limit is {} of each", Graph::LIMIT)]
    TooLarge { nodes: usize, edges: usize },
}

impl Graph {
    /// The most nodes and the most edges: both directions and a loop per node must fit in 32 bits.
    pub const LIMIT: usize = 1_400_000_000;

    /// An unweighted graph whose edges go both ways.
    pub fn undirected<E>(nodes: usize, edges: E) -> Result<Self, GraphError>
    where
        E: IntoIterator<Item = (u32, u32), IntoIter: Clone>,
    {
        Self::unweighted(nodes, edges, Direction::Undirected)
    }

    /// An unweighted graph from `(source, target)` pairs.
    pub fn unweighted<E>(nodes: usize, edges: E, direction: Direction) -> Result<Self, GraphError>
    where
        E: IntoIterator<Item = (u32, u32), IntoIter: Clone>,
    {
        let edges = edges.into_iter();
        check(nodes, edges.clone().map(|(source, target)| (source, target, 1.0)))?;
        let forward = edges.map(|(source, target)| (target, source, ()));
        let sources = match direction {
            Direction::Directed => pattern(nodes, forward),
            Direction::Undirected => pattern(nodes, both_ways(forward)),
        };
        Ok(Self { sources, weights: None, direction })
    }

    /// A graph from `(source, target, weight)` triples.
    pub fn weighted<E>(nodes: usize, edges: E, direction: Direction) -> Result<Self, GraphError>
    where
        E: IntoIterator<Item = (u32, u32, f32), IntoIter: Clone>,
    {
        let edges = edges.into_iter();
        check(nodes, edges.clone())?;
        let forward = edges.filter(|edge| edge.2 > 0.0).map(|(from, to, w)| (to, from, w));
        let mut totals =
            Csr::from_entries(nodes, nodes, forward).merged(|a, b| f32::MAX.min(a + b));
        if direction == Direction::Undirected {
            let entries = both_ways(totals.view().entries());
            totals = Csr::from_entries(nodes, nodes, entries).merged(f32::max);
        }
        let pattern = totals.view().entries().map(|(i, j, _)| (i, j, ()));
        let sources = Csr::from_entries(nodes, nodes, pattern);
        Ok(Self { sources, weights: Some(totals.view().values().to_vec()), direction })
    }

    /// From what [`Graph::lists`] and [`Graph::weights`] gave. `None` unless the lists ascend and
    /// each has positive weights or none does.
    pub fn from_lists(
        sources: Csr<()>,
        weights: Option<Vec<f32>>,
        direction: Direction,
    ) -> Option<Self> {
        let is_weight = |weight: &f32| weight.is_finite() && *weight > 0.0;
        let fits = sources.height() == sources.width()
            && (0..sources.height())
                .into_par_iter()
                .all(|row| sources.columns_of(row).is_sorted_by(|a, b| a < b))
            && weights
                .as_ref()
                .is_none_or(|all| all.len() == sources.entry_count() && all.iter().all(is_weight));
        fits.then_some(Self { sources, weights, direction })
    }

    /// The [`Graph::neighbors`] of every node.
    pub fn lists(&self) -> CsrView<'_, ()> {
        self.sources.view()
    }

    /// The weight of each entry of those, if there are any.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// Other edges, as directed and as weighted as these.
    pub fn like(&self, nodes: usize, edges: &[(u32, u32, f32)]) -> Result<Self, GraphError> {
        match self.weights {
            Some(_) => Self::weighted(nodes, edges.iter().copied(), self.direction),
            None => Self::unweighted(nodes, edges.iter().map(|&(a, b, _)| (a, b)), self.direction),
        }
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.sources.height()
    }

    /// The number of distinct edges, loops included; an undirected edge counts once.
    pub fn edge_count(&self) -> usize {
        match self.direction {
            Direction::Directed => self.sources.entry_count(),
            Direction::Undirected => (self.sources.entry_count() + self.loop_count()) / 2,
        }
    }

    /// The total length of the lists of neighbours, in which an undirected edge stands twice.
    pub fn arc_count(&self) -> usize {
        self.sources.entry_count()
    }

    pub(crate) fn median_weight(&self) -> f32 {
        let mut weights = self.weights.clone().unwrap_or_default();
        let middle = weights.len() / 2;
        if weights.is_empty() {
            1.0
        } else {
            *weights.select_nth_unstable_by(middle, f32::total_cmp).1
        }
    }

    /// The number of nodes with an edge to themselves.
    pub fn loop_count(&self) -> usize {
        (0..self.node_count() as u32).filter(|&node| self.has_edge(node, node)).count()
    }

    /// Whether edges go one way or both.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// Whether the edges came with weights.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Whether `source` points to `target`.
    pub fn has_edge(&self, source: u32, target: u32) -> bool {
        self.neighbors(target).binary_search(&source).is_ok()
    }

    /// The nodes that point to `node`, in ascending order.
    pub fn neighbors(&self, node: u32) -> &[u32] {
        self.sources.columns_of(node as usize)
    }

    /// [`Graph::neighbors`] with their weights, which are 1 in an unweighted graph.
    pub fn weighted_neighbors(&self, node: u32) -> impl Iterator<Item = (u32, f32)> + Clone {
        let weight = |at: usize| self.weights.as_ref().map_or(1.0, |weights| weights[at]);
        let span = self.sources.view().span(node as usize);
        self.neighbors(node).iter().copied().zip(span.map(weight))
    }

    /// Each distinct edge as `(source, target, weight)`; undirected ones have `source ≤ target`.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, f32)> + Clone {
        (0..self.node_count() as u32)
            .flat_map(|to| self.weighted_neighbors(to).map(move |(from, w)| (from, to, w)))
            .filter(|(from, to, _)| self.direction == Direction::Directed || from <= to)
    }

    /// The graph with every edge going both ways; itself, if they do.
    pub fn to_undirected(&self) -> Cow<'_, Self> {
        let nodes = self.node_count();
        let graph = match self.weights {
            _ if self.direction == Direction::Undirected => return Cow::Borrowed(self),
            Some(_) => Self::weighted(nodes, self.edges(), Direction::Undirected),
            None => Self::undirected(nodes, self.edges().map(|(from, to, _)| (from, to))),
        };
        Cow::Owned(graph.expect("these edges already made a graph"))
    }

    /// Whether each node has an edge to or from another.
    pub fn linked(&self) -> Vec<bool> {
        let mut linked = vec![false; self.node_count()];
        for (a, b, _) in self.edges().filter(|(a, b, _)| a != b) {
            (linked[a as usize], linked[b as usize]) = (true, true);
        }
        linked
    }

    /// The connected component of each node, direction ignored, numbered by first appearance.
    pub fn components(&self) -> Vec<u32> {
        fn root(parent: &mut [u32], mut node: u32) -> u32 {
            while parent[node as usize] != node {
                parent[node as usize] = parent[parent[node as usize] as usize];
                node = parent[node as usize];
            }
            node
        }
        let mut parent: Vec<u32> = (0..self.node_count() as u32).collect();
        self.edges().for_each(|(from, to, _)| {
            let (a, b) = (root(&mut parent, from), root(&mut parent, to));
            parent[a.max(b) as usize] = a.min(b);
        });
        // A parent precedes its child, so it already holds the component's number.
        let mut count = 0;
        for node in 0..parent.len() {
            let is_root = parent[node] as usize == node;
            parent[node] = if is_root { count } else { parent[parent[node] as usize] };
            count += u32::from(is_root);
        }
        parent
    }
}

/// The square pattern of `entries`, sorted and without repeats.
///
/// Sending each entry straight to its row misses the cache every time in a large graph, so they
/// go to bands of rows first, and each band is then sorted within the cache.
fn pattern(nodes: usize, entries: impl Iterator<Item = (u32, u32, ())> + Clone) -> Csr<()> {
    let by_band = entries.map(|(i, j, ())| (i / BAND as u32, j, (i % BAND as u32) as u16));
    let bands = Csr::from_entries(nodes.div_ceil(BAND), nodes, by_band);
    let sort = |band: usize| {
        let entries = bands.row(band).map(|(j, i)| (u32::from(i), j, ()));
        Csr::from_entries(BAND.min(nodes - band * BAND), nodes, entries).merged(|(), ()| ())
    };
    let sorted: Vec<Csr<()>> = (0..bands.height()).into_par_iter().map(sort).collect();
    drop(bands);
    let row = |row: usize| sorted[row / BAND].columns_of(row % BAND);
    let lengths = (0..nodes).map(|at| row(at).len());
    Csr::filled(nodes, lengths, |at, columns, _| columns.copy_from_slice(row(at)))
}

fn both_ways<T: Copy>(
    entries: impl Iterator<Item = (u32, u32, T)> + Clone,
) -> impl Iterator<Item = (u32, u32, T)> + Clone {
    entries.flat_map(|(i, j, value)| [(i, j, value), (j, i, value)])
}

pub(crate) fn check(
    nodes: usize,
    edges: impl Iterator<Item = (u32, u32, f32)>,
) -> Result<(), GraphError> {
    let mut count = 0;
    for (edge, (source, target, weight)) in edges.enumerate() {
        let node = source.max(target);
        if node as usize >= nodes {
            return Err(GraphError::NoSuchNode { edge, node, nodes });
        }
        if !(weight.is_finite() && weight >= 0.0) {
            return Err(GraphError::BadWeight { edge, weight });
        }
        count += 1;
    }
    if nodes.max(count) > Graph::LIMIT {
        return Err(GraphError::TooLarge { nodes, edges: count });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_of_rows_join_up_to_the_plain_pattern() {
        let nodes = 20_000;
        let entries = (0..50_000u32).map(|i| (i * 7919 % nodes, i / 2 * 31 % nodes, ()));
        let plain = Csr::from_entries(nodes as usize, nodes as usize, entries.clone());
        assert_eq!(pattern(nodes as usize, entries), plain.merged(|(), ()| ()));
    }
}
