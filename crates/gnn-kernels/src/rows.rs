//! Operations that treat each row alone, or add rows up.

use pulp::Simd;

use crate::{
    Epilogue, View, ViewMut, Write,
    aggregate::look_ahead,
    threads::{for_parts, for_tiles},
    vector::{Vector, first_lanes, row, row_mut, steps},
};

/// Roughly what reading a matrix once costs.
pub(crate) fn pass_cycles((height, width): (usize, usize)) -> usize {
    height * (4 + width / 4)
}

/// `Y = epilogue(scale·X)`, or `epilogue(Y + scale·X)`.
pub fn copy_scaled(y: ViewMut, write: Write, scale: f32, x: View, epilogue: Epilogue) {
    assert_eq!(y.dim(), x.dim(), "shapes of a copy");
    for_tiles(y, pass_cycles(x.dim()) + epilogue.cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            copy_row(simd, row_mut(&mut tile, i), write, scale, row(&x, first + i));
        });
        epilogue.finish(first, tile);
    });
}

/// `Y = epilogue(X)`, or `epilogue(Y + X)`.
pub fn copy(y: ViewMut, write: Write, x: View, epilogue: Epilogue) {
    copy_scaled(y, write, 1.0, x, epilogue);
}

#[inline(always)]
pub(crate) fn copy_row<S: Simd>(simd: S, y: &mut [f32], write: Write, scale: f32, x: &[f32]) {
    for at in steps(simd, y.len()) {
        let value = Vector::load(simd, x, at) * scale;
        value.write(write, y, at);
    }
}

/// `Yᵢ = X[rows[i]]`.
pub fn gather(y: ViewMut, x: View, rows: &[u32]) {
    assert_eq!(y.dim(), (rows.len(), x.ncols()), "shape of the gathered rows");
    let cycles = pass_cycles(y.dim());
    for_tiles(y, cycles, |first, mut tile| {
        for i in 0..tile.nrows() {
            look_ahead(rows, first + i, &x);
            row_mut(&mut tile, i).copy_from_slice(row(&x, rows[first + i] as usize));
        }
    });
}

/// `sums += Σᵢ Xᵢ`.
pub fn sum_rows(sums: &mut [f32], x: View) {
    assert_eq!(sums.len(), x.ncols(), "width of the sums");
    for_parts(x.nrows(), pass_cycles(x.dim()), (), sums, |rows, (), sums| {
        // Several rows for each store: a load that follows a partial store has to wait for it.
        vectorized!(|simd| for first in rows.clone().step_by(16) {
            sum_few_rows(simd, sums, x, first..rows.end.min(first + 16));
        });
    });
}

#[inline(always)]
fn sum_few_rows<S: Simd>(simd: S, sums: &mut [f32], x: View, rows: std::ops::Range<usize>) {
    for at in steps(simd, sums.len()) {
        let mut sum = Vector::splat(simd, 0.0);
        for i in rows.clone() {
            sum = sum + Vector::load(simd, row(&x, i), at);
        }
        sum.add_to(sums, at);
    }
}

/// `Pᵢ = softmax(Xᵢ)`.
pub fn softmax(p: ViewMut, x: View) {
    assert_eq!(p.dim(), x.dim(), "shapes of the logits and the probabilities");
    for_tiles(p, x.nrows() * (40 + x.ncols()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            softmax_row(simd, row_mut(&mut tile, i), row(&x, first + i));
        });
    });
}

#[inline(always)]
fn softmax_row<S: Simd>(simd: S, p: &mut [f32], x: &[f32]) {
    let mut largest = Vector::splat(simd, f32::MIN);
    for at in steps(simd, x.len()) {
        largest = largest.max(logits(simd, x, at));
    }
    let largest = largest.largest();
    let mut total = Vector::splat(simd, 0.0);
    for at in steps(simd, x.len()) {
        total = total + (logits(simd, x, at) - largest).exp();
    }
    // Computing the exponentials again is cheaper than reading back a partial store.
    let scale = total.sum().recip();
    for at in steps(simd, x.len()) {
        ((logits(simd, x, at) - largest).exp() * scale).store(p, at);
    }
}

/// As [`Vector::load`], padded with logits of probability 0.
#[inline(always)]
fn logits<S: Simd>(simd: S, x: &[f32], at: usize) -> Vector<S> {
    Vector::load(simd, x, at).when(first_lanes(simd, x.len() - at), f32::MIN)
}
