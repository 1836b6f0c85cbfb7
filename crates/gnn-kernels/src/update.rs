//! The updates of Adam and Adagrad, each in one pass over the parameters.

use pulp::Simd;

use crate::{
    threads::for_parts,
    vector::{Vector, steps},
};

/// The constants of one step of [`adam`].
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f32,
    /// The decay of the first and second moments.
    pub betas: (f32, f32),
    /// Added to the root of the second moment.
    pub epsilon: f32,
    /// `weight_decay · θ` is added to the gradient.
    pub weight_decay: f32,
    /// The number of this step, from 1.
    pub step: u64,
}

/// Weight decay shrinks an unused weight and its moments without end, and subnormal numbers are
/// many times slower on some processors. Nothing above this squares to one.
const NEGLIGIBLE: f32 = 1e-16;

/// Updates `values` and their `moments` (Kingma & Ba 2015), and zeroes `gradients` for the next step.
pub fn adam(values: &mut [f32], gradients: &mut [f32], moments: [&mut [f32]; 2], step: AdamStep) {
    let ([first, second], len) = (moments, values.len());
    assert_eq!([gradients.len(), first.len(), second.len()], [len; 3], "one of each per value");
    for_parts(len, len * 3 / 2, ((values, gradients), (first, second)), &mut [], |_, part, _| {
        let ((values, gradients), (first, second)) = part;
        vectorized!(|simd| update(simd, [values, gradients, first, second], step));
    });
}

#[inline(always)]
fn update<S: Simd>(simd: S, [values, gradients, first, second]: [&mut [f32]; 4], step: AdamStep) {
    let (beta_1, beta_2) = step.betas;
    let unbias = |beta: f32| (1.0 - f64::from(beta).powf(step.step as f64)).recip() as f32;
    let (rate, unbias_second) = (step.rate * unbias(beta_1), unbias(beta_2));
    for at in steps(simd, values.len()) {
        let value = Vector::load(simd, values, at);
        let gradient = Vector::load(simd, gradients, at);
        let g = value.mul_add(step.weight_decay, gradient).flushed(NEGLIGIBLE);
        let m = Vector::load(simd, first, at).mul_add(beta_1, g * (1.0 - beta_1));
        let v = Vector::load(simd, second, at).mul_add(beta_2, g * g * (1.0 - beta_2));
        let change = m * rate / ((v * unbias_second).sqrt() + step.epsilon);
        (value - change).flushed(NEGLIGIBLE).store(values, at);
        m.flushed(NEGLIGIBLE).store(first, at);
        v.flushed(2.0 * f32::MIN_POSITIVE).store(second, at);
        Vector::splat(simd, 0.0).store(gradients, at);
    }
}

/// Updates `values` and the sums of their squared gradients (Duchi et al. 2011), and zeroes
/// `gradients`. With `rows`, a width and ascending row numbers, only those rows are touched.
pub fn adagrad(
    [values, gradients, squares]: [&mut [f32]; 3],
    rows: Option<(usize, &[u32])>,
    rate: f32,
    decay: f32,
) {
    let len = values.len();
    assert_eq!([gradients.len(), squares.len()], [len; 2], "one of each per value");
    let width = rows.map_or(1, |(width, _)| width);
    let table =
        |values| crate::ViewMut::from_shape((len / width, width), values).expect("whole rows");
    let tables = (table(values), (table(gradients), table(squares)));
    let cycles = 2 * rows.map_or(len, |(width, rows)| width * rows.len());
    for_parts(len / width, cycles, tables, &mut [], |own, (values, (gradients, squares)), _| {
        let [values, gradients, squares] =
            [values, gradients, squares].map(|it| it.into_slice().expect("whole rows"));
        let Some((_, rows)) = rows else {
            return vectorized!(|simd| accumulate(simd, [values, gradients, squares], rate, decay));
        };
        let [first, end] =
            [own.start, own.end].map(|bound| rows.partition_point(|&row| (row as usize) < bound));
        vectorized!(|simd| for &row in &rows[first..end] {
            let at = (row as usize - own.start) * width..(row as usize - own.start + 1) * width;
            accumulate(
                simd,
                [&mut values[at.clone()], &mut gradients[at.clone()], &mut squares[at]],
                rate,
                decay,
            );
        });
    });
}

#[inline(always)]
fn accumulate<S: Simd>(
    simd: S,
    [values, gradients, squares]: [&mut [f32]; 3],
    rate: f32,
    decay: f32,
) {
    for at in steps(simd, values.len()) {
        let value = Vector::load(simd, values, at);
        let g = value.mul_add(decay, Vector::load(simd, gradients, at)).flushed(NEGLIGIBLE);
        let sum = g.mul_add(g, Vector::load(simd, squares, at));
        (value - g * rate / (sum.sqrt() + 1e-10)).flushed(NEGLIGIBLE).store(values, at);
        sum.store(squares, at);
        Vector::splat(simd, 0.0).store(gradients, at);
    }
}
