//! The profiler's memory is bounded. This is a process of its own, so that nothing else allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warpmat_simt::emulator::memory::Allocation;
use warpmat_simt::emulator::profile;
use warpmat_simt::{Grid, View, kernel, thread};

/// The current and the peak number of allocated bytes, over all threads.
struct CountingAllocator(AtomicUsize, AtomicUsize);

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator(AtomicUsize::new(0), AtomicUsize::new(0));

// SAFETY: `System` does the work.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.1.fetch_max(self.0.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: guaranteed by the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: guaranteed by the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[kernel(block(32))]
fn read_rows(data: View<u32>, rows: usize) {
    for row in 0..rows {
        data.load(thread::block_idx().x * rows + row, thread::rank());
    }
}

#[test]
fn peak_memory_is_independent_of_grid_size_and_iteration_count() {
    const ROWS: usize = 100_000;
    let data = Allocation::new(ROWS * 32 * 4).unwrap();
    // SAFETY: only the launches below access the view.
    let view = unsafe { View::new(data.address(), ROWS, 32, 32) };
    let peak_after = |blocks, rows| {
        // SAFETY: `data` holds the view.
        let (_, profiles) = profile(|| unsafe { read_rows::kernel().on(Grid::new(blocks, 1), (view, rows)).emulate() });
        let counts = profiles.unwrap()[0].lines[0].counts;
        assert_eq!((counts.requests as usize, counts.sectors_per_request()), (blocks * rows, 4.0));
        ALLOCATOR.1.load(Relaxed)
    };
    // Less than a byte per block or iteration. Another worker may have to create its coroutines.
    for [small, large] in [[(1, 1), (ROWS, 1)], [(1, ROWS / 5), (1, ROWS)]] {
        let before = peak_after(small.0, small.1);
        assert!(peak_after(large.0, large.1) - before < ROWS);
    }
}
