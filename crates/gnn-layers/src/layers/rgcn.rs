//! Relational graph convolution.

use std::ops::Range;

use gnn_kernels::{Add, Epilogue, Matrix, Set, View, aggregate, matmul};
use graph_core::{Block, Csr};
use ndarray::{Ix2, SliceInfo, SliceInfoElem, s};

use crate::{
    Grads, Held, Init, Input, Layer, Layout, Linear, Param, Pass, PerBlock, Residual, Shape,
};

/// How the weights of the relations are tied, to keep their number down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A full matrix for each relation.
    None,
    /// `W_r = Σ_b a_rb V_b`, with this many bases (eq. 3).
    Bases(usize),
    /// `W_r` is block-diagonal, with this many blocks (eq. 4).
    Blocks(usize),
}

/// R-GCN (Schlichtkrull et al. 2018, eq. 2): `Yᵢ = Σ_r mean_{j ∈ N_r(i)}(Xⱼ) W_r + Xᵢ W_self + b`,
/// on blocks of [`Triplets::adjacency`](graph_core::Triplets::adjacency). `relations` counts the
/// inverses too. A sparse input is made dense; for absent features use
/// [`rgcn_table`](crate::rgcn_table).
///
/// Declares `{name}.self`, `{name}.weight` and, with bases, `{name}.coefficients`. As in PyTorch
/// Geometric and unlike the paper, `W_self` is always a full matrix of its own.
///
/// # Panics
/// If a number of blocks does not divide both widths.
pub fn rgcn(
    layout: &mut Layout,
    name: &str,
    shape: Shape,
    relations: usize,
    sharing: Sharing,
) -> Residual {
    let (matrices, blocks) = match sharing {
        Sharing::None => (relations, 1),
        Sharing::Bases(bases) => (bases, 1),
        Sharing::Blocks(blocks) => (relations, blocks),
    };
    assert!(
        [shape.input, shape.output].iter().all(|width| width.is_multiple_of(blocks)),
        "uneven blocks"
    );
    let block = (shape.input / blocks, shape.output / blocks);
    let stacked = (matrices, shape.input * block.1);
    let w = layout.weight(&format!("{name}.weight"), stacked, Init::glorot_for(block.0, block.1));
    let a = sharing.declare_coefficients(layout, name, relations);
    let messages = Messages { w, a, relations, blocks, block, plans: PerBlock::default(), s: None };
    Residual::new(messages, Some(Linear::new(layout, &format!("{name}.self"), shape)))
}

impl Sharing {
    pub(super) fn declare_coefficients(
        self,
        layout: &mut Layout,
        name: &str,
        relations: usize,
    ) -> Option<Param> {
        let Self::Bases(bases) = self else { return None };
        Some(layout.weight(&format!("{name}.coefficients"), (relations, bases), Init::Glorot))
    }
}

/// The sum over relations, with one row for each pair of a destination and a relation that it has:
///
/// ```text
/// (1) S = G X         (1a) ∂X = Gᵀ ∂S         G: pairs × sources, the means
/// (2) M_r = S_r W_r   (2a) ∂W_r = S_rᵀ ∂M_r   S_r, M_r: the rows of relation r
///                     (2b) ∂S_r = ∂M_r W_rᵀ
/// (3) Y = C M         (3a) ∂M = Cᵀ ∂Y         C: destinations × pairs, ones
/// (4) W = a V         (4a) ∂V = aᵀ ∂W   ∂a = ∂W Vᵀ      with bases, each matrix being one row
/// ```
/// Time `O(edges·d_in + pairs·d_in·d_out / blocks)`.
struct Messages {
    /// `W`, or `V` if there is an `a`. A row holds one matrix's blocks, one below the other.
    w: Param,
    a: Option<Param>,
    relations: usize,
    blocks: usize,
    /// The shape of each.
    block: (usize, usize),
    plans: PerBlock<Plan>,
    s: Option<Matrix>, // pairs × d_in
}

/// `G` and `C` with their transposes, and the pairs of each relation that has any.
struct Plan {
    g: [Csr; 2],
    c: [Csr; 2],
    groups: Vec<(usize, Range<usize>)>,
}

