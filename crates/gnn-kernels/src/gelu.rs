//! `GELU(x) = x Φ(x)`, which is no [`Activation`](crate::Activation): its slope needs its input.

use pulp::Simd;

use crate::{
    View, ViewMut, Write,
    rows::pass_cycles,
    threads::for_tiles,
    vector::{Vector, row, row_mut, steps},
};

/// The normal distribution function and its density, to 1e-7 (Abramowitz & Stegun, 26.2.17).
#[inline(always)]
fn normal<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let one = Vector::splat(x.simd, 1.0);
    let (t, density) =
        (one / x.max(x * -1.0).mul_add(0.231_641_9, 1.0), (x * x * -0.5).exp() * 0.398_942_3);
    let mut series = Vector::splat(x.simd, 1.330_274_5);
    for coefficient in [-1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_54] {
        series = series.mul_add(t, coefficient);
    }
    let tail = density * series * t;
    (tail.when(x.below(0.0), one - tail), density)
}

/// `Y = GELU(X)`.
pub fn gelu(y: ViewMut, x: View) {
    assert_eq!(y.dim(), x.dim(), "shapes");
    for_tiles(y, 4 * pass_cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            for at in steps(simd, x.ncols()) {
                let x = Vector::load(simd, row(&x, first + i), at);
                (x * normal(x).0).store(row_mut(&mut tile, i), at);
            }
        });
    });
}

/// `∂X = ∂Y (Φ(X) + X φ(X))`.
pub fn gelu_backward(d_x: ViewMut, write: Write, x: View, d_y: View) {
    assert_eq!([d_x.dim(), d_y.dim()], [x.dim(); 2], "shapes");
    for_tiles(d_x, 4 * pass_cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            for at in steps(simd, x.ncols()) {
                let x = Vector::load(simd, row(&x, first + i), at);
                let (below, density) = normal(x);
                let d = Vector::load(simd, row(&d_y, first + i), at) * x.mul_add(density, below);
                d.write(write, row_mut(&mut tile, i), at);
            }
        });
    });
}
