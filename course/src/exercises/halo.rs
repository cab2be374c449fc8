//! The sums of `wrap.rs` again. This loads each input from global memory nine times: load it about once.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 128);

#[kernel(block(128), shared = (128 + 8) * 4)]
pub fn halo(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let wrap_col = |col: isize| col.rem_euclid(a.cols() as isize) as usize;
        let inputs = (-4..=4).map(|offset| a.load(index.y, wrap_col(index.x as isize + offset)));
        out.store(index.y, index.x, inputs.sum());
    }
}
