//! Relational graph convolution of nodes that have no features.

use std::sync::Arc;

use gnn_kernels::{Add, Bases, Epilogue, Matrix, Set, aggregate, mix_bases, mix_bases_backward};
use graph_core::{Adjacency, Block, Csr};

use crate::{
    Grads, Held, Init, Input, Layer, Layout, Linear, Param, Pass, PerBlock, Residual, Shape,
    Sharing,
};

/// [`rgcn`](crate::rgcn) for absent features, on blocks of the typed `adjacency`.
///
/// With `X = I`, the product `Xⱼ W_r` is a learned row for node `j` and relation `r`. Only pairs
/// that the graph has are stored, since no other row is ever read. [`Sharing::Blocks`] has no
/// meaning for a table, and acts as [`Sharing::None`].
///
/// # Panics
/// If `adjacency` is not typed.
pub fn rgcn_table(
    layout: &mut Layout,
    name: &str,
    shape: Shape,
    (adjacency, relations): (&Adjacency, usize),
    sharing: Sharing,
) -> Residual {
    let (nodes, types) = (adjacency.node_count(), adjacency.relations().expect("typed edges"));
    let pairs = pairs_of(nodes, relations, adjacency.matrix().columns().iter().copied(), types);
    let size = match sharing {
        Sharing::Bases(bases) => (nodes, bases * shape.output),
        _ => (pairs.entry_count(), shape.output),
    };
    let table =
        layout.weight(&format!("{name}.weight"), size, Init::glorot_for(nodes, shape.output));
    let a = sharing.declare_coefficients(layout, name, relations);
    let messages = Messages {
        table,
        a,
        width: shape.output,
        pairs: Arc::new(pairs),
        plans: PerBlock::default(),
    };
    Residual::new(messages, Some(Linear::new(layout, &format!("{name}.self"), shape)))
}

/// Nodes × relations, with an entry for each pair that sends along an edge.
fn pairs_of(
    nodes: usize,
    relations: usize,
    sources: impl Iterator<Item = u32> + Clone,
    types: &[u32],
) -> Csr<()> {
    let entries = sources.zip(types).map(|(source, &relation)| (source, relation, ()));
    Csr::from_entries(nodes, relations, entries).merged(|(), ()| ())
}

/// ```text
/// (1) T[j, r] = Σ_b a_rb V[j, b]       with bases; otherwise T is the table itself
/// (2) Y = G T      (2a) ∂T = Gᵀ ∂Y     G: destinations × pairs, the means
/// ```
struct Messages {
    /// `T`, or `V` if there is an `a`.
    table: Param,
    a: Option<Param>,
    width: usize,
    /// Those of the whole graph.
    pairs: Arc<Csr<()>>,
    plans: PerBlock<Plan>,
}

/// The pairs that are the rows of `T`, and `G` with its transpose.
struct Plan {
    pairs: Arc<Csr<()>>,
    g: [Csr; 2],
}

impl Messages {
    fn plan(&mut self, block: &Block) -> Arc<Plan> {
        self.plans.get(block, |block| {
            let (edges, types) = (block.matrix(), block.relations().expect("typed edges"));
            let sources = edges.columns().iter().map(|&row| block.nodes()[row as usize]);
            // Mixing costs time, so it is done only for the pairs that this block reads.
            let pairs = match self.a {
                Some(_) => Arc::new(pairs_of(
                    self.pairs.height(),
                    self.pairs.width(),
                    sources.clone(),
                    types,
                )),
                None => self.pairs.clone(),
            };
            let entries = edges.entries().zip(sources.zip(types)).map(
                |((i, _, weight), (node, relation))| {
                    let among = pairs.columns_of(node as usize).binary_search(relation);
                    (
                        i,
                        pairs.view().offsets()[node as usize]
                            + among.expect("an edge of the graph") as u32,
                        weight,
                    )
                },
            );
            let g = Csr::from_entries(edges.height(), pairs.entry_count(), entries);
            let g_t = g.view().transposed();
            Plan { pairs, g: [g, g_t] }
        })
    }

    fn bases<'a>(&self, pass: Pass<'a>, plan: &'a Plan, a: Param) -> Bases<'a> {
        Bases { pairs: plan.pairs.view(), a: pass.params.view(a), v: pass.params.view(self.table) }
    }
}

impl Layer for Messages {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let plan = self.plan(pass.block());
        let t = self.a.map_or(Held::Borrowed(pass.params.view(self.table)), |a| {
            let mut t = pass.buffers.matrix(plan.pairs.entry_count(), self.width);
            mix_bases(t.view_mut(), self.bases(pass, &plan, a)); // (1)
            Held::Owned(t)
        });
        let mut y = pass.buffers.matrix(pass.destinations(x), self.width);
        aggregate(y.view_mut(), Set, plan.g[0].view(), t.view(), epilogue); // (2)
        y
    }

    fn backward(&mut self, pass: Pass, _: Input, d_y: Held, d: &mut Grads) {
        let plan = self.plan(pass.block());
        let Some(a) = self.a else {
            return aggregate(d.of(self.table), Add, plan.g[1].view(), d_y.view(), Epilogue::NONE); // (2a)
        };
        let mut d_t = pass.buffers.matrix(plan.pairs.entry_count(), self.width);
        aggregate(d_t.view_mut(), Set, plan.g[1].view(), d_y.view(), Epilogue::NONE); // (2a)
        let mut d_a = pass.buffers.zeros(a.shape().0, a.shape().1);
        mix_bases_backward(
            d.of(self.table),
            d_a.view_mut(),
            self.bases(pass, &plan, a),
            d_t.view(),
        ); // (1)
        d.add(a, d_a.values().iter().copied());
    }
}
