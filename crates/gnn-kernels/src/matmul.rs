//! The dense product, for the shapes of graph learning: one long side and two short ones.
//!
//! A general library packs both operands on every call and cannot finish a tile in cache. Here
//! only the right operand is packed, once. `cargo bench -p gnn-kernels` times the two.

use ndarray::{Axis, s};
use pulp::Simd;

use crate::{
    Add, Epilogue, View, ViewMut, Write,
    buffers::Aligned,
    copy,
    threads::{GRAIN, for_parts, for_tiles_of, tile_height},
    vector::{Vector, has_plain_rows, prefetch, row, row_mut},
};

/// The most terms summed in one visit to a tile, so that what the visit reads stays in cache.
const DEPTH: usize = 256;
/// The same for a long sum, whose operands both stream from memory.
const STREAMED_DEPTH: usize = 96;
/// A matrix of so many values does not stay in a core's own cache.
const LARGE: usize = 150_000;
/// The rows of a tile that meets such a matrix.
const TALL: usize = 144;

/// `Y = epilogue(A B)`, or `epilogue(Y + A B)`. `A` and `B` may be transposed views.
pub fn matmul(y: ViewMut, write: Write, a: View, b: View, epilogue: Epilogue) {
    assert_eq!((a.nrows(), b.ncols()), y.dim(), "shape of the product");
    assert_eq!(a.ncols(), b.nrows(), "inner size of the product");
    let (height, depth, width) = (a.nrows(), a.ncols(), b.ncols());
    let cycles = product_cycles(height, depth, width);

    // A transposed `A` is read across its rows, which only pays if many of them share each term.
    let is_long = depth > 2 * height.max(DEPTH) && (has_plain_rows(&a) || depth > 16 * height);
    if is_long || (!has_plain_rows(&a) && height < DEPTH + DEPTH / 2) || depth == 0 {
        // A weight gradient: threads share the terms of the sum, since the rows are few.
        let mut sums = vec![0.0; height * width];
        for_parts(depth, cycles, (), &mut sums, |terms, (), sums| {
            let mut sums = ViewMut::from_shape((height, width), sums).expect("sized above");
            let mut packed = Packed::new(STREAMED_DEPTH.min(depth), width);
            for start in terms.clone().step_by(STREAMED_DEPTH) {
                let terms = start..terms.end.min(start + STREAMED_DEPTH);
                packed.fill(b.slice(s![terms.clone(), ..]));
                let next = terms.end..depth.min(terms.end + STREAMED_DEPTH);
                let next = [a.slice(s![.., next.clone()]), b.slice(s![next, ..])];
                packed.multiply(sums.view_mut(), Add, a.slice(s![.., terms]), next);
            }
        });
        copy(y, write, View::from_shape((height, width), &sums).expect("sized above"), epilogue);
        return;
    }

    Factor::new(b).multiply(y, write, a, epilogue);
}

/// `Y = A B` or `Y + A B` on this thread, for operands that are in its cache.
pub(crate) fn small_product(y: ViewMut, write: Write, a: View, b: View) {
    let mut packed = Packed::new(b.nrows(), b.ncols());
    packed.fill(b);
    packed.multiply(y, write, a, [View::from_shape((0, 0), &[]).expect("no values"); 2]);
}

fn product_cycles(height: usize, depth: usize, width: usize) -> usize {
    height * (depth + 8) * width.next_multiple_of(16) / 28
}

/// A right operand `B`, packed once for any number of products.
pub struct Factor {
    /// For each [`DEPTH`] terms.
    packed: Vec<Packed>,
    shape: (usize, usize),
}

impl Factor {
    /// # Panics
    /// If `b` has no rows.
    pub fn new(b: View) -> Self {
        assert!(b.nrows() > 0, "a product has at least one term");
        let chunks: Vec<View> = b.axis_chunks_iter(Axis(0), DEPTH).collect();
        let mut packed: Vec<Packed> =
            chunks.iter().map(|chunk| Packed::new(chunk.nrows(), b.ncols())).collect();
        for_parts(chunks.len(), b.len(), &mut packed[..], &mut [], |own, packed, _| {
            packed.iter_mut().zip(&chunks[own]).for_each(|(packed, &chunk)| packed.fill(chunk));
        });
        Self { packed, shape: b.dim() }
    }

