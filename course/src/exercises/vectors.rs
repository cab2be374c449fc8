//! Flip `a` vertically. This is coalesced, but makes four times as many requests as vectorised accesses would.
//!
//! Rows that are not aligned must still work.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 128);

#[kernel(block(32))]
pub fn vectors(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let (row, left) = (block.y, block.x * TILE.1);
    let source_row = a.rows() - 1 - row;
    for col in (left + tid.x..left + TILE.1).step_by(32) {
        out.set(row, col, a.get(source_row, col).unwrap_or(0));
    }
}
