//! A solution of `exercises/interleave.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 256);

#[kernel(block(32))]
pub fn interleave(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    for i in 0..8 {
        let (row, col) = (block.y, block.x * TILE.1 + i * 32 + tid.x);
        if let Some(value) = a.get(row, col) {
            out.store(row, col, 3 * value);
        }
    }
}
