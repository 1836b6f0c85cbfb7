//! Adam's update, in one pass over the parameters.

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
