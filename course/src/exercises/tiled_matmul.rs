//! The matrix product `a · b`. This loads two operands from global memory per multiplication. Stage them through shared
//! memory, in K tiles of length 16.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16), shared = 2 * 16 * 16 * 4)]
pub fn tiled_matmul(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let terms = (0..a.cols()).map(|k| a.load(index.y, k) * b.load(k, index.x));
        out.store(index.y, index.x, terms.sum());
    }
}
