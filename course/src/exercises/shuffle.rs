//! Write the sum of each row of `a` to `out`. A block is one warp: use no shared memory.

use warpmat_simt::{View, ViewMut, kernel, thread, warp};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 1);

#[kernel(block(32))]
pub fn shuffle(out: ViewMut<i32>, a: View<i32>) {
    let (lane, row) = (thread::rank(), thread::block_idx().y);
    let mut sum: i32 = (lane..a.cols()).step_by(32).map(|col| a.load(row, col)).sum();
    // Each lane has a partial sum. Reduce them across the warp here.
    if lane == 0 {
        out.store(row, 0, sum);
    }
}
