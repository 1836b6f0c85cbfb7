//! Passes over one query's scores of many candidates.

use pulp::Simd;

use crate::vector::{Vector, first_lanes, steps};

/// Replaces each score by `exp(score + offset − m)`, where `m` is the largest such exponent but at
/// least `floor`. Returns `m` and the sum of the results. An offset of `f32::MIN` leaves a score out.
pub fn exponentiate(scores: &mut [f32], offsets: &[f32], floor: f32) -> (f32, f32) {
    assert_eq!(scores.len(), offsets.len(), "one offset for each score");
    vectorized!(|simd| exponentiate_with(simd, scores, offsets, floor))
}

#[inline(always)]
fn exponentiate_with<S: Simd>(
    simd: S,
    scores: &mut [f32],
    offsets: &[f32],
    floor: f32,
) -> (f32, f32) {
    let [mut largest, mut total] = [Vector::splat(simd, floor), Vector::splat(simd, 0.0)];
    for at in steps(simd, scores.len()) {
        largest = largest.max(exponents(simd, scores, offsets, at));
    }
    let largest = largest.largest();
    for at in steps(simd, scores.len()) {
        let power = (exponents(simd, scores, offsets, at) - largest).exp();
        power.store(scores, at);
        total = total + power;
    }
    (largest, total.sum())
}

#[inline(always)]
fn exponents<S: Simd>(simd: S, scores: &[f32], offsets: &[f32], at: usize) -> Vector<S> {
    let sum = Vector::load(simd, scores, at) + Vector::load(simd, offsets, at);
    sum.when(first_lanes(simd, scores.len() - at), f32::MIN)
}

/// How many `scores` are above `target`, and how many equal it.
pub fn count_rivals(scores: &[f32], target: f32) -> (usize, usize) {
    vectorized!(|_simd| {
        let (mut above, mut equal) = (0u32, 0u32);
        for &score in scores {
            above += u32::from(score > target);
            equal += u32::from(score == target);
        }
        (above as usize, equal as usize)
    })
}

/// Replaces each value by `change(value, other)`, which should be plain arithmetic: it is compiled
/// for the processor's vectors.
pub fn zip_values(values: &mut [f32], others: &[f32], change: impl Fn(f32, f32) -> f32) {
    vectorized!(|_simd| for (value, &other) in values.iter_mut().zip(others) {
        *value = change(*value, other);
    });
}

/// Runs `body`, which should be marked `#[inline(always)]` as should all that it calls, compiled
/// for the processor's vectors.
pub fn with_vectors<R>(body: impl FnOnce() -> R) -> R {
    vectorized!(|_simd| body())
}

/// As [`zip_values`], of the values alone.
pub fn map_values(values: &mut [f32], change: impl Fn(f32) -> f32) {
    vectorized!(|_simd| for value in values.iter_mut() {
        *value = change(*value);
    });
}
