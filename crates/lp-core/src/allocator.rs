//! The system's allocator, with huge pages for large blocks.
//!
//! Most Linux systems give huge pages only to memory that asks for them. Without them, a fault for every 4 KiB takes
//! a fifth to a half of the time of a command that fills large arrays once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;

/// The last huge page of a block may be mostly unused, so smaller blocks would waste too much.
const SMALLEST_ADVISED: usize = 4 << 20;

/// The system's allocator, asking Linux for huge pages for large blocks. Elsewhere it adds nothing.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: lp_core::HugePages = lp_core::HugePages;
/// # fn main() { assert_eq!(vec![1_u8; 8 << 20].iter().map(|&one| usize::from(one)).sum::<usize>(), 8 << 20); }
/// ```
pub struct HugePages;

static ON_REFUSAL: OnceLock<extern "C" fn(usize) -> !> = OnceLock::new();

impl HugePages {
    /// From now on, a block that the system refuses ends the process through `give_up`, which gets its size and
    /// should allocate nothing. It is `extern "C"` because an allocator must not unwind. Only the first call counts.
    pub fn on_refusal(give_up: extern "C" fn(usize) -> !) {
        ON_REFUSAL.get_or_init(|| give_up);
    }
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        ON_REFUSAL.get().inspect(|give_up| give_up(size));
    } else if size >= SMALLEST_ADVISED {
        #[cfg(target_os = "linux")]
        // SAFETY: the pages hold the block, so they are mapped, and the advice changes no content. If it is
        // refused, the block keeps its small pages.
        unsafe {
            let offset = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(offset).cast(), size + offset, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: every block is the system allocator's, and each call is passed on to it unchanged.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the system allocator's.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
