//! Dropout as a hash of what is dropped, so that no mask is stored.

use graph_core::mix;
use pulp::Simd;

use crate::{
    threads::for_parts,
    vector::{Vector, lane_numbers, steps},
};

/// One draw of a dropout mask over all nodes and columns, or all edges.
///
/// Whether a value survives depends on the key and on its global identity alone: not on which other
/// rows are computed, nor on which thread or machine computes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dropout {
    key: u64,
    /// A value survives if its 32-bit hash is at least this.
    threshold: u32,
    scale: f32,
}

/// Spreads consecutive columns over all 32 bits: 2³² over the golden ratio.
const COLUMN_STEP: u32 = 0x9e37_79b9;
/// The multipliers of Wellons' `lowbias32` hash.
const MULTIPLIERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

impl Dropout {
    /// Zeroes each value with probability `rate` and scales the rest by `1 / (1 − rate)`.
    /// `key` tells this draw from all others: the seed, the step, the layer.
    ///
    /// # Panics
    /// Unless `0 ≤ rate < 1`.
    pub fn new(rate: f32, key: &[u64]) -> Self {
        assert!((0.0..1.0).contains(&rate), "dropout rate {rate}");
        Self {
            key: key.iter().fold(0, |hash, part| mix(hash ^ part)),
            threshold: (f64::from(rate) * 2f64.powi(32)) as u32,
            scale: (1.0 - rate).recip(),
        }
    }

    /// What a surviving value is multiplied by.
    pub fn scale(self) -> f32 {
        self.scale
    }

    /// What the value in `column` of node or edge `id` is multiplied by: 0 or the scale.
    pub fn factor(self, id: u32, column: usize) -> f32 {
        self.factor_of(self.start(id, column))
    }

    /// What the sparse entry with this key is multiplied by: 0 or the scale.
    pub fn entry_factor(self, key: u32) -> f32 {
        self.factor_of(key ^ self.key as u32)
    }

    fn factor_of(self, bits: u32) -> f32 {
        let bits = (bits ^ (bits >> 16)).wrapping_mul(MULTIPLIERS[0]);
        let bits = (bits ^ (bits >> 15)).wrapping_mul(MULTIPLIERS[1]);
        if bits >= self.threshold { self.scale } else { 0.0 }
    }

    #[inline(always)]
    fn start(self, id: u32, column: usize) -> u32 {
        let row = (mix(self.key ^ u64::from(id)) >> 32) as u32;
        row.wrapping_add((column as u32).wrapping_mul(COLUMN_STEP))
    }

    /// `x` times [`Dropout::factor`], for the columns from `column` on.
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, x: Vector<S>, id: u32, column: usize) -> Vector<S> {
        let simd = x.simd;
        let offsets = simd.mul_u32s(lane_numbers::<S>(), simd.splat_u32s(COLUMN_STEP));
        self.apply_to_bits(x, simd.add_u32s(offsets, simd.splat_u32s(self.start(id, column))))
    }

    #[inline(always)]
    fn apply_to_bits<S: Simd>(self, x: Vector<S>, mut bits: S::u32s) -> Vector<S> {
        let simd = x.simd;
        for (shift, multiplier) in [(16, MULTIPLIERS[0]), (15, MULTIPLIERS[1])] {
            bits = simd.xor_u32s(bits, simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(shift)));
            bits = simd.mul_u32s(bits, simd.splat_u32s(multiplier));
        }
        let survives = simd.greater_than_or_equal_u32s(bits, simd.splat_u32s(self.threshold));
        (x * self.scale).when(survives, 0.0)
    }
}

/// `dropped[e] = values[e] · dropout.entry_factor(keys[e])`, for the entries of a sparse matrix.
pub fn drop_entries(dropped: &mut [f32], values: &[f32], keys: &[u32], dropout: Dropout) {
    assert!(dropped.len() == values.len() && keys.len() == values.len(), "lengths differ");
    for_parts(values.len(), values.len() / 2, dropped, &mut [], |part, dropped, _| {
        let (values, keys) = (&values[part.clone()], bytemuck::cast_slice(&keys[part]));
        vectorized!(|simd| drop_part(simd, dropped, values, keys, dropout));
    });
}

#[inline(always)]
fn drop_part<S: Simd>(simd: S, out: &mut [f32], values: &[f32], keys: &[f32], dropout: Dropout) {
    for at in steps(simd, values.len()) {
        let keys = simd.transmute_u32s_f32s(Vector::load(simd, keys, at).lanes);
        let bits = simd.xor_u32s(keys, simd.splat_u32s(dropout.key as u32));
        dropout.apply_to_bits(Vector::load(simd, values, at), bits).store(out, at);
    }
}
