//! Attention over each row's edges: score, softmax and sum, one tile of rows at a time.
//!
//! The heads of an edge rarely fill a vector, and a load that overlaps a recent partial store waits
//! for it. So no stage works in place: each reads one buffer and writes another.

use graph_core::{Block, CsrView, Side};
use ndarray::Axis;
use pulp::Simd;

use crate::{
    Dropout, Epilogue, Rows, Scores, Set, View, ViewMut,
    aggregate::{Weights, gather_cycles, look_ahead, weighted_sums},
    threads::{for_parts, for_tiles, tile_height},
    vector::{Columns, Vector, dot, row, steps},
};

/// What attention runs over. The block's own weights are not used.
#[derive(Clone, Copy, Debug)]
pub struct Attention<'a> {
    /// The edges.
    pub block: &'a Block,
    /// What is summed: sources × (heads · width).
    pub z: View<'a>,
    /// Applied to the coefficients, which are not normalised again.
    pub dropout: Option<Dropout>,
}

/// For each head, `αᵢⱼ = softmaxⱼ(eᵢⱼ)` and `Yᵢ = epilogue(Σⱼ dropout(αᵢⱼ) Zⱼ)`.
///
/// `alpha` is edges × heads, and receives the coefficients before dropout.
pub fn attend(y: ViewMut, alpha: ViewMut, over: Attention, scores: Scores, epilogue: Epilogue) {
    let (edges, heads) = (over.block.matrix(), scores.heads);
    scores.check(over.block);
    over.check(y.dim(), alpha.dim(), heads);
    let (mask, height) = (over.mask(Side::Forward, heads), tile_height(y.ncols()));
    let outputs = (y, EdgeRows::new(edges, alpha));
    for_parts(
        edges.height(),
        over.cycles(heads),
        outputs,
        &mut [],
        |rows, (mut y, mut alpha), _| {
            let mut scratch = Vec::new();
            for (first, mut tile) in
                rows.step_by(height).zip(y.axis_chunks_iter_mut(Axis(0), height))
            {
                let mut done;
                (done, alpha) = alpha.cut(tile.nrows());
                let mut e = done.like(&mut scratch);
                vectorized!(width heads, |simd| {
                    for i in 0..tile.nrows() {
                        scores.of_row(simd, e.row(i), edges, first + i);
                    }
                    for i in 0..tile.nrows() {
                        softmax(simd, done.row(i), e.row(i), heads);
                    }
                });
                let weights = mask.apply(e.values, done.values, done.offsets[0]);
                sum_heads(tile.view_mut(), (edges, first), weights, heads, over.z);
                epilogue.finish(first, tile);
            }
        },
    );
}

/// Given `∂Y`, sets `∂Z` (through the sum only) and `∂e`, which is edges × heads:
///
/// ```text
/// ∂Zⱼ = Σᵢ dropout(αᵢⱼ) ∂Yᵢ      ∂αᵢⱼ = dropout(∂Yᵢ · Zⱼ)      ∂eᵢⱼ = αᵢⱼ (∂αᵢⱼ − Σₖ αᵢₖ ∂αᵢₖ)
/// ```
pub fn attend_backward(d_z: ViewMut, d_e: ViewMut, over: Attention, alpha: View, d_y: View) {
    let (edges, heads) = (over.block.matrix(), alpha.ncols());
    over.check(d_y.dim(), alpha.dim(), heads);
    assert_eq!((d_z.dim(), d_e.dim()), (over.z.dim(), alpha.dim()), "shapes of the gradients");
    let coefficients = alpha.to_slice().expect("a whole matrix");

    let (mask, height) = (over.mask(Side::Forward, heads), tile_height(d_y.ncols()));
    for_parts(
        edges.height(),
        over.cycles(heads),
        EdgeRows::new(edges, d_e),
        &mut [],
        |rows, mut d_e, _| {
            let [mut scratch, mut dropped] = [Vec::new(), Vec::new()];
            for first in rows.clone().step_by(height) {
                let count = height.min(rows.end - first);
                let mut done;
                (done, d_e) = d_e.cut(count);
                let mut dots = done.like(&mut scratch);
                vectorized!(width d_y.ncols() / heads, |simd| for i in 0..count {
                    head_dots(
                        simd,
                        dots.row(i),
                        heads,
                        row(&d_y, first + i),
                        (edges, first + i),
                        &over.z,
                    );
                });
                let d_alpha =
                    mask.apply(done.like(&mut dropped).values, dots.values, done.offsets[0]);
                let alpha = &coefficients[done.offsets[0] as usize * heads..];
                vectorized!(width heads, |simd| for i in 0..count {
                    let start = done.start(i);
                    softmax_backward(simd, done.row(i), &d_alpha[start..], &alpha[start..], heads);
                });
            }
        },
    );

    let (reversed, origins) = (over.block.transposed(), over.block.edges().origins());
    let mask = over.mask(Side::Transposed, heads);
    for_tiles(d_z, over.cycles(heads), |first, tile| {
        let (start, end) = (reversed.offsets()[first], reversed.offsets()[first + tile.nrows()]);
        let [mut weights, mut dropped] =
            [(); 2].map(|()| vec![0.0; (end - start) as usize * heads]);
        vectorized!(width heads, |simd| reorder(simd, &mut weights, heads, alpha, &origins[start as usize..]));
        sum_heads(tile, (reversed, first), mask.apply(&mut dropped, &weights, start), heads, d_y);
    });
}

