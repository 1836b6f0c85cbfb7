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
    assert_eq!((a.height(), a.width()), (y.nrows(), x.nrows()), "shape of the sparse matrix");
    assert_eq!(y.ncols(), x.ncols(), "widths of the input and the output");
    let cycles = gather_cycles(a, x) + epilogue.cycles(y.dim());
    for_tiles(y, cycles, |first, mut tile| {
        let weights = Weights { values: a.values(), first_entry: 0, stride: 1 };
        weighted_sums(tile.view_mut(), write, (a, first), weights, x);
        epilogue.finish(first, tile);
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

/// Entry `e` weighs `values[(e − first_entry) · stride]`.
#[derive(Clone, Copy)]
pub(crate) struct Weights<'a> {
    pub(crate) values: &'a [f32],
    pub(crate) first_entry: usize,
    pub(crate) stride: usize,
}

/// Fills `tile` from the rows of `a` that start at `first`, a strip of columns at a time.
pub(crate) fn weighted_sums(
    mut tile: ViewMut,
    write: Write,
    (a, first): (CsrView, usize),
    weights: Weights,
    x: View,
) {
    let (start, end) = (a.offsets()[first] as usize, a.offsets()[first + tile.nrows()] as usize);
    assert!(has_plain_rows(&x) && a.width() <= x.nrows() && tile.ncols() == x.ncols());
    assert!(weights.first_entry <= start);
    assert!(
        start == end || (end - 1 - weights.first_entry) * weights.stride < weights.values.len()
    );
    let far = is_far(&x);
    let mut done = 0;
    while done < x.ncols() {
        let strip = Strip { write, a, first, weights, x: x.slice(s![.., done..]), far };
        let mut tile = tile.slice_mut(s![.., done..]);
        done += vectorized!(|simd| strip.sum_widest(simd, &mut tile));
    }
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
    /// Does as many columns as fit in registers, and says how many.
    #[inline(always)]
    fn sum_widest<S: Simd>(self, simd: S, tile: &mut ViewMut) -> usize {
        match tile.ncols().div_ceil(S::F32_LANES) {
            1 => self.sum::<S, 1, 4>(simd, tile),
            2 => self.sum::<S, 2, 2>(simd, tile),
            3 => self.sum::<S, 3, 2>(simd, tile),
            4 => self.sum::<S, 4, 1>(simd, tile),
            5 | 9 | 10 => self.sum::<S, 5, 1>(simd, tile),
            6 | 7 | 11 | 12 => self.sum::<S, 6, 1>(simd, tile),
            16.. if S::REGISTER_COUNT >= 32 => self.sum::<S, 16, 1>(simd, tile),
            _ => self.sum::<S, 8, 1>(simd, tile),
        }
    }

    /// Sums `VECTORS` vectors of each row, of which only the last may be partial. Narrow rows keep
    /// `CHAINS` sums, so that one multiply-add need not wait for the one before.
    #[inline(always)]
    fn sum<S: Simd, const VECTORS: usize, const CHAINS: usize>(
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
                    self.add_entry(simd, &mut sums[chain], entry + chain, last);
                }
                entry += CHAINS;
            }
            while entry < span.end {
                self.add_entry(simd, &mut sums[0], entry, last);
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
            let weight =
                *weights.values.get_unchecked((entry - weights.first_entry) * weights.stride);
            for v in 0..VECTORS {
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
