//! An allocator that has something left when the system has not, since Rust aborts on a failed allocation.

use super::Lock;
use linked_list_allocator::Heap;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Address space only: no page of it is touched until the system refuses an allocation.
pub const RESERVE_BYTES: usize = 32 << 20;
/// Larger allocations leave half of the reserve alone, for the small ones that it takes to report the failure.
const SMALL_BYTES: usize = 64 << 10;

struct Pages(UnsafeCell<MaybeUninit<[u8; RESERVE_BYTES]>>);

// SAFETY: the heap, behind its lock, gives each part to one owner.
unsafe impl Sync for Pages {}

static PAGES: Pages = Pages(UnsafeCell::new(MaybeUninit::uninit()));
static HEAP: Lock<Heap> = Lock::new(Heap::empty());
static USED_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DRAWS: Cell<u32> = const { Cell::new(0) };
}

/// `malloc`, backed by a reserve. With this as the program's `#[global_allocator]`, a call that runs out of memory
/// lives on the reserve until it can stop, and then gives [`ErrorKind::System`](crate::ErrorKind::System).
pub struct Allocator;

// SAFETY: each block comes from `System` or from the reserve, and goes back where its address says.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { draw(layout) } else { block }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc_zeroed(layout) };
        if !block.is_null() {
            return block;
        }
        let block = draw(layout);
        if !block.is_null() {
            // SAFETY: the block is new, and of this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { if is_in_reserve(block) { give_back(block, layout) } else { System.dealloc(block, layout) } }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise. A failure leaves the old block as it was.
        unsafe {
            let resized = if is_in_reserve(block) { ptr::null_mut() } else { System.realloc(block, layout, bytes) };
            if !resized.is_null() {
                return resized;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(bytes));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Changes whenever the system refuses one of this thread's allocations.
pub fn draws() -> u32 {
    DRAWS.get()
}

#[inline]
pub fn used_bytes() -> usize {
    USED_BYTES.load(Relaxed)
}

#[inline]
fn is_in_reserve(block: *mut u8) -> bool {
    block.addr().wrapping_sub(PAGES.0.get().addr()) < RESERVE_BYTES
}

#[cold]
fn draw(layout: Layout) -> *mut u8 {
    DRAWS.set(DRAWS.get().wrapping_add(1));
    let mut heap = HEAP.lock();
    if layout.size() > SMALL_BYTES && heap.used() + layout.size() > RESERVE_BYTES / 2 {
        return ptr::null_mut();
    }
    if heap.size() == 0 {
        // SAFETY: this happens once, and nothing else uses the pages.
        unsafe { heap.init(PAGES.0.get().cast(), RESERVE_BYTES) };
    }
    let block = heap.allocate_first_fit(layout);
    USED_BYTES.store(heap.used(), Relaxed);
    block.map_or(ptr::null_mut(), NonNull::as_ptr)
}

/// # Safety
/// The block came from `draw`, with this layout.
#[cold]
unsafe fn give_back(block: *mut u8, layout: Layout) {
    let mut heap = HEAP.lock();
    // SAFETY: the caller's promise.
    unsafe { heap.deallocate(NonNull::new_unchecked(block), layout) };
    USED_BYTES.store(heap.used(), Relaxed);
}
