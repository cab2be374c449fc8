//! Write the sum of each row of `a` to `out`. This tree reduction has bank conflicts.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 1);

#[kernel(block(64), shared = 64 * 4)]
pub fn tree(out: ViewMut<i32>, a: View<i32>) {
    let (tid, row, scratch) = (thread::rank(), thread::block_idx().y, Shared::<i32>::all());
    scratch.store(tid, (tid..a.cols()).step_by(64).map(|col| a.load(row, col)).sum());
    for stride in [1, 2, 4, 8, 16, 32] {
        thread::sync_threads();
        let index = 2 * stride * tid;
        if index < 64 {
            scratch.store(index, scratch.load(index) + scratch.load(index + stride));
        }
    }
    if tid == 0 {
        out.store(row, 0, scratch.load(0));
    }
}
