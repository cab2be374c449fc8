//! A solution of `exercises/difference.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn difference(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let left = a.get(index.y, index.x.wrapping_sub(1)).unwrap_or(0);
        out.store(index.y, index.x, a.load(index.y, index.x) - left);
    }
}
