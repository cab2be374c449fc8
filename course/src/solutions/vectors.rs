//! A solution of `exercises/vectors.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 128);

#[kernel(block(32))]
pub fn vectors(out: ViewMut<i32>, a: View<i32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let (row, left) = (block.y, block.x * TILE.1);
    let source_row = a.rows() - 1 - row;
    if out.is_aligned() && a.is_aligned() {
        let col = left + tid.x * 4;
        if col < a.cols() {
            out.store_vector(row, col, a.load_vector(source_row, col));
        }
    } else {
        for col in (left + tid.x..left + TILE.1).step_by(32) {
            out.set(row, col, a.get(source_row, col).unwrap_or(0));
        }
    }
}