    /// As [`matmul`].
    pub fn multiply(&self, y: ViewMut, write: Write, a: View, epilogue: Epilogue) {
        let (height, (depth, width)) = (a.nrows(), self.shape);
        assert_eq!((y.dim(), a.ncols()), ((height, width), depth), "shapes of the product");
        let cycles = product_cycles(height, depth, width) + epilogue.cycles((height, width));
        // Each tile reads all of `B`, so one that is not in cache is shared by more rows.
        let (tile, cycles) = match depth * width < LARGE {
            true => (tile_height(width), cycles),
            false => (tile_height(width).max(TALL), cycles.min(height.div_ceil(TALL / 2) * GRAIN)),
        };
        for_tiles_of(tile, y, cycles, |first, mut tile| {
            let rows = first..first + tile.nrows();
            let next = a.slice(s![rows.end..height.min(rows.end + rows.len()), ..]);
            let nothing = a.slice(s![..0, ..]);
            let a = a.slice(s![rows, ..]);
            for (visit, (a, b)) in a.axis_chunks_iter(Axis(1), DEPTH).zip(&self.packed).enumerate()
            {
                let (write, next) = if visit == 0 { (write, next) } else { (Add, nothing) };
                b.multiply(tile.view_mut(), write, a, [next, nothing]);
            }
            epilogue.finish(first, tile);
        });
    }
}

/// The right operand as panels of a few vectors' width, each contiguous and padded with zeros.
struct Packed {
    values: Aligned,
    depth: usize,
    /// The first column and the number of vectors of each panel.
    panels: Vec<(usize, usize)>,
    lanes: usize,
}

impl Packed {
    fn new(depth: usize, width: usize) -> Self {
        let (lanes, widest) = vectorized!(|simd| panel_shape(simd));
        // Even panels: a narrow last one would load more than it multiplies.
        let vectors = width.div_ceil(lanes);
        let count = vectors.div_ceil(widest);
        let start = |panel: usize| vectors * panel / count;
        let panels = (0..count).map(|p| (start(p) * lanes, start(p + 1) - start(p))).collect();
        Self { values: Aligned::zeroed(depth * vectors * lanes), depth, panels, lanes }
    }

    fn fill(&mut self, b: View) {
        self.depth = b.nrows();
        match (has_plain_rows(&b), has_plain_rows(&b.t())) {
            (true, _) => vectorized!(|simd| self.fill_rows(simd, b)),
            (_, true) => self.fill_columns(b.t()),
            _ => self.fill(b.as_standard_layout().view()),
        }
    }

    /// From `Bᵀ`, four of its rows at a time. The padding is left as it is, since no result has it.
    fn fill_columns(&mut self, columns: View) {
        for &(first, vectors) in &self.panels {
            let width = vectors * self.lanes;
            let panel = &mut self.values[first * self.depth..][..width * self.depth];
            for at in (0..width.min(columns.nrows() - first)).step_by(4) {
                let [a, b, c, d] = [0, 1, 2, 3]
                    .map(|next| row(&columns, (first + at + next).min(columns.nrows() - 1)));
                let terms = a.iter().zip(b).zip(c).zip(d);
                for (values, (((&a, &b), &c), &d)) in panel.chunks_exact_mut(width).zip(terms) {
                    values[at..at + 4].copy_from_slice(&[a, b, c, d]);
                }
            }
        }
    }

    #[inline(always)]
    fn fill_rows<S: Simd>(&mut self, simd: S, b: View) {
        for &(column, vectors) in &self.panels {
            let (width, columns) =
                (vectors * S::F32_LANES, b.slice_axis(Axis(1), (column..).into()));
            let panel = &mut self.values[column * self.depth..][..width * self.depth];
            for (k, packed) in panel.chunks_exact_mut(width).enumerate() {
                let (packed, from) = (S::as_mut_simd_f32s(packed).0, row(&columns, k));
                for (v, packed) in packed.iter_mut().enumerate() {
                    *packed = Vector::load(simd, from, v * S::F32_LANES).lanes;
                }
            }
        }
    }

    /// `Y = A B` or `Y + A B`, while asking for the memory of the operands that come `next`.
    fn multiply(&self, mut y: ViewMut, write: Write, a: View, next: [View; 2]) {
        assert_eq!(a.dim(), (y.nrows(), self.depth));
        let mut ahead = Ahead::new(next, self.panels.len() * y.nrows().div_ceil(8));
        for &(column, vectors) in &self.panels {
            let width = vectors * self.lanes;
            let b = &self.values[column * self.depth..][..width * self.depth];
            let rest = y.view_mut().split_at(Axis(1), column).1;
            let own = width.min(rest.ncols());
            let mut y = rest.split_at(Axis(1), own).0;
            vectorized!(|simd| panel(simd, &mut y, write, a, b, &mut ahead));
        }
    }
}

