//! Receptive fields: the part of a graph that some nodes can see.

use std::sync::Arc;

use crate::{Adjacency, Block, Csr, SparseRows, sparse_rows::entry_key};

/// One [`Block`] for each hop of a model, input layer first.
///
/// Rows are ordered by distance from the targets, so the rows of every layer are a prefix of
/// [`Field::nodes`]. Weights are those of the whole graph, in the same order, so a model gives the
/// targets the same outputs on their field as on the whole graph.
#[derive(Clone, Debug)]
pub struct Field {
    /// The edges of the first block, of which every later block is a corner.
    edges: Adjacency,
    nodes: Arc<[u32]>,
    /// The rows before the first hop and after each one.
    sizes: Vec<usize>,
    blocks: Vec<Block>,
}

impl Field {
    /// Every node, in its own order, for `hops` hops.
    pub fn whole(adjacency: &Adjacency, hops: usize) -> Self {
        let nodes = adjacency.node_count();
        Self::new(adjacency.clone(), (0..nodes as u32).collect(), vec![nodes; hops + 1])
    }

    /// Exactly the nodes within `hops` hops of `targets`, which become the first rows.
    ///
    /// # Panics
    /// If a target is repeated or is no node.
    pub fn around(adjacency: &Adjacency, targets: &[u32], hops: usize) -> Self {
        const OUTSIDE: u32 = u32::MAX;
        let whole = adjacency.matrix();
        let mut row_of = vec![OUTSIDE; whole.height()];
        for (row, &target) in targets.iter().enumerate() {
            assert_eq!(row_of[target as usize], OUTSIDE, "target {target} is repeated");
            row_of[target as usize] = row as u32;
        }
        let mut nodes = targets.to_vec();
        let mut sizes = vec![nodes.len()];
        let mut expanded = 0;
        for _ in 0..hops {
            let known = nodes.len();
            for row in expanded..known {
                for (source, _) in whole.row(nodes[row] as usize) {
                    if row_of[source as usize] == OUTSIDE {
                        row_of[source as usize] = 0;
                        nodes.push(source);
                    }
                }
            }
            // Ascending ids keep whatever locality the graph's own order has.
            nodes[known..].sort_unstable();
            (known..nodes.len()).for_each(|row| row_of[nodes[row] as usize] = row as u32);
            expanded = known;
            sizes.push(nodes.len());
        }
        sizes.reverse();

        let spans = nodes[..expanded].iter().map(|&node| whole.span(node as usize));
        let mut matrix = Csr::with_capacity(nodes.len(), spans.clone().map(|s| s.len()).sum());
        for &node in &nodes[..expanded] {
            matrix.push_row(whole.row(node as usize).map(|(j, w)| (row_of[j as usize], w)));
        }
        let relations =
            adjacency.relations().map(|all| spans.flatten().map(|at| all[at]).collect());
        Self::new(Adjacency { matrix: Arc::new(matrix), relations }, nodes.into(), sizes)
    }

    /// The same rows with only the edges whose key passes `keep`, their weights times `scale`.
    /// Loops stay as they are, and both directions of an edge share one key.
    pub fn thinned(&self, keep: impl Fn(u32) -> bool, scale: f32) -> Self {
        let all = self.edges.matrix();
        let mut matrix = Csr::with_capacity(all.width(), all.columns().len());
        let mut kept = Vec::with_capacity(all.columns().len());
        for row in 0..all.height() {
            matrix.push_row(all.row(row).zip(all.span(row)).filter_map(
                |((column, weight), at)| {
                    let (a, b) = (self.nodes[row], self.nodes[column as usize]);
                    (a == b || keep(entry_key(a.min(b), a.max(b)))).then(|| {
                        kept.push(at);
                        (column, if a == b { weight } else { weight * scale })
                    })
                },
            ));
        }
        let relations = self.edges.relations().map(|all| kept.iter().map(|&at| all[at]).collect());
        let edges = Adjacency { matrix: Arc::new(matrix), relations };
        Self::new(edges, self.nodes.clone(), self.sizes.clone())
    }

    fn new(edges: Adjacency, nodes: Arc<[u32]>, sizes: Vec<usize>) -> Self {
        let mut blocks: Vec<Block> = Vec::new();
        for pair in sizes.windows(2) {
            let shape = (pair[1], pair[0]);
            let shared = blocks.last().filter(|b| (b.destinations(), b.sources()) == shape);
            blocks.push(shared.cloned().unwrap_or_else(|| {
                let (storage, ids) = (edges.matrix.clone(), nodes.clone());
                Block {
                    edges: Arc::new(SparseRows::corner(storage, shape, ids.clone(), Some(ids))),
                    nodes: nodes.clone(),
                    relations: edges.relations.clone(),
                }
            }));
        }
        Self { edges, nodes, sizes, blocks }
    }

    /// The global id of each input row.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// The blocks, input layer first.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The number of rows before the first hop and after each one.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }
}
