//! The sparse product: each output row is a weighted sum of input rows.

use graph_core::CsrView;
use ndarray::s;
use pulp::Simd;

use crate::{
    Epilogue, View, ViewMut, Write,
    threads::for_tiles,
    vector::{Mask, Vector, first_lanes, has_plain_rows, prefetch, row_mut},
};

/// `Y = epilogue(A X)`, or `epilogue(Y + A X)`, for a sparse `A`.
pub fn aggregate(y: ViewMut, write: Write, a: CsrView, x: View, epilogue: Epilogue) {
    let cycles = epilogue.cycles(y.dim());
    aggregate_then(y, write, a, x, cycles, |first, tile| epilogue.finish(first, tile));
}

/// As [`aggregate`], ending each tile with `finish(its first row, tile)`, which takes `cycles` in all.
pub fn aggregate_then(
    y: ViewMut,
    write: Write,
    a: CsrView,
    x: View,
    cycles: usize,
    finish: impl Fn(usize, ViewMut) + Sync,
) {
    assert_eq!((a.height(), a.width()), (y.nrows(), x.nrows()), "shape of the sparse matrix");
    assert_eq!(y.ncols(), x.ncols(), "widths of the input and the output");
    for_tiles(y, gather_cycles(a, x) + cycles, |first, mut tile| {
        let weights = Weights { values: a.values(), first_entry: 0, stride: 1 };
        weighted_sums(tile.view_mut(), write, (a, first), weights, x);
        finish(first, tile);
    });
}

/// Roughly what reading a row of `x` for each entry of `a` costs.
pub(crate) fn gather_cycles(a: CsrView, x: View) -> usize {
    a.height() * 12 + a.columns().len() * (2 + x.ncols() / 10)
}

/// Whether `x` is too large for a core's own cache, so that its rows should be asked for early.
pub(crate) fn is_far(x: &View) -> bool {
    x.nrows() * x.strides()[0].unsigned_abs() > 1 << 19
}

/// How many entries early a row of so many cache lines is asked for, to cover the wait for memory.
#[inline(always)]
fn lead(lines: usize) -> usize {
    match lines {
        0 | 1 => 256,
        2 => 96,
        3 | 4 => 40,
        5..=8 => 16,
        _ => 6,
    }
}

/// Asks for the row of `x` that `rows` names a little after `entry`, if `x` is far.
#[inline(always)]
pub(crate) fn look_ahead(rows: &[u32], entry: usize, x: &View) {
    let lines = x.ncols().div_ceil(16);
    if is_far(x)
        && let Some(&coming) = rows.get(entry + lead(lines))
    {
        let row = x.as_ptr().wrapping_offset(coming as isize * x.strides()[0]);
        (0..lines).for_each(|line| prefetch(row.wrapping_add(16 * line)));
    }
}

/// In head `h`, entry `e` weighs `values[(e − first_entry) · stride + h]`.
#[derive(Clone, Copy)]
pub(crate) struct Weights<'a> {
    pub(crate) values: &'a [f32],
    pub(crate) first_entry: usize,
    pub(crate) stride: usize,
}

/// Fills `tile` from the rows of `a` that start at `first`, a strip of columns at a time. The columns
/// fall into `weights.stride` equal heads, and an entry has one weight for each.
pub(crate) fn weighted_sums(
    mut tile: ViewMut,
    write: Write,
    (a, first): (CsrView, usize),
    weights: Weights,
    x: View,
) {
    let (start, end) = (a.offsets()[first] as usize, a.offsets()[first + tile.nrows()] as usize);
    assert!(has_plain_rows(&x) && a.width() <= x.nrows() && tile.ncols() == x.ncols());
    assert!(weights.first_entry <= start && x.ncols().is_multiple_of(weights.stride));
    assert!((end - weights.first_entry) * weights.stride <= weights.values.len());
    let (far, head_width) = (is_far(&x), x.ncols() / weights.stride);
    let mut done = 0;
    while done < x.ncols() {
        let head = done / head_width;
        let weights = Weights { values: weights.values.get(head..).unwrap_or(&[]), ..weights };
        let strip = Strip { write, a, first, weights, x: x.slice(s![.., done..]), far };
        let (mut tile, in_head) = (tile.slice_mut(s![.., done..]), (head + 1) * head_width - done);
        done += vectorized!(width head_width, |simd| strip.sum_some(simd, &mut tile, head_width, in_head));
    }
}

/// Lets a closure that is given a name carry `#[inline(always)]`.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// The arguments of [`weighted_sums`], checked by it and cut to the columns still to do.
#[derive(Clone, Copy)]
struct Strip<'a> {
    write: Write,
    a: CsrView<'a>,
    first: usize,
    weights: Weights<'a>,
    x: View<'a>,
    far: bool,
}

