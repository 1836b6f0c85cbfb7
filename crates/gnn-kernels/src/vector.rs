//! A vector register with arithmetic operators, and the unchecked row access behind it.

use std::ops;

use pulp::{MemMask, Simd};

use crate::{View, ViewMut, Write};

/// [`Simd::F32_LANES`] floats.
#[derive(Clone, Copy)]
pub(crate) struct Vector<S: Simd> {
    pub(crate) simd: S,
    pub(crate) lanes: S::f32s,
}

/// One truth value for each lane.
pub(crate) type Mask<S> = <S as Simd>::m32s;

/// The lane numbers 0, 1, 2, …
#[inline(always)]
pub(crate) fn lane_numbers<S: Simd>() -> S::u32s {
    const NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&NUMBERS[..S::U32_LANES]))
}

/// True in the first `count` lanes.
#[inline(always)]
pub(crate) fn first_lanes<S: Simd>(simd: S, count: usize) -> Mask<S> {
    let numbers = simd.transmute_i32s_u32s(lane_numbers::<S>());
    simd.less_than_i32s(numbers, simd.splat_i32s(count.min(S::F32_LANES) as i32))
}

/// The starts of the vectors that cover `width` floats.
#[inline(always)]
pub(crate) fn steps<S: Simd>(_: S, width: usize) -> impl Iterator<Item = usize> {
    (0..width.div_ceil(S::F32_LANES)).map(|vector| vector * S::F32_LANES)
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub(crate) fn splat(simd: S, value: f32) -> Self {
        Self { simd, lanes: simd.splat_f32s(value) }
    }

    #[inline(always)]
    fn with(self, lanes: S::f32s) -> Self {
        Self { simd: self.simd, lanes }
    }

    /// The vector that starts at `values[at]`, padded with zeros past the end.
    #[inline(always)]
    pub(crate) fn load(simd: S, values: &[f32], at: usize) -> Self {
        let rest = &values[at..];
        // SAFETY: either a whole vector remains, or the mask covers only what does.
        unsafe {
            if rest.len() >= S::F32_LANES {
                Self::read(simd, rest.as_ptr())
            } else {
                Self::read_masked(simd, rest.as_ptr(), first_lanes(simd, rest.len()))
            }
        }
    }

    /// Stores as many lanes as fit from `values[at]` on.
    #[inline(always)]
    pub(crate) fn store(self, values: &mut [f32], at: usize) {
        let rest = &mut values[at..];
        // SAFETY: either a whole vector remains, or the mask covers only what does.
        unsafe {
            if rest.len() >= S::F32_LANES {
                rest.as_mut_ptr().cast::<S::f32s>().write_unaligned(self.lanes);
            } else {
                let mask = MemMask::new(first_lanes(self.simd, rest.len()));
                self.simd.mask_store_ptr_f32s(mask, rest.as_mut_ptr(), self.lanes);
            }
        }
    }

    /// Adds to as many values as fit from `values[at]` on.
    #[inline(always)]
    pub(crate) fn add_to(self, values: &mut [f32], at: usize) {
        (self + Self::load(self.simd, values, at)).store(values, at);
    }

    #[inline(always)]
    pub(crate) fn write(self, write: Write, values: &mut [f32], at: usize) {
        match write {
            Write::Set => self.store(values, at),
            Write::Add => self.add_to(values, at),
        }
    }

    /// # Safety
    /// A whole vector must be readable at `from`.
    #[inline(always)]
    pub(crate) unsafe fn read(simd: S, from: *const f32) -> Self {
        // SAFETY: the caller's promise.
        Self { simd, lanes: unsafe { from.cast::<S::f32s>().read_unaligned() } }
    }

    /// # Safety
    /// A whole vector must be readable and writable at `to`.
    #[inline(always)]
    pub(crate) unsafe fn write_to(self, write: Write, to: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe {
            let value = if write == Write::Add { self + Self::read(self.simd, to) } else { self };
            to.cast::<S::f32s>().write_unaligned(value.lanes);
        }
    }

    /// # Safety
    /// The lanes in `mask` must be readable at `from`.
    #[inline(always)]
    pub(crate) unsafe fn read_masked(simd: S, from: *const f32, mask: Mask<S>) -> Self {
        // SAFETY: the caller's promise.
        Self { simd, lanes: unsafe { simd.mask_load_ptr_f32s(MemMask::new(mask), from) } }
    }

    /// `self · factor + addend`, in one rounding where the processor can.
    #[inline(always)]
    pub(crate) fn mul_add(self, factor: impl Operand<S>, addend: impl Operand<S>) -> Self {
        let (factor, addend) = (factor.lanes(self.simd), addend.lanes(self.simd));
        self.with(self.simd.mul_add_e_f32s(self.lanes, factor, addend))
    }

    #[inline(always)]
    pub(crate) fn max(self, other: impl Operand<S>) -> Self {
        self.with(self.simd.max_f32s(self.lanes, other.lanes(self.simd)))
    }

    #[inline(always)]
    pub(crate) fn min(self, other: impl Operand<S>) -> Self {
        self.with(self.simd.min_f32s(self.lanes, other.lanes(self.simd)))
    }

    #[inline(always)]
    pub(crate) fn sqrt(self) -> Self {
        self.with(self.simd.sqrt_f32s(self.lanes))
    }

    #[inline(always)]
    pub(crate) fn above(self, other: impl Operand<S>) -> Mask<S> {
        self.simd.greater_than_f32s(self.lanes, other.lanes(self.simd))
    }

    #[inline(always)]
    pub(crate) fn below(self, other: impl Operand<S>) -> Mask<S> {
        self.simd.less_than_f32s(self.lanes, other.lanes(self.simd))
    }

    #[inline(always)]
    pub(crate) fn equals(self, other: Self) -> Mask<S> {
        self.simd.equal_f32s(self.lanes, other.lanes)
    }

    /// `self` where `mask` holds, and `other` elsewhere.
    #[inline(always)]
    pub(crate) fn when(self, mask: Mask<S>, other: impl Operand<S>) -> Self {
        self.with(self.simd.select_f32s(mask, self.lanes, other.lanes(self.simd)))
    }

    /// Zero where the magnitude is below `least`.
    #[inline(always)]
    pub(crate) fn flushed(self, least: f32) -> Self {
        let tiny = self.with(self.simd.abs_f32s(self.lanes)).below(least);
        Self::splat(self.simd, 0.0).when(tiny, self)
    }

    #[inline(always)]
    pub(crate) fn sum(self) -> f32 {
        self.simd.reduce_sum_f32s(self.lanes)
    }

    #[inline(always)]
    pub(crate) fn largest(self) -> f32 {
        self.simd.reduce_max_f32s(self.lanes)
    }

    /// `eˣ = 2ⁿ·eʳ` with `|r| ≤ ½ ln 2`, to a relative error of 3e-7. Below −60 it is exactly 0,
    /// which keeps slow subnormal numbers out of whatever follows; above 80 it stops growing.
    #[inline(always)]
    pub(crate) fn exp(self) -> Self {
        // Adding 1.5·2²³ rounds to an integer and leaves it in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        let simd = self.simd;
        let x = Self::splat(simd, 80.0).min(self);
        let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
        let n = rounded - ROUNDER;
        let r = n.mul_add(-LN_2[1], n.mul_add(-LN_2[0], x));
        let mut series = Self::splat(simd, 1.0 / 720.0);
        for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series.mul_add(r, coefficient);
        }
        let n_bits = simd.transmute_u32s_f32s(rounded.lanes);
        let exponent = simd.wrapping_dyn_shl_u32s(n_bits, simd.splat_u32s(23));
        let power = simd.transmute_f32s_u32s(simd.add_u32s(exponent, simd.splat_u32s(127 << 23)));
        Self::splat(simd, 0.0).when(x.below(-60.0), series * self.with(power))
    }

    /// It stops falling at `e⁻³⁰`, whose products are far from subnormal.
    #[inline(always)]
    pub(crate) fn sigmoid(self) -> Self {
        let negated = Self::splat(self.simd, 30.0).min(self * -1.0);
        Self::splat(self.simd, 1.0) / (negated.exp() + 1.0)
    }

    #[inline(always)]
    pub(crate) fn tanh(self) -> Self {
        let e = (self + self).exp();
        (e - 1.0) / (e + 1.0)
    }
}

