//! The allocator. Running out of memory ends the run as bad input does: with a message, and with the old outputs.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use lp_core::HugePages;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { give_up(size) } else { block }
}

/// Nothing here allocates.
#[cold]
fn give_up(size: usize) -> ! {
    formats::discard_unfinished();
    let _ = writeln!(
        std::io::stderr(),
        "nearopt: out of memory: a block of {} MiB was refused; the input is too large for this machine, or damaged",
        size.div_ceil(1 << 20)
    );
    std::process::exit(2)
}

// SAFETY: each call is passed on unchanged, and a failure ends the process without unwinding.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is that of the allocator beneath.
        granted(unsafe { HugePages.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { HugePages.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { HugePages.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { HugePages.dealloc(block, layout) }
    }
}
