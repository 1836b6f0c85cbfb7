//! What a layer reads: the features of a field, or the output of the layer before.

use std::sync::{Arc, OnceLock};

use gnn_kernels::{
    Add, Buffers, Dropout, Epilogue, Matrix, Set, View, ViewMut, Write, aggregate, drop_entries,
    gather, matmul,
};
use graph_core::{Block, Csr, CsrView, Features, Field, Shards, Side, SparseRows};
use ndarray::{ArrayBase, CowRepr, Ix2, s};

use crate::{Held, Pass};

/// A field and the features of its rows: all that a pass over it needs beside the weights.
#[derive(Debug)]
pub struct Batch<'a> {
    field: Field,
    features: Given<'a>,
}

#[derive(Debug)]
enum Given<'a> {
    Dense(Box<Constant<'a>>),
    /// One matrix for each number of rows that a layer may have.
    Sparse(Vec<SparseRows>),
    /// Dense rows that serve one pass, so that nothing is worth remembering.
    Gathered(Matrix),
}

/// Dense features, and what has been computed from them once and for all.
#[derive(Debug)]
struct Constant<'a> {
    /// Copied only if it was not row-major.
    all_nodes: ArrayBase<CowRepr<'a, f32>, Ix2, f32>,
    field: Field,
    gathered: OnceLock<Matrix>,
    /// By number of hops, from 1.
    propagated: Vec<OnceLock<Matrix>>,
}

impl<'a> Batch<'a> {
    /// Takes the rows of `field` from the features of the whole graph. Absent features become one
    /// stored 1 for each row, so that a product with them looks up a row of the weights.
    pub fn new(field: Field, features: &'a Features) -> Self {
        let nodes = field.nodes();
        let sparse = |rows| Given::sparse(&field, rows);
        let features = match features {
            Features::Dense(values) => Given::Dense(Box::new(Constant {
                all_nodes: values.as_standard_layout(),
                field: field.clone(),
                gathered: OnceLock::new(),
                propagated: field.blocks().iter().map(|_| OnceLock::new()).collect(),
            })),
            Features::Sparse(values) if is_everything(nodes, values.height()) => {
                sparse(values.clone())
            }
            Features::Sparse(values) => {
                let entries = nodes.iter().map(|&node| values.row(node as usize).len()).sum();
                let mut rows = Csr::with_capacity(values.width(), entries);
                nodes.iter().for_each(|&node| rows.push_row(values.row(node as usize)));
                sparse(Arc::new(rows))
            }
            Features::Absent { nodes: count } => {
                let ones = (0..).zip(nodes).map(|(row, &node)| (row, node, 1.0));
                sparse(Arc::new(Csr::from_entries(nodes.len(), *count, ones)))
            }
        };
        Self { field, features }
    }

    /// Asks `shards` for the features of a [sampled](Field::sampled) field.
    pub fn fetched(field: Field, shards: &'a Shards, buffers: &Buffers) -> Self {
        match shards.feature_kind() {
            absent @ Features::Absent { .. } => Self::new(field, absent),
            Features::Sparse(_) => Self {
                features: Given::sparse(&field, shards.sparse_features(field.runs()).into()),
                field,
            },
            Features::Dense(x) => Self::filled(field, (x.ncols(), buffers), |nodes, into| {
                shards.dense_features(nodes, into)
            }),
        }
    }

    /// With dense rows of some width, which `fill` writes for each of [`Field::runs`].
    pub fn filled(
        field: Field,
        (width, buffers): (usize, &Buffers),
        fill: impl Fn(&[u32], &mut [f32]),
    ) -> Self {
        let mut x = buffers.matrix(field.nodes().len(), width);
        let mut rest = x.values_mut();
        field.runs().for_each(|nodes| {
            fill(nodes, rest.split_off_mut(..nodes.len() * width).expect("a row for each"))
        });
        Self { field, features: Given::Gathered(x) }
    }

