//! Receptive fields: the part of a graph that some nodes can see.

use std::sync::Arc;

use crate::{
    Adjacency, Block, Csr, Draw, Shards, SparseRows, numbering::number, shards::Heard,
    sparse_rows::entry_key,
};

/// One [`Block`] for each hop of a model, input layer first.
///
/// Rows are ordered by distance from the targets, so the rows of every layer are a prefix of
/// [`Field::nodes`]. Weights are those of the whole graph, in the same order, so a model gives the
/// targets the same outputs on their field as on the whole graph.
#[derive(Clone, Debug)]
pub struct Field {
    /// The edges of each block; or only of the first, of which every later block is then a corner.
    edges: Vec<Adjacency>,
    nodes: Arc<[u32]>,
    /// The rows before the first hop and after each one.
    sizes: Vec<usize>,
    blocks: Vec<Block>,
}

impl Field {
    /// Every node, in its own order, for `hops` hops.
    pub fn whole(adjacency: &Adjacency, hops: usize) -> Self {
        let nodes = adjacency.node_count();
        Self::new(vec![adjacency.clone()], (0..nodes as u32).collect(), vec![nodes; hops + 1])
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
        Self::new(vec![Adjacency { matrix: Arc::new(matrix), relations }], nodes.into(), sizes)
    }

    /// A hop for each of `draws`, input layer first, around `targets` in ascending order. Each hop
    /// draws anew for all its rows. A weight is that of the whole graph, times the node's degree
    /// over the number drawn.
    pub fn sampled(shards: &Shards, targets: &[u32], draws: &[Draw]) -> Self {
        let (mut nodes, mut sizes, mut edges) = (targets.to_vec(), vec![targets.len()], Vec::new());
        for &draw in draws.iter().rev() {
            let each = runs(&nodes, &sizes).map(|run| shards.heard(run, draw));
            let Heard { lengths, mut ids, values, relations } =
                each.reduce(Heard::append).expect("the targets");
            number(&mut ids, &mut nodes, shards.node_count());
            let relations = (relations.len() == ids.len()).then(|| relations.into());
            let matrix =
                Csr::from_lengths(nodes.len(), &lengths, ids, values).expect("rows of these nodes");
            edges.insert(0, Adjacency { matrix: Arc::new(matrix), relations });
            sizes.insert(0, nodes.len());
        }
        Self::new(edges, nodes.into(), sizes)
    }

    /// The same rows with only the edges whose key passes `keep`, their weights times `scale`.
    /// Loops stay as they are, and both directions of an edge share one key.
    pub fn thinned(&self, keep: impl Fn(u32) -> bool, scale: f32) -> Self {
        let edges = self.edges.iter().map(|edges| self.thin(edges, &keep, scale));
        Self::new(edges.collect(), self.nodes.clone(), self.sizes.clone())
    }

    fn thin(&self, edges: &Adjacency, keep: impl Fn(u32) -> bool, scale: f32) -> Adjacency {
        let all = edges.matrix();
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
        let relations = edges.relations().map(|all| kept.iter().map(|&at| all[at]).collect());
        Adjacency { matrix: Arc::new(matrix), relations }
    }

    fn new(all: Vec<Adjacency>, nodes: Arc<[u32]>, sizes: Vec<usize>) -> Self {
        let mut blocks: Vec<Block> = Vec::new();
        for (pair, edges) in sizes.windows(2).zip(all.iter().cycle()) {
            let shape = (pair[1], pair[0]);
            let shared = blocks
                .last()
                .filter(|b| all.len() == 1 && (b.destinations(), b.sources()) == shape);
            blocks.push(shared.cloned().unwrap_or_else(|| {
                let (storage, ids) = (edges.matrix.clone(), nodes.clone());
                Block {
                    edges: Arc::new(SparseRows::corner(storage, shape, ids.clone(), Some(ids))),
                    nodes: nodes.clone(),
                    relations: edges.relations.clone(),
                }
            }));
        }
        Self { edges: all, nodes, sizes, blocks }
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

    /// The nodes that each hop adds, the targets first. In a sampled field each run ascends.
    pub fn runs(&self) -> impl Iterator<Item = &[u32]> {
        runs(&self.nodes, &self.sizes)
    }
}

fn runs<'a>(nodes: &'a [u32], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u32]> {
    let ends = sizes.iter().rev();
    [0].iter().chain(ends.clone()).zip(ends).map(|(&start, &end)| &nodes[start..end])
}