/// The lanes of a vector, and the most vectors in a panel.
#[inline(always)]
fn panel_shape<S: Simd>(_: S) -> (usize, usize) {
    (S::F32_LANES, if S::REGISTER_COUNT >= 32 { 4 } else { 2 })
}

/// Spreads prefetches over a product, so that memory and arithmetic work at the same time.
struct Ahead {
    /// The next address and the end of each operand.
    ranges: [(*const f32, *const f32); 2],
    lines_per_call: [usize; 2],
}

impl Ahead {
    fn new(operands: [View; 2], calls: usize) -> Self {
        let operands = operands.map(|x| x.to_slice_memory_order().unwrap_or(&[]));
        Self {
            ranges: operands.map(|x| (x.as_ptr_range().start, x.as_ptr_range().end)),
            lines_per_call: operands.map(|x| x.len().div_ceil(16 * calls.max(1))),
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        for ((next, end), lines) in self.ranges.iter_mut().zip(self.lines_per_call) {
            for _ in 0..if next < end { lines } else { 0 } {
                prefetch(*next);
                *next = next.wrapping_add(16);
            }
        }
    }
}

#[inline(always)]
fn panel<S: Simd>(simd: S, y: &mut ViewMut, write: Write, a: View, b: &[f32], ahead: &mut Ahead) {
    // As many rows as leave registers for one row of the panel and one value of `A`.
    match (y.ncols().div_ceil(S::F32_LANES), S::REGISTER_COUNT >= 32) {
        (1, _) => row_groups::<S, 8, 1>(simd, y, write, a, b, ahead),
        (2, false) => row_groups::<S, 6, 2>(simd, y, write, a, b, ahead),
        (2, true) => row_groups::<S, 8, 2>(simd, y, write, a, b, ahead),
        (3, true) => row_groups::<S, 8, 3>(simd, y, write, a, b, ahead),
        (4, true) => row_groups::<S, 6, 4>(simd, y, write, a, b, ahead),
        _ => unreachable!("panels are at most as wide as `panel_shape` says"),
    }
}

/// Multiplies `ROWS` rows of `A` at a time by a panel, with all their sums in registers.
#[inline(always)]
fn row_groups<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    y: &mut ViewMut,
    write: Write,
    a: View,
    b: &[f32],
    ahead: &mut Ahead,
) {
    let (height, depth) = a.dim();
    assert_eq!(b.len(), depth * VECTORS * S::F32_LANES);
    let (row_stride, term_stride) = (a.strides()[0], a.strides()[1]);
    let is_whole = y.dim() == (height, VECTORS * S::F32_LANES) && has_plain_rows(y);
    let y_stride = y.strides()[0];
    for first in (0..height).step_by(ROWS) {
        ahead.advance();
        // A last, short group repeats its final row and discards the repeats.
        let rows: [*const f32; ROWS] = std::array::from_fn(|r| {
            a.as_ptr().wrapping_offset((first + r).min(height - 1) as isize * row_stride)
        });
        let mut sums = [[Vector::splat(simd, 0.0); VECTORS]; ROWS];
        for k in 0..depth {
            let mut b_k = [Vector::splat(simd, 0.0); VECTORS];
            for v in 0..VECTORS {
                // SAFETY: the length of `b` was checked above.
                b_k[v] =
                    unsafe { Vector::read(simd, b.as_ptr().add((k * VECTORS + v) * S::F32_LANES)) };
            }
            for r in 0..ROWS {
                // SAFETY: the row is below `height` and `k` is below `depth`, the shape of `a`.
                let a_rk = unsafe { *rows[r].offset(k as isize * term_stride) };
                for v in 0..VECTORS {
                    sums[r][v] = b_k[v].mul_add(a_rk, sums[r][v]);
                }
            }
        }
        if is_whole && first + ROWS <= height {
            for r in 0..ROWS {
                let start = y.as_mut_ptr().wrapping_offset((first + r) as isize * y_stride);
                for v in 0..VECTORS {
                    // SAFETY: the row exists, and has `VECTORS` whole vectors of adjacent values.
                    unsafe { sums[r][v].write_to(write, start.add(v * S::F32_LANES)) };
                }
            }
            continue;
        }
        for r in 0..ROWS {
            if first + r < height {
                let y = row_mut(y, first + r);
                for v in 0..VECTORS {
                    sums[r][v].write(write, y, v * S::F32_LANES);
                }
            }
        }
    }
}