/// One vector's worth of columns, the same in each of many short rows. Its mask is made once, so a
/// visit to a row costs little more than one bounds check.
#[derive(Clone, Copy)]
pub(crate) struct Columns<S: Simd> {
    simd: S,
    start: usize,
    count: usize,
    mask: Mask<S>,
}

impl<S: Simd> Columns<S> {
    /// From `start`, as far as a vector reaches before `end`.
    #[inline(always)]
    pub(crate) fn new(simd: S, start: usize, end: usize) -> Self {
        let count = (end - start).min(S::F32_LANES);
        Self { simd, start, count, mask: first_lanes(simd, count) }
    }

    /// These columns of the row that begins at `values[row]`.
    #[inline(always)]
    pub(crate) fn load(self, values: &[f32], row: usize) -> Vector<S> {
        let values = &values[row + self.start..][..self.count];
        // SAFETY: `count` lanes are there, and the mask covers as many.
        unsafe {
            match self.count == S::F32_LANES {
                true => Vector::read(self.simd, values.as_ptr()),
                false => Vector::read_masked(self.simd, values.as_ptr(), self.mask),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn store(self, vector: Vector<S>, values: &mut [f32], row: usize) {
        let values = &mut values[row + self.start..][..self.count];
        if self.count == S::F32_LANES {
            // A later load need not wait for a whole store.
            return vector.store(values, 0);
        }
        // SAFETY: the mask covers `count` lanes.
        unsafe {
            self.simd.mask_store_ptr_f32s(
                MemMask::new(self.mask),
                values.as_mut_ptr(),
                vector.lanes,
            )
        }
    }
}

/// `a · b`, for slices of one length.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    let (mut sum, mut at) = (Vector::splat(simd, 0.0), 0);
    while at + S::F32_LANES <= a.len() {
        // SAFETY: a whole vector remains in both.
        sum = unsafe {
            Vector::read(simd, a.as_ptr().add(at))
                .mul_add(Vector::read(simd, b.as_ptr().add(at)), sum)
        };
        at += S::F32_LANES;
    }
    if at < a.len() {
        sum = Vector::load(simd, a, at).mul_add(Vector::load(simd, b, at), sum);
    }
    sum.sum()
}

/// A vector, or a number that stands for itself in every lane.
pub(crate) trait Operand<S: Simd>: Copy {
    fn lanes(self, simd: S) -> S::f32s;
}

impl<S: Simd> Operand<S> for f32 {
    #[inline(always)]
    fn lanes(self, simd: S) -> S::f32s {
        simd.splat_f32s(self)
    }
}

impl<S: Simd> Operand<S> for Vector<S> {
    #[inline(always)]
    fn lanes(self, _: S) -> S::f32s {
        self.lanes
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, T: Operand<S>> ops::$name<T> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.with(self.simd.$instruction(self.lanes, other.lanes(self.simd)))
            }
        }
    )*};
}
operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

/// Row `i` as a slice, for less than `ndarray`'s general way costs on narrow rows.
#[inline(always)]
pub(crate) fn row<'a>(x: &'a View, i: usize) -> &'a [f32] {
    assert!(i < x.nrows() && has_plain_rows(x));
    // SAFETY: the row exists and its values are adjacent.
    unsafe { std::slice::from_raw_parts(x.as_ptr().offset(i as isize * x.strides()[0]), x.ncols()) }
}

/// As [`row`], for writing.
#[inline(always)]
pub(crate) fn row_mut<'a>(x: &'a mut ViewMut, i: usize) -> &'a mut [f32] {
    assert!(i < x.nrows() && has_plain_rows(x));
    let (start, width) = (i as isize * x.strides()[0], x.ncols());
    // SAFETY: the row exists, its values are adjacent, and `x` is borrowed exclusively.
    unsafe { std::slice::from_raw_parts_mut(x.as_mut_ptr().offset(start), width) }
}

/// Whether the values within a row are adjacent in memory.
#[inline(always)]
pub(crate) fn has_plain_rows(x: &ndarray::ArrayRef2<f32>) -> bool {
    x.strides()[1] == 1 || x.ncols() <= 1 || x.nrows() == 0
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