impl Strip<'_> {
    /// Does as many columns as fit in registers, and says how many: several heads if each is one
    /// vector, and else of the `in_head` that are left of this one.
    #[inline(always)]
    fn sum_some<S: Simd>(self, simd: S, tile: &mut ViewMut, head: usize, in_head: usize) -> usize {
        match (head == S::F32_LANES).then_some(tile.ncols() / S::F32_LANES) {
            Some(8..) => return self.sum::<S, 8, 1, 1>(simd, tile),
            Some(4..) => return self.sum::<S, 4, 1, 1>(simd, tile),
            _ => {}
        }
        let is_one_vector = self.x.strides()[0] == S::F32_LANES as isize && in_head == S::F32_LANES;
        if is_one_vector && !self.far && self.weights.stride == 1 && tile.is_standard_layout() {
            return self.sum_vectors(simd, tile.as_slice_mut().expect("checked"));
        }
        let tile = &mut tile.slice_mut(s![.., ..in_head]);
        match in_head.div_ceil(S::F32_LANES) {
            1 => self.sum::<S, 1, 4, 0>(simd, tile),
            2 => self.sum::<S, 2, 2, 0>(simd, tile),
            3 => self.sum::<S, 3, 2, 0>(simd, tile),
            4 => self.sum::<S, 4, 1, 0>(simd, tile),
            5 | 9 | 10 => self.sum::<S, 5, 1, 0>(simd, tile),
            6 | 7 | 11 | 12 => self.sum::<S, 6, 1, 0>(simd, tile),
            16.. if S::REGISTER_COUNT >= 32 => self.sum::<S, 16, 1, 0>(simd, tile),
            _ => self.sum::<S, 8, 1, 0>(simd, tile),
        }
    }

    /// For matrices in cache whose rows are one vector. The work on a row is then so small that
    /// the general loop's strides and masks would double it.
    #[inline(always)]
    fn sum_vectors<S: Simd>(self, simd: S, tile: &mut [f32]) -> usize {
        let Self { a, weights, x, .. } = self;
        let spans = a.offsets()[self.first..].windows(2);
        for (y, span) in tile.chunks_exact_mut(S::F32_LANES).zip(spans) {
            let (mut entry, end) = (span[0] as usize, span[1] as usize);
            let mut sums = [Vector::splat(simd, 0.0); 2];
            // SAFETY: as in `add_entry`, and each row of `x` is a whole vector.
            let term = inlined(
                #[inline(always)]
                |entry: usize, sum: Vector<S>| unsafe {
                    let source =
                        x.as_ptr().add(*a.columns().get_unchecked(entry) as usize * S::F32_LANES);
                    Vector::read(simd, source)
                        .mul_add(*weights.values.get_unchecked(entry - weights.first_entry), sum)
                },
            );
            while entry + 1 < end {
                sums = [term(entry, sums[0]), term(entry + 1, sums[1])];
                entry += 2;
            }
            if entry < end {
                sums[0] = term(entry, sums[0]);
            }
            (sums[0] + sums[1]).write(self.write, y, 0);
        }
        S::F32_LANES
    }

    /// Sums `VECTORS` vectors of each row, of which only the last may be partial. Narrow rows keep
    /// `CHAINS` sums, so that one multiply-add need not wait for the one before. Each vector's
    /// weight is `NEXT` after the last one's.
    #[inline(always)]
    fn sum<S: Simd, const VECTORS: usize, const CHAINS: usize, const NEXT: usize>(
        self,
        simd: S,
        tile: &mut ViewMut,
    ) -> usize {
        let width = tile.ncols().min(VECTORS * S::F32_LANES);
        let last = first_lanes(simd, width - (VECTORS - 1) * S::F32_LANES);
        for i in 0..tile.nrows() {
            let mut sums = [[Vector::splat(simd, 0.0); VECTORS]; CHAINS];
            let span = self.a.span(self.first + i);
            let mut entry = span.start;
            while CHAINS > 1 && entry + CHAINS <= span.end {
                for chain in 0..CHAINS {
                    self.add_entry(simd, &mut sums[chain], entry + chain, NEXT, last);
                }
                entry += CHAINS;
            }
            while entry < span.end {
                self.add_entry(simd, &mut sums[0], entry, NEXT, last);
                entry += 1;
            }
            let y = &mut row_mut(tile, i)[..width];
            for v in 0..VECTORS {
                let mut total = sums[0][v];
                for chain in 1..CHAINS {
                    total = total + sums[chain][v];
                }
                total.write(self.write, y, v * S::F32_LANES);
            }
        }
        width
    }

    #[inline(always)]
    fn add_entry<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        sums: &mut [Vector<S>; VECTORS],
        entry: usize,
        next: usize,
        last: Mask<S>,
    ) {
        let Self { a, weights, x, .. } = self;
        let row_at = |column: u32| x.as_ptr().wrapping_offset(column as isize * x.strides()[0]);
        let lines = (VECTORS * S::F32_LANES).div_ceil(16);
        if self.far
            && let Some(&coming) = a.columns().get(entry + lead(lines))
        {
            for line in 0..lines {
                prefetch(row_at(coming).wrapping_add(16 * line));
            }
        }
        // SAFETY: a `Csr` keeps its offsets within its entries and its columns below its width;
        // `weighted_sums` checked that width against `x`, and this entry against the weights.
        // `sum` masks the last vector to the width of `x`.
        unsafe {
            let source = row_at(*a.columns().get_unchecked(entry));
            let first_weight = (entry - weights.first_entry) * weights.stride;
            for v in 0..VECTORS {
                let weight = *weights.values.get_unchecked(first_weight + v * next);
                let from = source.add(v * S::F32_LANES);
                let values = match v + 1 < VECTORS {
                    true => Vector::read(simd, from),
                    false => Vector::read_masked(simd, from, last),
                };
                sums[v] = values.mul_add(weight, sums[v]);
            }
        }
    }
}
