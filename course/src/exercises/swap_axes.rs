//! `out = 3 * a`. The result is correct, but the accesses are uncoalesced.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn swap_axes(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let (row, col) = (block.y * 16 + tid.x, block.x * 16 + tid.y);
    if let Some(value) = a.get(row, col) {
        out.store(row, col, 3 * value);
    }
}
