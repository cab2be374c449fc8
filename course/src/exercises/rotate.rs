//! Rotate `a` by 90° counter-clockwise: its last column becomes the first row of `out`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (32, 32);

#[kernel(block(32, 32), shared = 32 * 33 * 4)]
pub fn rotate(out: ViewMut<i32>, a: View<i32>) {
    // Your code goes here.
}
