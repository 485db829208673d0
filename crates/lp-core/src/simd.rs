//! The choice of vector instructions, made once at run time.

use std::sync::OnceLock;

/// The widest instruction set that the CPU has and the environment allows.
///
/// `NEAROPT_SIMD=avx2` or `NEAROPT_SIMD=portable` holds the kernels to a narrower one, so that each path can
/// be tested and timed on one machine. faer makes its own choice.
pub fn arch() -> pulp::Arch {
    static ARCH: OnceLock<pulp::Arch> = OnceLock::new();
    *ARCH.get_or_init(|| match std::env::var("NEAROPT_SIMD").as_deref() {
        Ok("portable") => pulp::Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
        _ => pulp::Arch::new(),
    })
}

/// Runs a plain loop, which the compiler vectorises, on [`arch`]. `work` must be an `#[inline(always)]` closure of
/// `#[inline(always)]` calls.
///
/// The `FnOnce` bound matters: a closure given to pulp directly can be called through a shim that is compiled only
/// for the baseline.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    arch().dispatch(work)
}

/// Starts to fetch `items[place]` into the cache. The place may be past the end.
#[inline(always)]
pub fn prefetch<T>(items: &[T], place: usize) {
    let address = items.as_ptr().wrapping_add(place);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it is a hint that reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Every instruction set that this CPU can run, for tests that compare them.
pub fn available() -> Vec<pulp::Arch> {
    #[cfg(target_arch = "x86_64")]
    let vector = [pulp::x86::V3::try_new().map(pulp::Arch::V3), pulp::x86::V4::try_new().map(pulp::Arch::V4)];
    #[cfg(not(target_arch = "x86_64"))]
    let vector = [Some(pulp::Arch::new())];
    std::iter::once(pulp::Arch::Scalar).chain(vector.into_iter().flatten()).collect()
}
