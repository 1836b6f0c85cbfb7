//! The most arithmetic that this machine can do.

use std::{hint::black_box, time::Instant};

use pulp::{Arch, Simd, WithSimd};

/// Enough independent sums to fill two pipelines of depth five, few enough for 16 registers.
const SUMS: usize = 12;
const ROUNDS: usize = 20_000_000;

/// Floating-point operations per second, from fused multiply-adds in registers on every thread.
pub fn flops() -> f64 {
    let attempt = |_| {
        let start = Instant::now();
        let operations: usize =
            rayon::broadcast(|_| Arch::new().dispatch(MultiplyAdd)).iter().sum();
        operations as f64 / start.elapsed().as_secs_f64()
    };
    (0..5).map(attempt).fold(0.0, f64::max)
}

struct MultiplyAdd;

impl WithSimd for MultiplyAdd {
    /// The number of operations done.
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let half = black_box(simd.splat_f32s(0.5));
        let mut sums = black_box([half; SUMS]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_f32s(*sum, half, half);
            }
        }
        black_box(sums);
        2 * ROUNDS * SUMS * S::F32_LANES
    }
}
