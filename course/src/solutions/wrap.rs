//! A solution of `exercises/wrap.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 128);

#[kernel(block(128))]
pub fn wrap(out: ViewMut<i32>, a: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let wrap_col = |col: isize| col.rem_euclid(a.cols() as isize) as usize;
        let inputs = (-4..=4).map(|offset| a.load(index.y, wrap_col(index.x as isize + offset)));
        out.store(index.y, index.x, inputs.sum());
    }
}
