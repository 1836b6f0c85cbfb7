//! Attention over each row's edges: score, softmax and sum, one tile of rows at a time.

use std::ops::Range;

use graph_core::{Block, CsrView, Side};
use ndarray::{Axis, s};
use pulp::Simd;

use crate::{
    Dropout, Epilogue, Rows, Scores, Set, View, ViewMut,
    aggregate::{Weights, gather_cycles, look_ahead, weighted_sums},
    threads::{for_parts, for_tiles, tile_height},
    vector::{Vector, prefetch, row, steps},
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
    let keys = over.keys(Side::Forward);
    let outputs = (y, EdgeRows::new(edges, alpha));
    for_parts(edges.height(), over.cycles(heads), outputs, &mut [], |rows, (mut y, alpha), _| {
        let (height, mut alpha, mut dropped) = (tile_height(y.ncols()), alpha, Vec::new());
        for (first, mut tile) in rows.step_by(height).zip(y.axis_chunks_iter_mut(Axis(0), height)) {
            let rows = first..first + tile.nrows();
            let (done, rest) = alpha.cut(rows.len());
            let (entries, mut done) = (done.entries(), done);
            vectorized!(|simd| coefficients(simd, &mut done, scores, edges, rows.clone()));
            let mut weights = &*done.values;
            if let Some(dropout) = over.dropout {
                weights.clone_into(&mut dropped);
                vectorized!(|simd| drop_heads(
                    simd,
                    &mut dropped,
                    heads,
                    &keys[entries.clone()],
                    dropout
                ));
                weights = &dropped;
            }
            sum_heads(tile.view_mut(), (edges, first), weights, heads, over.z);
            epilogue.finish(first, tile);
            alpha = rest;
        }
    });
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
    let alpha = alpha.to_slice().expect("a whole matrix");

    let keys = over.keys(Side::Forward);
    for_parts(
        edges.height(),
        over.cycles(heads),
        EdgeRows::new(edges, d_e),
        &mut [],
        |rows, mut d_e, _| {
            let entries = d_e.entries();
            vectorized!(|simd| {
                for i in rows.clone() {
                    head_dots(
                        simd,
                        d_e.row(i - rows.start),
                        heads,
                        row(&d_y, i),
                        (edges, i),
                        &over.z,
                    );
                }
                if let Some(dropout) = over.dropout {
                    drop_heads(simd, d_e.values, heads, &keys[entries.clone()], dropout);
                }
                for i in rows.clone() {
                    softmax_backward(
                        simd,
                        d_e.row(i - rows.start),
                        &alpha[edges.offsets()[i] as usize * heads..],
                        heads,
                    );
                }
            });
        },
    );

    let (reversed, origins) = (over.block.transposed(), over.block.edges().origins());
    let keys = over.keys(Side::Transposed);
    for_tiles(d_z, over.cycles(heads), |first, tile| {
        let offsets = reversed.offsets();
        let entries = offsets[first] as usize..offsets[first + tile.nrows()] as usize;
        let mut weights = vec![0.0; entries.len() * heads];
        vectorized!(|simd| {
            reorder(simd, &mut weights, heads, alpha, &origins[entries.start..]);
            if let Some(dropout) = over.dropout {
                drop_heads(simd, &mut weights, heads, &keys[entries.clone()], dropout);
            }
        });
        sum_heads(tile, (reversed, first), &weights, heads, d_y);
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

    fn keys(&self, side: Side) -> &[u32] {
        if self.dropout.is_some() { self.block.edges().keys(side) } else { &[] }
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

    fn entries(&self) -> Range<usize> {
        self.offsets[0] as usize..self.offsets[self.offsets.len() - 1] as usize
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

/// Each stage covers the whole tile before the next, so no load waits on a partial store.
#[inline(always)]
fn coefficients<S: Simd>(
    simd: S,
    alpha: &mut EdgeRows,
    scores: Scores,
    edges: CsrView,
    rows: Range<usize>,
) {
    let heads = alpha.heads;
    for i in rows.clone() {
        scores.of_row(simd, alpha.row(i - rows.start), edges, i);
    }
    for i in 0..rows.len() {
        let e = alpha.row(i);
        for at in steps(simd, heads) {
            let mut largest = Vector::splat(simd, f32::MIN);
            for edge in e.chunks_exact(heads) {
                largest = largest.max(Vector::load(simd, edge, at));
            }
            let mut total = Vector::splat(simd, 0.0);
            for edge in e.chunks_exact(heads) {
                total = total + (Vector::load(simd, edge, at) - largest).exp();
            }
            let scale = Vector::splat(simd, 1.0) / total;
            for edge in e.chunks_exact_mut(heads) {
                ((Vector::load(simd, edge, at) - largest).exp() * scale).store(edge, at);
            }
        }
    }
}

/// Turns one row's `∂α` into `∂e`.
#[inline(always)]
fn softmax_backward<S: Simd>(simd: S, d: &mut [f32], alpha: &[f32], heads: usize) {
    for at in steps(simd, heads) {
        let mut mean = Vector::splat(simd, 0.0);
        for (d, alpha) in d.chunks_exact(heads).zip(alpha.chunks_exact(heads)) {
            mean = Vector::load(simd, d, at).mul_add(Vector::load(simd, alpha, at), mean);
        }
        for (d, alpha) in d.chunks_exact_mut(heads).zip(alpha.chunks_exact(heads)) {
            ((Vector::load(simd, d, at) - mean) * Vector::load(simd, alpha, at)).store(d, at);
        }
    }
}

#[inline(always)]
fn drop_heads<S: Simd>(simd: S, values: &mut [f32], heads: usize, keys: &[u32], dropout: Dropout) {
    for (edge, &key) in values.chunks_exact_mut(heads).zip(keys) {
        for at in steps(simd, heads) {
            dropout.apply(Vector::load(simd, edge, at), key, at).store(edge, at);
        }
    }
}

/// Fills `values` with the edges of `all` that `origins` names.
#[inline(always)]
fn reorder<S: Simd>(simd: S, values: &mut [f32], heads: usize, all: &[f32], origins: &[u32]) {
    for (k, edge) in values.chunks_exact_mut(heads).enumerate() {
        if let Some(&coming) = origins.get(k + 16) {
            prefetch(all.as_ptr().wrapping_add(coming as usize * heads));
        }
        for at in steps(simd, heads) {
            Vector::load(simd, &all[origins[k] as usize * heads..][..heads], at).store(edge, at);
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
        look_ahead(edges, entry, z);
        let other = row(z, edges.columns()[entry] as usize);
        for head in 0..heads {
            let (own, other) = (&own[head * width..][..width], &other[head * width..][..width]);
            let mut sum = Vector::splat(simd, 0.0);
            for at in steps(simd, width) {
                sum = Vector::load(simd, own, at).mul_add(Vector::load(simd, other, at), sum);
            }
            dots[k * heads + head] = sum.sum();
        }
    }
}

/// Sums each head's columns of `x` with that head's `weights`, which start at the tile's first edge.
fn sum_heads(
    mut tile: ViewMut,
    (edges, first): (CsrView, usize),
    weights: &[f32],
    heads: usize,
    x: View,
) {
    let (width, first_entry) = (x.ncols() / heads, edges.offsets()[first] as usize);
    for head in 0..heads {
        let columns = s![.., head * width..(head + 1) * width];
        let weights =
            Weights { values: weights.get(head..).unwrap_or(&[]), first_entry, stride: heads };
        weighted_sums(tile.slice_mut(columns), Set, (edges, first), weights, x.slice(columns));
    }
}
