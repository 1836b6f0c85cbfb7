//! Rows as directions.

use pulp::Simd;

use crate::{
    Add, Epilogue, Set, View, ViewMut,
    rows::{copy_row, pass_cycles},
    threads::{for_parts, for_tiles},
    vector::{Vector, dot, row, row_mut, steps},
};

/// `1 / |x|`, which stays finite for a row of zeros.
#[inline(always)]
pub(crate) fn inverse_length<S: Simd>(simd: S, x: &[f32]) -> f32 {
    (dot(simd, x, x) + 1e-12).sqrt().recip()
}

/// Turns the gradient of `y = scale · x` into that of `x`, where `scale = 1 / |x|`:
/// `∂x = scale (∂y − y (y · ∂y))`.
#[inline(always)]
pub(crate) fn pull_back<S: Simd>(simd: S, d: &mut [f32], x: &[f32], scale: f32) {
    let along = dot(simd, d, x) * scale * scale;
    for at in steps(simd, x.len()) {
        (Vector::load(simd, x, at).mul_add(-along, Vector::load(simd, d, at)) * scale).store(d, at);
    }
}

/// `Yᵢ = epilogue(Xᵢ / |Xᵢ|)`.
pub fn unit_rows(y: ViewMut, x: View, epilogue: Epilogue) {
    assert_eq!(y.dim(), x.dim(), "shapes");
    for_tiles(y, 2 * pass_cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            let x = row(&x, first + i);
            copy_row(simd, row_mut(&mut tile, i), Set, inverse_length(simd, x), x);
        });
        epilogue.finish(first, tile);
    });
}

/// Turns the gradient of [`unit_rows`] into that of `x`.
pub fn unit_rows_backward(d: ViewMut, x: View) {
    assert_eq!(d.dim(), x.dim(), "shapes");
    for_tiles(d, 3 * pass_cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            let x = row(&x, first + i);
            pull_back(simd, row_mut(&mut tile, i), x, inverse_length(simd, x));
        });
    });
}

/// Returns `weight · Σᵢ max(0, cosine − Sᵢ · unit(Hᵢ))`, and adds its gradient to `∂S` and `∂H`.
pub fn angle_hinge([d_s, d_h]: [ViewMut; 2], [s, h]: [View; 2], cosine: f32, weight: f32) -> f32 {
    assert_eq!([d_s.dim(), d_h.dim(), s.dim()], [h.dim(); 3], "shapes");
    let (mut total, cycles) = ([0.0], 3 * pass_cycles(h.dim()));
    for_parts(h.nrows(), cycles, (d_s, d_h), &mut total, |rows, (mut d_s, mut d_h), total| {
        vectorized!(|simd| for i in rows.clone() {
            let (s, h) = (row(&s, i), row(&h, i));
            let scale = inverse_length(simd, h);
            let now = dot(simd, s, h) * scale;
            if now < cosine {
                total[0] += weight * (cosine - now);
                let d_h = row_mut(&mut d_h, i - rows.start);
                copy_row(simd, row_mut(&mut d_s, i - rows.start), Add, -weight * scale, h);
                copy_row(simd, d_h, Add, -weight * scale, s);
                copy_row(simd, d_h, Add, weight * now * scale * scale, h);
            }
        });
    });
    total[0]
}
