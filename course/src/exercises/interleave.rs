//! `out = 3 * a`, with eight elements per thread. Keep eight per thread, and make the accesses coalesced.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 256);

#[kernel(block(32))]
pub fn interleave(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    for i in 0..8 {
        let (row, col) = (block.y, block.x * TILE.1 + tid.x * 8 + i);
        if let Some(value) = a.get(row, col) {
            out.store(row, col, 3 * value);
        }
    }
}
