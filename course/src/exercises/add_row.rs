//! Add `b`, which has one row, to every row of `a`.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16))]
pub fn add_row(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    // Your code goes here.
}