    /// The field.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The features as a layer's input.
    pub fn input(&self) -> Input<'_> {
        let source = match &self.features {
            Given::Dense(constant) => Source::Constant(constant),
            Given::Gathered(x) => Source::Varying(x.view()),
            Given::Sparse(sizes) => Source::Sparse { sizes, dropout: None },
        };
        Input { rows: self.field.nodes().len(), source }
    }
}

impl Given<'_> {
    fn sparse(field: &Field, rows: Arc<Csr>) -> Self {
        let (ids, mut sizes): (Arc<[u32]>, _) = (field.nodes().into(), field.sizes().to_vec());
        sizes.dedup();
        Self::Sparse(sizes.iter().map(|&n| SparseRows::new(rows.clone(), n, ids.clone())).collect())
    }
}

fn is_everything(nodes: &[u32], count: usize) -> bool {
    nodes.len() == count && nodes.is_sorted()
}

impl Constant<'_> {
    fn rows(&self) -> View<'_> {
        let nodes = self.field.nodes();
        if is_everything(nodes, self.all_nodes.nrows()) {
            return self.all_nodes.view();
        }
        remember(&self.gathered, |own| {
            let mut rows = own.matrix(nodes.len(), self.all_nodes.ncols());
            gather(rows.view_mut(), self.all_nodes.view(), nodes);
            rows
        })
    }

    /// The first hop reads the rows where they are, so that they need never be gathered.
    fn propagate(&self, buffers: &Buffers, blocks: &[Block]) -> Matrix {
        let (first, all) = (&blocks[0], self.all_nodes.view());
        let entries =
            first.matrix().entries().map(|(i, j, weight)| (i, first.nodes()[j as usize], weight));
        let by_node = Csr::from_entries(first.destinations(), all.nrows(), entries);
        let mut s = buffers.matrix(first.destinations(), all.ncols());
        aggregate(s.view_mut(), Set, by_node.view(), all, Epilogue::NONE);
        match &blocks[1..] {
            [] => s,
            rest => propagate(buffers, rest, Held::Owned(s), Epilogue::NONE),
        }
    }
}

/// Computes a constant in a pool of its own, which goes when the constant does.
///
/// Not `get_or_init`: a thread that waits inside a kernel may pick up work that needs this cell.
fn remember(cell: &OnceLock<Matrix>, compute: impl FnOnce(&Buffers) -> Matrix) -> View<'_> {
    if cell.get().is_none() {
        let own = Buffers::default();
        let _ = cell.set(compute(&own));
        own.release();
    }
    cell.get().expect("set above").view()
}

/// The matrix `X` that a layer reads, dense or sparse.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    rows: usize,
    source: Source<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Varying(View<'a>),
    Constant(&'a Constant<'a>),
    Sparse { sizes: &'a [SparseRows], dropout: Option<Dropout> },
}

impl<'a> From<View<'a>> for Input<'a> {
    fn from(x: View<'a>) -> Self {
        Self { rows: x.nrows(), source: Source::Varying(x) }
    }
}

impl<'a> Input<'a> {
    /// The number of rows.
    pub fn nrows(self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn ncols(self) -> usize {
        match self.source {
            Source::Varying(x) => x.ncols(),
            Source::Constant(x) => x.all_nodes.ncols(),
            Source::Sparse { sizes, .. } => sizes[0].view(Side::Forward).width(),
        }
    }

    /// The first `rows` rows, where `rows` is the number of destinations of one of the blocks.
    pub fn top(self, rows: usize) -> Self {
        assert!(rows <= self.rows, "{rows} rows of {}", self.rows);
        Self { rows, ..self }
    }

    /// Whether only values other than zero are stored.
    pub fn is_sparse(self) -> bool {
        matches!(self.source, Source::Sparse { .. })
    }

    /// `X` as a dense matrix. Prefer the products below, which keep sparse features sparse.
    pub fn dense(self, buffers: &Buffers) -> Held<'a> {
        match self.source {
            Source::Varying(x) => Held::Borrowed(x.slice_move(s![..self.rows, ..])),
            Source::Constant(x) => Held::Borrowed(x.rows().slice_move(s![..self.rows, ..])),
            Source::Sparse { .. } => {
                let mut dense = buffers.zeros(self.rows, self.ncols());
                let mut values = dense.view_mut();
                self.with_sparse(Side::Forward, buffers, |x| {
                    x.entries().for_each(|(i, j, value)| values[[i as usize, j as usize]] += value);
                });
                Held::Owned(dense)
            }
        }
    }

