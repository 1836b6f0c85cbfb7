//! The passes behind layer and batch normalisation.

use pulp::Simd;

use crate::{
    Epilogue, View, ViewMut, Write,
    rows::pass_cycles,
    threads::{for_parts, for_tiles},
    vector::{Vector, first_lanes, row, row_mut, steps},
};

/// `Yᵢ = epilogue(gain ⊙ X̂ᵢ)`, where `X̂ᵢ = (Xᵢ − mean) / √(variance + epsilon)` along the row.
pub fn layer_norm(y: ViewMut, x: View, gain: &[f32], epsilon: f32, epilogue: Epilogue) {
    assert_eq!((y.dim(), gain.len()), (x.dim(), x.ncols()), "shapes");
    for_tiles(y, 3 * pass_cycles(x.dim()), |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            let (y, x) =
                (row_mut(&mut tile, i), Standardized::new(simd, row(&x, first + i), epsilon));
            for at in steps(simd, y.len()) {
                (x.load(at) * Vector::load(simd, gain, at)).store(y, at);
            }
        });
        epilogue.finish(first, tile);
    });
}

/// The gradient of [`layer_norm`]: `∂gain += Σᵢ ∂Yᵢ ⊙ X̂ᵢ`, and with `G = gain ⊙ ∂Yᵢ`,
/// `∂Xᵢ = (G − mean(G) − X̂ᵢ · mean(G ⊙ X̂ᵢ)) / √(variance + epsilon)`.
pub fn layer_norm_backward(
    (d_x, write): (ViewMut, Write),
    d_gain: &mut [f32],
    x: View,
    (gain, epsilon): (&[f32], f32),
    d_y: View,
) {
    assert_eq!([d_x.dim(), d_y.dim()], [x.dim(); 2], "shapes of the gradients");
    assert_eq!([gain.len(), d_gain.len()], [x.ncols(); 2], "width of the gain");
    for_parts(x.nrows(), 6 * pass_cycles(x.dim()), d_x, d_gain, |rows, mut d_x, d_gain| {
        vectorized!(|simd| for i in rows.clone() {
            let (d_x, d_y) = (row_mut(&mut d_x, i - rows.start), row(&d_y, i));
            let x = Standardized::new(simd, row(&x, i), epsilon);
            let [mut sum, mut along] = [Vector::splat(simd, 0.0); 2];
            for at in steps(simd, d_y.len()) {
                let (d_y, gain) = (Vector::load(simd, d_y, at), Vector::load(simd, gain, at));
                let product = d_y * x.load(at);
                product.add_to(d_gain, at);
                (sum, along) = (d_y.mul_add(gain, sum), product.mul_add(gain, along));
            }
            let (mean, along) = (sum.sum() / d_y.len() as f32, along.sum() / d_y.len() as f32);
            for at in steps(simd, d_y.len()) {
                let g = Vector::load(simd, d_y, at) * Vector::load(simd, gain, at);
                ((g - mean - x.load(at) * along) * x.scale).write(write, d_x, at);
            }
        });
    });
}

/// A row read with mean 0 and variance 1.
struct Standardized<'a, S> {
    simd: S,
    values: &'a [f32],
    mean: f32,
    scale: f32,
}

impl<'a, S: Simd> Standardized<'a, S> {
    #[inline(always)]
    fn new(simd: S, values: &'a [f32], epsilon: f32) -> Self {
        let [mut sum, mut squares] = [Vector::splat(simd, 0.0); 2];
        for at in steps(simd, values.len()) {
            sum = sum + Vector::load(simd, values, at);
        }
        let centred = Self { simd, values, mean: sum.sum() / values.len() as f32, scale: 1.0 };
        for at in steps(simd, values.len()) {
            let x = centred.load(at).when(first_lanes(simd, values.len() - at), 0.0);
            squares = x.mul_add(x, squares);
        }
        Self { scale: (squares.sum() / values.len() as f32 + epsilon).sqrt().recip(), ..centred }
    }

    #[inline(always)]
    fn load(&self, at: usize) -> Vector<S> {
        (Vector::load(self.simd, self.values, at) - self.mean) * self.scale
    }
}

/// `sums += Σᵢ (Aᵢ − a₀) ⊙ (Bᵢ − b₀)`, for two matrices and their centres.
pub fn sum_products(sums: &mut [f32], (a, a_0): (View, &[f32]), (b, b_0): (View, &[f32])) {
    assert_eq!((a.dim(), [sums.len(), a_0.len(), b_0.len()]), (b.dim(), [b.ncols(); 3]), "shapes");
    for_parts(a.nrows(), 2 * pass_cycles(a.dim()), (), sums, |rows, (), sums| {
        vectorized!(|simd| for first in rows.clone().step_by(16) {
            for at in steps(simd, sums.len()) {
                let (a_0, b_0) = (Vector::load(simd, a_0, at), Vector::load(simd, b_0, at));
                let mut sum = Vector::splat(simd, 0.0);
                for i in first..rows.end.min(first + 16) {
                    let (a, b) =
                        (Vector::load(simd, row(&a, i), at), Vector::load(simd, row(&b, i), at));
                    sum = (a - a_0).mul_add(b - b_0, sum);
                }
                sum.add_to(sums, at);
            }
        });
    });
}

/// `Yᵢ = epilogue(shift + Σₖ scaleₖ ⊙ Xₖᵢ)`, or with the old `Yᵢ` added, for pairs `(Xₖ, scaleₖ)`.
pub fn scale_columns(
    y: ViewMut,
    write: Write,
    terms: &[(View, &[f32])],
    shift: &[f32],
    epilogue: Epilogue,
) {
    assert!(
        terms.iter().all(|(x, scale)| x.dim() == y.dim() && scale.len() == y.ncols()),
        "shapes"
    );
    assert_eq!(shift.len(), y.ncols(), "width of the shift");
    let cycles = (1 + terms.len()) * pass_cycles(y.dim());
    for_tiles(y, cycles, |first, mut tile| {
        vectorized!(|simd| for i in 0..tile.nrows() {
            let y = row_mut(&mut tile, i);
            for at in steps(simd, y.len()) {
                let mut sum = Vector::load(simd, shift, at);
                for (x, scale) in terms {
                    sum = Vector::load(simd, row(x, first + i), at)
                        .mul_add(Vector::load(simd, scale, at), sum);
                }
                sum.write(write, y, at);
            }
        });
        epilogue.finish(first, tile);
    });
}
