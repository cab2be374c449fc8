//! Transpose `a`. These loads are strided. Stage them through shared memory instead:
//! `Shared::<i32>::all()` returns the shared memory that the `kernel` attribute allocates.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The rows and columns of `out` per block. The grader derives the grid's dimensions from it.
pub const TILE: (usize, usize) = (32, 32);

#[kernel(block(32, 32), shared = 32 * 33 * 4)]
pub fn tile(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    out.set(index.y, index.x, a.get(index.x, index.y).unwrap_or(0));
}
