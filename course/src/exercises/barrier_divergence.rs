//! Transpose `a`. This works if both dimensions are multiples of 32.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (32, 32);

const PITCH: usize = 33;

#[kernel(block(32, 32), shared = 32 * PITCH * 4)]
pub fn barrier_divergence(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block, tile) = (thread::thread_idx(), thread::block_idx(), Shared::all());
    let (top, left) = (block.y * 32, block.x * 32);
    let Some(value) = a.get(left + tid.y, top + tid.x) else { return };
    tile.store(tid.y * PITCH + tid.x, value);
    thread::sync_threads();
    out.set(top + tid.y, left + tid.x, tile.load(tid.x * PITCH + tid.y));
}
