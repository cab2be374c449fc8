//! `out = 3 * a`, with several forms of bounds check (guard).

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The tile of `out` per block, for the variants with four elements per thread.
pub const TILE: (usize, usize) = (16, 64);

/// One thread per element. Out-of-bounds threads do nothing.
#[kernel]
pub fn one_guard(out: ViewMut<f32>, a: View<f32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        out.store(index.y, index.x, 3.0 * a.load(index.y, index.x));
    }
}

/// The row and the four columns of this thread's elements.
#[inline(always)]
fn thread_elements() -> (usize, [usize; 4]) {
    let first_col = thread::block_idx().x * TILE.1 + thread::thread_idx().x;
    (thread::index_2d().y, [0, 16, 32, 48].map(|offset| first_col + offset))
}

/// Four elements per thread, each with its own bounds check.
#[kernel]
pub fn four_guards(out: ViewMut<f32>, a: View<f32>) {
    let (row, cols) = thread_elements();
    for col in cols {
        if out.contains(row, col) {
            out.store(row, col, 3.0 * a.load(row, col));
        }
    }
}

/// Predicates each access instead of branching around each iteration, so all four loads are issued before any store.
#[kernel]
pub fn predicated(out: ViewMut<f32>, a: View<f32>) {
    let (row, cols) = thread_elements();
    let values = cols.map(|col| a.get(row, col).unwrap_or(0.0));
    for i in 0..4 {
        out.set(row, cols[i], 3.0 * values[i]);
    }
}

/// Fast path for the interior: if a thread's last element is in bounds, all four are, so one check suffices.
#[kernel]
pub fn interior_path(out: ViewMut<f32>, a: View<f32>) {
    let (row, cols) = thread_elements();
    if !out.contains(row, cols[3]) {
        return predicated(out, a);
    }
    let values = cols.map(|col| a.load(row, col));
    for i in 0..4 {
        out.store(row, cols[i], 3.0 * values[i]);
    }
}

/// Broken: it has no bounds check.
#[kernel]
pub fn no_guard(out: ViewMut<f32>, a: View<f32>) {
    let index = thread::index_2d();
    out.store(index.y, index.x, 3.0 * a.load(index.y, index.x));
}
