//! Choosing vector instructions at run time.

use std::sync::atomic::{AtomicU8, Ordering};

/// A set of vector instructions. Results may differ between sets in the last bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instructions {
    /// Four lanes: NEON on 64-bit Arm, plain Rust elsewhere.
    Portable,
    /// Eight lanes.
    Avx2,
    /// Sixteen lanes.
    Avx512,
}

static LIMIT: AtomicU8 = AtomicU8::new(Instructions::Avx512 as u8);

impl Instructions {
    /// Every set, narrowest first.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The set that kernels use.
    pub fn current() -> Self {
        match Chosen::best_for(0) {
            Chosen::Portable(_) => Self::Portable,
            #[cfg(target_arch = "x86_64")]
            Chosen::Avx2(_) => Self::Avx2,
            #[cfg(target_arch = "x86_64")]
            Chosen::Avx512(_) => Self::Avx512,
        }
    }

    /// Keeps the whole process to this set or a narrower one, to test or time those.
    pub fn limit_to(self) {
        LIMIT.store(self as u8, Ordering::Relaxed);
    }
}

#[cfg(target_arch = "aarch64")]
type Portable = pulp::aarch64::Neon;
#[cfg(not(target_arch = "aarch64"))]
type Portable = pulp::Scalar128b;

/// Proof that the processor has a set of instructions.
pub(crate) enum Chosen {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Chosen {
    /// For rows of this width. Half of the wide loads from rows of 8 would straddle a cache line,
    /// and a load cannot take its value from a recent masked store.
    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub(crate) fn best_for(width: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            let allowed = |set: Instructions| set as u8 <= LIMIT.load(Ordering::Relaxed);
            let is_wide = width != 8 && allowed(Instructions::Avx512);
            if let Some(simd) = pulp::x86::V4::try_new().filter(|_| is_wide) {
                return Self::Avx512(simd);
            }
            if let Some(simd) = pulp::x86::V3::try_new().filter(|_| allowed(Instructions::Avx2)) {
                return Self::Avx2(simd);
            }
        }
        #[cfg(target_arch = "aarch64")]
        return Self::Portable(Portable::try_new().expect("NEON is part of 64-bit Arm"));
        #[cfg(not(target_arch = "aarch64"))]
        Self::Portable(pulp::Scalar128b)
    }
}

/// The bound makes `body` a plain `FnOnce`. Any other closure is called through a shim that is not
/// inlined, and so is compiled without the instructions.
#[inline(always)]
pub(crate) fn run<R>(simd: impl pulp::Simd, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Compiles `body` once for each set of instructions and runs the best: a closure generic in `simd`.
///
/// Only what is inlined into `body` gets those instructions, hence `#[inline(always)]` throughout
/// this crate, and plain loops in place of iterator adaptors around vector arithmetic.
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {
        vectorized!(width 0, |$simd| $body)
    };
    (width $width:expr, |$simd:ident| $body:expr) => {
        match $crate::instructions::Chosen::best_for($width) {
            $crate::instructions::Chosen::Portable($simd) => vectorized!($simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::instructions::Chosen::Avx2($simd) => vectorized!($simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::instructions::Chosen::Avx512($simd) => vectorized!($simd => $body),
        }
    };
    ($simd:ident => $body:expr) => {
        $crate::instructions::run($simd, #[inline(always)] || $body)
    };
}
