//! `out` has one row. Write the sum of each column of `a` to it.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (1, 64);

#[kernel(block(64))]
pub fn column_sums(out: ViewMut<i32>, a: View<i32>) {
    // Your code goes here.
}
