//! `out = 3 * a`. This works if both dimensions are multiples of 16. Make it work for any shape.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn guard(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    out.store(index.y, index.x, 3 * a.load(index.y, index.x));
}
