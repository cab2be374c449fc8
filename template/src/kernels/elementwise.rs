//! An element-wise kernel: one thread per element, in blocks of 16×16.

use warpmat_simt::{Scalar, View, ViewMut, kernel, thread};

/// `y = a * x + y`, where `x` has the shape of `y`.
#[kernel(types(i32, f32, f64))]
pub fn axpy<T: Scalar>(y: ViewMut<T>, a: T, x: View<T>) {
    let index = thread::index_2d();
    // The last blocks extend past the matrix bounds.
    if y.contains(index.y, index.x) {
        y.store(index.y, index.x, a * x.load(index.y, index.x) + y.load(index.y, index.x));
    }
}
