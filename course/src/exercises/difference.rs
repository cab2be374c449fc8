//! Subtract from each element its left neighbour. The left neighbour of column 0 counts as 0.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn difference(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        out.store(index.y, index.x, a.load(index.y, index.x) - a.load(index.y, index.x - 1));
    }
}