    /// `Y = epilogue(X W)`, or `epilogue(Y + X W)`.
    pub fn times(self, pass: Pass, y: ViewMut, write: Write, w: View, epilogue: Epilogue) {
        match self.is_sparse() {
            true => self
                .with_sparse(Side::Forward, pass.buffers, |x| aggregate(y, write, x, w, epilogue)),
            false => matmul(y, write, self.dense(pass.buffers).view(), w, epilogue),
        }
    }

    /// `∂W += Xᵀ ∂Y`.
    pub fn transposed_times(self, pass: Pass, d_w: ViewMut, d_y: View) {
        let none = Epilogue::NONE;
        match self.is_sparse() {
            true => self
                .with_sparse(Side::Transposed, pass.buffers, |x| aggregate(d_w, Add, x, d_y, none)),
            false => matmul(d_w, Add, self.dense(pass.buffers).view().t(), d_y, none),
        }
    }

    /// `X` taken through the blocks of `pass`, if that is the same in every step.
    pub fn propagated_once(self, pass: Pass) -> Option<View<'a>> {
        let Source::Constant(x) = self.source else { return None };
        let same = pass.blocks.iter().zip(x.field.blocks()).all(|(a, b)| a.is(b));
        let cell = x.propagated.get(pass.blocks.len().checked_sub(1)?).filter(|_| same)?;
        Some(remember(cell, |own| x.propagate(own, pass.blocks)))
    }

    /// The same with dropout on the stored values, if it is sparse.
    pub(crate) fn sparse_with(self, dropout: Dropout) -> Option<Self> {
        let Source::Sparse { sizes, .. } = self.source else { return None };
        Some(Self { source: Source::Sparse { sizes, dropout: Some(dropout) }, ..self })
    }

    fn with_sparse(self, side: Side, buffers: &Buffers, work: impl FnOnce(CsrView)) {
        let Source::Sparse { sizes, dropout } = self.source else { unreachable!("checked") };
        let x = sizes.iter().find(|x| x.view(Side::Forward).height() == self.rows);
        let x = x.expect("as many rows as one of the field's layers");
        let Some(dropout) = dropout else { return work(x.view(side)) };
        let mut dropped = buffers.matrix(1, x.view(side).values().len());
        drop_entries(dropped.values_mut(), x.view(side).values(), x.keys(side), dropout);
        work(x.view(side).with_values(dropped.values()));
    }
}

/// `epilogue(Â ⋯ Â X)`, with one `Â` for each block.
///
/// # Panics
/// If there is no block.
pub fn propagate(buffers: &Buffers, blocks: &[Block], x: Held, epilogue: Epilogue) -> Matrix {
    let (block, earlier) = blocks.split_last().expect("at least one block");
    let x = match earlier {
        [] => x,
        _ => Held::Owned(propagate(buffers, earlier, x, Epilogue::NONE)),
    };
    let mut y = buffers.matrix(block.destinations(), x.view().ncols());
    aggregate(y.view_mut(), Set, block.matrix(), x.view(), epilogue);
    y
}

/// `∂X = Âᵀ ⋯ Âᵀ ∂Y`, the gradient of [`propagate`].
pub fn propagate_back<'a>(buffers: &Buffers, blocks: &[Block], d_y: Held<'a>) -> Held<'a> {
    blocks.iter().rfold(d_y, |d_y, block| {
        let mut d_x = buffers.matrix(block.sources(), d_y.view().ncols());
        aggregate(d_x.view_mut(), Set, block.transposed(), d_y.view(), Epilogue::NONE);
        Held::Owned(d_x)
    })
}
