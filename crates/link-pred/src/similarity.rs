//! How near a query is to an entity, always by way of one dense product.
//!
//! Each side is lifted so that `z = q̃ · t̃` is all that the score depends on:
//!
//! ```text
//! dot         q̃ = q                  t̃ = t                s = z
//! distance    q̃ = (−2q, |q|², 1)     t̃ = (t, 1, |t|²)     s = −√z
//! hyperbolic  q̃ = (−k q, c, 0)       t̃ = (k t, c, 0)      s = −arcosh² z
//! ```
//! For a tangent vector `x`, `c = cosh 2|x|` and `k = sinh 2|x| / |x|` give its point on the
//! hyperboloid, whose distances are those of the Poincaré ball.

use gnn_kernels::{Buffers, Matrix, View, ViewMut, for_parts, map_values, zip_values};
use gnn_layers::Held;

use crate::Scorer;

/// Distances below this count as this, since the root has no slope at 0.
const NEAREST: f32 = 1e-2;
/// Tangent vectors count as at most this long, beyond which `f32` cannot tell near points apart.
const LONGEST: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Similarity {
    Dot,
    Distance,
    Hyperbolic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Query,
    Entity,
}

impl Similarity {
    pub(crate) fn of(scorer: Scorer) -> Self {
        match scorer {
            Scorer::Distmult | Scorer::Complex | Scorer::Conve | Scorer::Convtranse => Self::Dot,
            Scorer::Transe | Scorer::Rotate => Self::Distance,
            Scorer::Hyperbolic => Self::Hyperbolic,
        }
    }

    /// For a vector `x` of this squared length: the factor of `x` and the two further columns, and
    /// the derivatives of those three in the square.
    fn coefficients(self, side: Side, square: f32) -> [[f32; 3]; 2] {
        match (self, side) {
            (Self::Distance, Side::Query) => [[-2.0, square, 1.0], [0.0, 1.0, 0.0]],
            (Self::Distance, Side::Entity) => [[1.0, 1.0, square], [0.0, 0.0, 1.0]],
            _ => {
                let (length, sign) = (
                    f64::from(square).sqrt().max(1e-4),
                    if side == Side::Query { -1.0 } else { 1.0 },
                );
                let (angle, slope) = if length < LONGEST.into() {
                    (2.0 * length, 2.0)
                } else {
                    (2.0 * f64::from(LONGEST), 0.0)
                };
                let (c, k) = (angle.cosh(), angle.sinh() / length);
                let [d_k, d_c] =
                    [(slope * c - k) / length, slope * angle.sinh()].map(|it| it / (2.0 * length));
                [[sign * k, c, 0.0], [sign * d_k, d_c, 0.0]].map(|part| part.map(|it| it as f32))
            }
        }
    }

    pub(crate) fn lift<'a>(self, side: Side, x: View<'a>, buffers: &Buffers) -> Held<'a> {
        if self == Self::Dot {
            return Held::Borrowed(x);
        }
        let (width, mut lifted) = (x.ncols(), buffers.matrix(x.nrows(), x.ncols() + 2));
        for_rows(lifted.view_mut(), |i, y| {
            let x = x.row(i);
            let [[factor, first, second], _] = self.coefficients(side, x.dot(&x));
            zip_values(&mut y[..width], x.to_slice().expect("plain rows"), |_, x| factor * x);
            y[width..].copy_from_slice(&[first, second]);
        });
        Held::Owned(lifted)
    }

    /// `∂x`, from the gradient of its lifted form.
    pub(crate) fn lower(self, side: Side, x: View, d_lifted: Matrix, buffers: &Buffers) -> Matrix {
        if self == Self::Dot {
            return d_lifted;
        }
        let (width, mut d_x) = (x.ncols(), buffers.matrix(x.nrows(), x.ncols()));
        for_rows(d_x.view_mut(), |i, d_x| {
            let (x, (d_y, more)) =
                (x.row(i), d_lifted.values()[i * (width + 2)..][..width + 2].split_at(width));
            let [[factor, ..], slopes] = self.coefficients(side, x.dot(&x));
            let along = if slopes[0] == 0.0 { 0.0 } else { x.dot(&ndarray::aview1(d_y)) };
            let d_square = slopes[0] * along + slopes[1] * more[0] + slopes[2] * more[1];
            d_x.copy_from_slice(d_y);
            zip_values(d_x, x.to_slice().expect("plain rows"), |d_y, x| {
                factor * d_y + 2.0 * d_square * x
            });
        });
        d_x
    }

    /// Turns each `z` into `s`. A NaN stays one.
    pub(crate) fn finish(self, values: &mut [f32]) {
        let at_least = |least: f32, z: f32| if z < least { least } else { z };
        match self {
            Self::Dot => {}
            Self::Distance => map_values(values, |z| -at_least(NEAREST * NEAREST, z).sqrt()),
            Self::Hyperbolic => map_values(values, |z| -at_least(1.0, z).acosh().powi(2)),
        }
    }

    /// Turns each `∂s` into `∂z`, given the `scores`.
    pub(crate) fn backward(self, d: &mut [f32], scores: &[f32]) {
        match self {
            Self::Dot => {}
            Self::Distance => zip_values(d, scores, |d, s| d / (2.0 * s)),
            Self::Hyperbolic => zip_values(d, scores, |d, s| {
                let distance = (-s).sqrt().max(NEAREST);
                -2.0 * d * distance / distance.sinh()
            }),
        }
    }
}

/// Calls `work` with the number and the values of each row, in parallel.
pub(crate) fn for_rows(y: ViewMut, work: impl Fn(usize, &mut [f32]) + Sync) {
    for_parts(y.nrows(), y.nrows() * (50 + y.ncols()), y, &mut [], |rows, mut part, _| {
        for (i, row) in rows.zip(part.rows_mut()) {
            work(i, row.into_slice().expect("plain rows"));
        }
    });
}