impl Plan {
    fn new(block: &Block) -> Self {
        let (edges, relations) = (block.matrix(), block.relations().expect("typed edges"));
        let mut typed: Vec<_> = relations.iter().zip(edges.entries()).collect();
        typed.sort_by_key(|&(relation, _)| relation);
        let (mut g, mut c_t) = (Csr::new(edges.width()), Csr::new(edges.height()));
        let mut groups = Vec::new();
        for group in typed.chunk_by(|a, b| a.0 == b.0) {
            let first = g.height();
            for pair in group.chunk_by(|a, b| a.1.0 == b.1.0) {
                g.push_row(pair.iter().map(|&(_, (_, source, weight))| (source, weight)));
                c_t.push_row([(pair[0].1.0, 1.0)]);
            }
            groups.push((*group[0].0 as usize, first..g.height()));
        }
        let (g_t, c) = (g.view().transposed(), c_t.view().transposed());
        Self { g: [g, g_t], c: [c, c_t], groups }
    }
}

type Window = SliceInfo<[SliceInfoElem; 2], Ix2, Ix2>;

impl Messages {
    /// For each block of each relation, its place in `S`, in `M`, and in the flattened `W`.
    fn products(&self, plan: &Plan) -> impl Iterator<Item = (Window, Window, Range<usize>)> {
        let (blocks, (rows, columns)) = (self.blocks, self.block);
        plan.groups.iter().flat_map(move |(relation, pairs)| {
            (0..blocks).map(move |b| {
                let window = |width: usize| s![pairs.clone(), b * width..(b + 1) * width];
                let start = (relation * blocks + b) * rows * columns;
                (window(rows), window(columns), start..start + rows * columns)
            })
        })
    }

    fn weights<'a>(&self, pass: Pass<'a>) -> Held<'a> {
        let Some(a) = self.a else { return Held::Borrowed(pass.params.view(self.w)) };
        let mut w = pass.buffers.matrix(self.relations, self.w.shape().1);
        matmul(w.view_mut(), Set, pass.params.view(a), pass.params.view(self.w), Epilogue::NONE); // (4)
        Held::Owned(w)
    }

    fn block_of<'a>(&self, w: &'a Held, at: Range<usize>) -> View<'a> {
        View::from_shape(self.block, &w.view().to_slice().expect("a whole matrix")[at])
            .expect("one block")
    }
}

impl Layer for Messages {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (plan, w, none) =
            (self.plans.get(pass.block(), Plan::new), self.weights(pass), Epilogue::NONE);
        let (pairs, d_out) = (plan.g[0].height(), self.blocks * self.block.1);
        let [mut s, mut m] = [x.ncols(), d_out].map(|width| pass.buffers.matrix(pairs, width));
        aggregate(s.view_mut(), Set, plan.g[0].view(), x.dense(pass.buffers).view(), none); // (1)
        for (of_s, of_m, of_w) in self.products(&plan) {
            matmul(
                m.view_mut().slice_move(of_m),
                Set,
                s.view().slice(of_s),
                self.block_of(&w, of_w),
                none,
            ); // (2)
        }
        self.s = pass.keep(s);
        let mut y = pass.buffers.matrix(pass.destinations(x), d_out);
        aggregate(y.view_mut(), Set, plan.c[0].view(), m.view(), epilogue); // (3)
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (plan, w, none) =
            (self.plans.get(pass.block(), Plan::new), self.weights(pass), Epilogue::NONE);
        let mut s = self.s.take().expect("a training pass comes first");
        let mut d_m = pass.buffers.matrix(s.nrows(), d_y.view().ncols());
        aggregate(d_m.view_mut(), Set, plan.c[1].view(), d_y.view(), none); // (3a)

        let mut mixed = self.a.map(|_| pass.buffers.zeros(self.relations, self.w.shape().1));
        let wants_input = d.wants_input();
        let d_w = mixed.as_mut().map_or_else(|| d.params.slice_mut(self.w), Matrix::values_mut);
        for (of_s, of_m, of_w) in self.products(&plan) {
            let (s_r, d_m_r) = (s.view_mut().slice_move(of_s), d_m.view().slice_move(of_m));
            let d_w_r = gnn_kernels::ViewMut::from_shape(self.block, &mut d_w[of_w.clone()])
                .expect("one block");
            matmul(d_w_r, Add, s_r.t(), d_m_r, none); // (2a)
            if wants_input {
                matmul(s_r, Set, d_m_r, self.block_of(&w, of_w).t(), none); // (2b), in place of S
            }
        }
        if let Some((a, d_w)) = self.a.zip(mixed) {
            matmul(d.of(self.w), Add, pass.params.view(a).t(), d_w.view(), none); // (4a)
            matmul(d.of(a), Add, d_w.view(), pass.params.view(self.w).t(), none);
        }
        if let Some((d_x, write)) = d.input(x.nrows()) {
            aggregate(d_x, write, plan.g[1].view(), s.view(), none); // (1a)
        }
    }
}
