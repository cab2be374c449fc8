//! A solution of `exercises/tile.rs`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (32, 32);

const PITCH: usize = 33;

#[kernel(block(32, 32), shared = 32 * PITCH * 4)]
pub fn tile(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block, tile) = (thread::thread_idx(), thread::block_idx(), Shared::all());
    let (top, left) = (block.y * 32, block.x * 32);
    tile.store(tid.y * PITCH + tid.x, a.get(left + tid.y, top + tid.x).unwrap_or(0));
    thread::sync_threads();
    out.set(top + tid.y, left + tid.x, tile.load(tid.x * PITCH + tid.y));
}
