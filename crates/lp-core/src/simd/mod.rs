//! Vector instructions, chosen once at run time.
//!
//! A plain loop goes to [`vectorised!`]. Work that needs masks, byte products or the like is a [`Kernel`]: it is written
//! once, over [`Instructions`], and is compiled for AVX-512, for AVX2 and for any other CPU.
//!
//! ```
//! use lp_core::simd::{Instructions, Kernel, first_padded};
//!
//! struct Commas<'a>(&'a [u8]);
//!
//! impl Kernel for Commas<'_> {
//!     type Output = u64;
//!
//!     #[inline(always)]
//!     fn run<S: Instructions>(self, simd: S) -> u64 {
//!         simd.matching(first_padded(self.0, &mut [0; _]), |byte| byte == b',')
//!     }
//! }
//!
//! assert_eq!(Commas(b"a,b,c").dispatch(), 0b01010);
//! ```

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod buffer;
mod instructions;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use buffer::{OutputBuffer, array_at, block_from_fn, first_padded};
pub use instructions::{BLOCK, Instructions, LANES, Lane, Line, MAX_SIGNED};
pub use pulp::{Arch, Simd, WithSimd};

pub use crate::vectorised;

/// The widest instruction set that the CPU has and the environment allows.
///
/// `NEAROPT_SIMD=avx2` or `NEAROPT_SIMD=portable` holds the kernels to a narrower one, so that each path can
/// be tested and timed on one machine. faer makes its own choice.
#[inline]
pub fn arch() -> Arch {
    static ARCH: OnceLock<Arch> = OnceLock::new();
    *ARCH.get_or_init(|| match std::env::var("NEAROPT_SIMD").as_deref() {
        Ok("portable") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    })
}

/// Every instruction set that this CPU can run, for tests that compare them.
pub fn available() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let vector = [pulp::x86::V3::try_new().map(Arch::V3), pulp::x86::V4::try_new().map(Arch::V4)];
    #[cfg(not(target_arch = "x86_64"))]
    let vector = [Some(Arch::new())];
    std::iter::once(Arch::Scalar).chain(vector.into_iter().flatten()).collect()
}

/// Evaluates a plain loop, which the compiler vectorises, on [`arch`]. What it calls must be `#[inline(always)]`.
#[macro_export]
macro_rules! vectorised {
    ($work:expr) => {
        $crate::simd::vectorised(
            #[inline(always)]
            || $work,
        )
    };
}

/// The same for an `#[inline(always)]` closure. The `FnOnce` bound matters: a closure given to pulp directly can be
/// called through a shim that is compiled only for the baseline.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    arch().dispatch(work)
}

/// Sixty-four bytes on a cache line of their own, so that no vector load straddles two.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine(pub Line);

/// The lesser of two numbers that are not NaN, in one instruction.
#[inline(always)]
pub fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// The greater of two numbers that are not NaN, in one instruction.
#[inline(always)]
pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Adds `factor` times each term to its sum.
#[inline]
pub fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    vectorised!(sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term));
}

/// A part of AVX-512 that its first CPUs lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// Speeds up [`Instructions::add_dots`] and [`Instructions::add_pair_dots`].
    Vnni,
    /// Speeds up [`Instructions::positions`] and [`Instructions::compact`].
    Vbmi2,
}

impl Extension {
    /// Whether a kernel that asks for it gets it on `arch`.
    #[inline(always)]
    pub fn is_in(self, arch: Arch) -> bool {
        match (arch, self) {
            #[cfg(target_arch = "x86_64")]
            (Arch::V4(_), Self::Vnni) => is_x86_feature_detected!("avx512vnni"),
            #[cfg(target_arch = "x86_64")]
            (Arch::V4(_), Self::Vbmi2) => is_x86_feature_detected!("avx512vbmi2"),
            _ => false,
        }
    }
}

/// Work that is written once for all instruction sets.
pub trait Kernel: Sized {
    /// What the work returns.
    type Output;
    /// The extension to use where the CPU has it. Each costs one more copy of the compiled kernel.
    const EXTENSION: Option<Extension> = None;

    /// Does the work. Mark it, and all that it calls, `#[inline(always)]`, or it is not vectorised.
    fn run<S: Instructions>(self, simd: S) -> Self::Output;

    /// Runs on [`arch`].
    #[inline]
    fn dispatch(self) -> Self::Output {
        self.dispatch_on(arch())
    }

    /// Runs on one of the [`available`] instruction sets.
    #[inline(always)]
    fn dispatch_on(self, arch: Arch) -> Self::Output {
        match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => avx512::run(simd, self),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => simd.vectorize(
                #[inline(always)]
                || self.run(avx2::Avx2(simd)),
            ),
            _ => self.run(instructions::Portable),
        }
    }
}

/// The position of each bit that is set, from the lowest.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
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

/// Starts to fetch all these bytes into the cache. Without a prefetch instruction, it reads the first.
#[inline]
pub fn prefetch_all(bytes: &[u8]) {
    bytes.chunks(BLOCK).for_each(|cache_line| prefetch(cache_line, 0));
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(bytes.first().copied());
}

/// Starts to fetch a short slice, or the start of a long one, which the hardware then follows better by itself.
#[inline]
pub fn prefetch_slice<T: bytemuck::Pod>(items: &[T]) {
    let bytes = bytemuck::cast_slice(items);
    prefetch_all(if bytes.len() <= 32 * BLOCK { bytes } else { &bytes[..4 * BLOCK] });
}
