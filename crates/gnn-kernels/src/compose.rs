//! Combining two rows column by column, as entities are combined with relations.

use graph_core::CsrView;
use pulp::Simd;

use crate::{
    Set, View, ViewMut, Write,
    aggregate::look_ahead,
    rows::pass_cycles,
    threads::for_parts,
    vector::{Vector, dot, row, row_mut, steps},
};

/// A function of two rows of one width. A complex row holds its real parts and then its imaginary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `a + b`.
    Sum,
    /// `a − b`.
    Difference,
    /// `a ⊙ b`.
    Product,
    /// `a ⊙ b` of complex rows.
    Complex,
    /// `conj(a) ⊙ b` of complex rows.
    Conjugate,
    /// `a`.
    First,
    /// `−a`.
    Negative,
}

/// Which rows are combined.
#[derive(Clone, Copy, Debug)]
pub enum Terms<'a> {
    /// `Yᵢ = op(Aᵢ, Bᵢ)`.
    Aligned,
    /// `Yᵢ = Σₑ wₑ op(A[columnₑ], B[otherₑ])` over the entries of row `i`, given `other` for each.
    Summed(CsrView<'a>, &'a [u32]),
}

impl Operation {
    /// For `Y = op(A, B)`, the operations that give `∂A` from `∂Y` and `B`, and `∂B` from `∂Y` and
    /// `A`. Each comes with whether `∂Y` is its first operand.
    ///
    /// # Panics
    /// For [`Operation::First`] and [`Operation::Negative`], which serve only as gradients.
    pub fn gradients(self) -> [(Self, bool); 2] {
        match self {
            Self::Sum => [(Self::First, true); 2],
            Self::Difference => [(Self::First, true), (Self::Negative, true)],
            Self::Product => [(Self::Product, true); 2],
            Self::Complex => [(Self::Conjugate, false); 2],
            Self::Conjugate => [(Self::Conjugate, true), (Self::Complex, true)],
            Self::First | Self::Negative => panic!("{self:?} has one operand"),
        }
    }

    /// `y += weight · op(a, b)`.
    #[inline(always)]
    fn add<S: Simd>(self, simd: S, y: &mut [f32], weight: f32, a: &[f32], b: &[f32]) {
        if let Self::Complex | Self::Conjugate = self {
            let (half, sign) = (y.len() / 2, if self == Self::Complex { weight } else { -weight });
            let ((y_re, y_im), (a_re, a_im), (b_re, b_im)) =
                (y.split_at_mut(half), a.split_at(half), b.split_at(half));
            for at in steps(simd, half) {
                let (a_re, a_im) =
                    (Vector::load(simd, a_re, at) * weight, Vector::load(simd, a_im, at) * sign);
                let (b_re, b_im) = (Vector::load(simd, b_re, at), Vector::load(simd, b_im, at));
                (a_re * b_re - a_im * b_im).add_to(y_re, at);
                a_re.mul_add(b_im, a_im * b_re).add_to(y_im, at);
            }
            return;
        }
        for at in steps(simd, y.len()) {
            let (a, b) = (Vector::load(simd, a, at), Vector::load(simd, b, at));
            let value = match self {
                Self::Sum => a + b,
                Self::Difference => a - b,
                Self::Product => a * b,
                Self::Negative => a * -1.0,
                _ => a,
            };
            (value * weight).add_to(y, at);
        }
    }
}

/// Sets or adds to `Y` as `terms` says.
pub fn compose(y: ViewMut, write: Write, operation: Operation, terms: Terms, [a, b]: [View; 2]) {
    assert_eq!([a.ncols(), b.ncols()], [y.ncols(); 2], "widths of the operands");
    let count = match terms {
        Terms::Aligned => y.nrows(),
        Terms::Summed(entries, others) => {
            assert_eq!(
                (entries.height(), entries.columns().len()),
                (y.nrows(), others.len()),
                "terms"
            );
            others.len()
        }
    };
    for_parts(y.nrows(), 3 * pass_cycles((count, y.ncols())), y, &mut [], |rows, mut part, _| {
        vectorized!(|simd| for i in rows.clone() {
            let y = row_mut(&mut part, i - rows.start);
            if write == Set {
                y.fill(0.0);
            }
            let Terms::Summed(entries, others) = terms else {
                operation.add(simd, y, 1.0, row(&a, i), row(&b, i));
                continue;
            };
            for entry in entries.span(i) {
                look_ahead(entries.columns(), entry, &a);
                look_ahead(others, entry, &b);
                let (a, b) =
                    (row(&a, entries.columns()[entry] as usize), row(&b, others[entry] as usize));
                operation.add(simd, y, entries.values()[entry], a, b);
            }
        });
    });
}

/// `dots[i] = A[rows[i]] · Bᵢ`.
pub fn row_dots(dots: &mut [f32], a: View, rows: &[u32], b: View) {
    assert_eq!([dots.len(), rows.len()], [b.nrows(); 2], "one product for each row");
    for_parts(b.nrows(), pass_cycles(b.dim()), dots, &mut [], |part, dots, _| {
        vectorized!(|simd| for i in part.clone() {
            dots[i - part.start] = dot(simd, row(&a, rows[i] as usize), row(&b, i));
        });
    });
}

/// `Y[rows[i]] += Xᵢ`, where a row may come up more than once.
pub fn scatter(y: ViewMut, rows: &[u32], x: View) {
    assert_eq!(x.dim(), (rows.len(), y.ncols()), "shape of the scattered rows");
    assert!(rows.iter().all(|&to| (to as usize) < y.nrows()), "a row past the end");
    // Each part scans all the ids, so there are only a few.
    for_parts(
        y.nrows(),
        (2 * pass_cycles(x.dim())).min(500_000),
        y,
        &mut [],
        |own, mut part, _| {
            vectorized!(|simd| for (i, &to) in rows.iter().enumerate() {
                if own.contains(&(to as usize)) {
                    crate::rows::copy_row(
                        simd,
                        row_mut(&mut part, to as usize - own.start),
                        Write::Add,
                        1.0,
                        row(&x, i),
                    );
                }
            });
        },
    );
}

/// Returns `Σᵢ wᵢ Σₖ |xᵢₖ|³` and adds its gradient `3 wᵢ |x| x` to `∂X`. For `complex` rows, `|x|` is
/// the modulus.
pub fn cubed_norms(
    d_x: ViewMut,
    x: View,
    weights: impl Fn(usize) -> f32 + Sync,
    complex: bool,
) -> f32 {
    assert_eq!(d_x.dim(), x.dim(), "shapes of a matrix and its gradient");
    let (mut total, half) = ([0.0], if complex { x.ncols() / 2 } else { x.ncols() });
    for_parts(x.nrows(), 3 * pass_cycles(x.dim()), d_x, &mut total, |rows, mut part, total| {
        vectorized!(|simd| for i in rows.clone() {
            let ((d_re, d_im), (re, im)) =
                (row_mut(&mut part, i - rows.start).split_at_mut(half), row(&x, i).split_at(half));
            let (weight, mut cubes) = (weights(i), Vector::splat(simd, 0.0));
            for at in steps(simd, half) {
                let im_at = at.min(im.len());
                let (re, im) = (Vector::load(simd, re, at), Vector::load(simd, im, im_at));
                let square = re.mul_add(re, im * im);
                let size = square.sqrt();
                cubes = square.mul_add(size, cubes);
                (re * size * (3.0 * weight)).add_to(d_re, at);
                if complex {
                    (im * size * (3.0 * weight)).add_to(d_im, at);
                }
            }
            total[0] += weight * cubes.sum();
        });
    });
    total[0]
}
