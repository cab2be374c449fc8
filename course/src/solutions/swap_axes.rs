//! A solution of `exercises/swap_axes.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn swap_axes(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let (row, col) = (block.y * 16 + tid.y, block.x * 16 + tid.x);
    if let Some(value) = a.get(row, col) {
        out.store(row, col, 3 * value);
    }
}