impl Attention<'_> {
    fn check(&self, y: (usize, usize), alpha: (usize, usize), heads: usize) {
        assert_eq!(self.z.nrows(), self.block.sources(), "rows of the values");
        assert!(
            self.z.ncols().is_multiple_of(heads),
            "{heads} heads in {} columns",
            self.z.ncols()
        );
        assert_eq!(y, (self.block.destinations(), self.z.ncols()), "shape of the output");
        assert_eq!(alpha, (self.block.edge_count(), heads), "shape of the coefficients");
    }

    fn cycles(&self, heads: usize) -> usize {
        gather_cycles(self.block.matrix(), self.z) + self.block.edge_count() * (20 + 6 * heads)
    }

    fn mask(&self, side: Side, heads: usize) -> Mask<'_> {
        Mask {
            dropout: self.dropout.map(|dropout| (dropout, self.block.edges().keys(side))),
            heads,
        }
    }
}

/// The dropout of the coefficients, with the key of each edge.
struct Mask<'a> {
    dropout: Option<(Dropout, &'a [u32])>,
    heads: usize,
}

impl Mask<'_> {
    /// `values` after dropout, which is written to `dropped`. Their first edge is `first`.
    fn apply<'v>(&self, dropped: &'v mut [f32], values: &'v [f32], first: u32) -> &'v [f32] {
        let Self { dropout: Some((dropout, keys)), heads } = *self else { return values };
        let edges = dropped.chunks_exact_mut(heads).zip(values.chunks_exact(heads));
        vectorized!(width heads, |simd| for ((dropped, values), &key) in edges.zip(&keys[first as usize..]) {
            for at in steps(simd, heads) {
                dropout.apply(Vector::load(simd, values, at), key, at).store(dropped, at);
            }
        });
        dropped
    }
}

/// One value for each head of each edge of some rows.
struct EdgeRows<'a> {
    offsets: &'a [u32],
    values: &'a mut [f32],
    heads: usize,
}

impl<'a> EdgeRows<'a> {
    fn new(edges: CsrView<'a>, values: ViewMut<'a>) -> Self {
        let heads = values.ncols();
        Self {
            offsets: edges.offsets(),
            values: values.into_slice().expect("a whole matrix"),
            heads,
        }
    }

    /// The same rows in `scratch`, holding whatever it held.
    fn like<'s>(&self, scratch: &'s mut Vec<f32>) -> EdgeRows<'s>
    where
        'a: 's,
    {
        scratch.resize(scratch.len().max(self.values.len()), 0.0);
        EdgeRows {
            offsets: self.offsets,
            values: &mut scratch[..self.values.len()],
            heads: self.heads,
        }
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        (self.offsets[row] - self.offsets[0]) as usize * self.heads
    }

    #[inline(always)]
    fn row(&mut self, row: usize) -> &mut [f32] {
        let span = self.start(row)..self.start(row + 1);
        &mut self.values[span]
    }
}

