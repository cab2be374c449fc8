//! A solution of `exercises/guard.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn guard(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        out.store(index.y, index.x, 3 * a.load(index.y, index.x));
    }
}
