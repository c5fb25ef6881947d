//! The choice of vector code, made once at run time.
//!
//! Kernels are generic over `fearless_simd::Simd` and `#[inline(always)]`, so that each copy is
//! compiled inside [`vectorized!`] with its own instruction set.

use fearless_simd::Level;
use once_cell::race::OnceBox;

/// The best level of this CPU, unless `BOOTFOLD_SIMD` asks for `portable` or `avx2`.
pub fn level() -> Level {
    static LEVEL: OnceBox<Level> = OnceBox::new();
    *LEVEL.get_or_init(|| {
        let best = Level::new();
        Box::new(match std::env::var("BOOTFOLD_SIMD").as_deref() {
            Ok("portable") => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        })
    })
}

/// The name of the level in use, in lower case.
pub fn name() -> String {
    format!("{:?}", level()).split('(').next().unwrap_or_default().to_lowercase()
}

/// Evaluates an expression with the chosen instruction set. Without a token, it is there for the
/// compiler to vectorize plain loops.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::level(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::level(), _simd => $body)
    };
}
pub(crate) use vectorized;

/// Asks for a value to be brought into the cache, without waiting for it.
#[inline(always)]
pub fn prefetch<T: Copy>(values: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, and it neither reads nor faults.
    #[expect(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(values.get(index).copied());
}
