//! Your first kernel: `out = a + b`.
//!
//! Every thread runs this function. Make each add the elements at its own index, with
//! `a.load(row, col)` and `out.store(row, col, value)`.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn add(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        // Your code goes here.
    }
}