impl Rows for EdgeRows<'_> {
    fn cut(self, rows: usize) -> (Self, Self) {
        let (middle, Self { offsets, values, heads }) = (self.start(rows), self);
        let (first, second) = values.split_at_mut(middle);
        (
            Self { offsets: &offsets[..=rows], values: first, heads },
            Self { offsets: &offsets[rows..], values: second, heads },
        )
    }
}

/// One row's `α` from its `e`.
#[inline(always)]
fn softmax<S: Simd>(simd: S, alpha: &mut [f32], e: &[f32], heads: usize) {
    for at in steps(simd, heads) {
        let lanes = Columns::new(simd, at, heads);
        let mut largest = Vector::splat(simd, f32::MIN);
        for edge in starts(e.len(), heads) {
            largest = largest.max(lanes.load(e, edge));
        }
        // Computing the exponentials again is cheaper than reading back a partial store.
        let (mut total, is_whole) = (Vector::splat(simd, 0.0), at + S::F32_LANES <= heads);
        for edge in starts(e.len(), heads) {
            let power = (lanes.load(e, edge) - largest).exp();
            if is_whole {
                lanes.store(power, alpha, edge);
            }
            total = total + power;
        }
        let scale = Vector::splat(simd, 1.0) / total;
        for edge in starts(e.len(), heads) {
            let power = match is_whole {
                true => lanes.load(alpha, edge),
                false => (lanes.load(e, edge) - largest).exp(),
            };
            lanes.store(power * scale, alpha, edge);
        }
    }
}

/// One row's `∂e`, from `∂α` and `α`, which start at that row.
#[inline(always)]
fn softmax_backward<S: Simd>(
    simd: S,
    d_e: &mut [f32],
    d_alpha: &[f32],
    alpha: &[f32],
    heads: usize,
) {
    for at in steps(simd, heads) {
        let lanes = Columns::new(simd, at, heads);
        let mut mean = Vector::splat(simd, 0.0);
        for edge in starts(d_e.len(), heads) {
            mean = lanes.load(d_alpha, edge).mul_add(lanes.load(alpha, edge), mean);
        }
        for edge in starts(d_e.len(), heads) {
            lanes.store((lanes.load(d_alpha, edge) - mean) * lanes.load(alpha, edge), d_e, edge);
        }
    }
}

/// Where each edge starts among `len` values. Unlike `chunks` and `step_by`, it does not divide.
#[inline(always)]
fn starts(len: usize, heads: usize) -> impl Iterator<Item = usize> {
    (0..).map(move |edge| edge * heads).take_while(move |&start| start < len)
}

/// Fills `values` with the edges of `all` that `origins` names.
#[inline(always)]
fn reorder<S: Simd>(simd: S, values: &mut [f32], heads: usize, all: View, origins: &[u32]) {
    for at in steps(simd, heads) {
        let lanes = Columns::new(simd, at, heads);
        for (k, edge) in starts(values.len(), heads).enumerate() {
            look_ahead(origins, k, &all);
            lanes.store(lanes.load(row(&all, origins[k] as usize), 0), values, edge);
        }
    }
}

/// For each edge into row `i` and each head, the dot product of `own` with the source's row.
#[inline(always)]
fn head_dots<S: Simd>(
    simd: S,
    dots: &mut [f32],
    heads: usize,
    own: &[f32],
    (edges, i): (CsrView, usize),
    z: &View,
) {
    let width = own.len() / heads;
    for (k, entry) in edges.span(i).enumerate() {
        look_ahead(edges.columns(), entry, z);
        let other = row(z, edges.columns()[entry] as usize);
        for head in 0..heads {
            dots[k * heads + head] =
                dot(simd, &own[head * width..][..width], &other[head * width..][..width]);
        }
    }
}

/// Sums each head's columns of `x` with that head's `weights`, which start at the tile's first edge.
fn sum_heads(
    tile: ViewMut,
    (edges, first): (CsrView, usize),
    values: &[f32],
    heads: usize,
    x: View,
) {
    let weights = Weights { values, first_entry: edges.offsets()[first] as usize, stride: heads };
    weighted_sums(tile, Set, (edges, first), weights, x);
}
