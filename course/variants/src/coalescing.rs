//! Vertical flip. Each thread copies four elements; the variants differ only in the thread-to-element mapping.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// The tile of `out` per block of 32×8 threads.
pub const TILE: (usize, usize) = (32, 32);

/// Copies four elements. `tile_coordinate(i)` is the row and column of element `i` in this block's tile.
#[inline(always)]
fn flip_elements(out: ViewMut<f32>, a: View<f32>, tile_coordinate: impl Fn(usize) -> (usize, usize)) {
    let coordinates = [0, 1, 2, 3].map(|i| to_global_coordinate(tile_coordinate(i)));
    // For `row >= a.rows()` the subtraction wraps, so the source row is out of bounds too.
    let source_row = |row: usize| a.rows().wrapping_sub(row + 1);
    let values = coordinates.map(|(row, col)| a.get(source_row(row), col).unwrap_or(0.0));
    for i in 0..4 {
        out.set(coordinates[i].0, coordinates[i].1, values[i]);
    }
}

#[inline(always)]
fn to_global_coordinate((row, col): (usize, usize)) -> (usize, usize) {
    let block = thread::block_idx();
    (block.y * TILE.0 + row, block.x * TILE.1 + col)
}

/// Strided access: consecutive lanes access consecutive rows of one column.
#[kernel(block(32, 8))]
pub fn strided(out: ViewMut<f32>, a: View<f32>) {
    let tid = thread::thread_idx();
    flip_elements(out, a, |i| (tid.x, tid.y + 8 * i));
}

/// The tile row and first column of this thread's four consecutive elements.
#[inline(always)]
fn blocked_origin() -> (usize, usize) {
    (thread::rank() / 8, thread::rank() % 8 * 4)
}

/// Blocked arrangement: each thread accesses consecutive elements, as a CPU thread would.
#[kernel(block(32, 8))]
pub fn blocked(out: ViewMut<f32>, a: View<f32>) {
    let (row, col) = blocked_origin();
    flip_elements(out, a, |i| (row, col + i));
}

/// Coalesced access: consecutive lanes access consecutive columns of one row.
#[kernel(block(32, 8))]
pub fn coalesced(out: ViewMut<f32>, a: View<f32>) {
    let tid = thread::thread_idx();
    flip_elements(out, a, |i| (tid.y + 8 * i, tid.x));
}

/// Each thread copies its four consecutive elements with one 16-byte load and store, if the rows are aligned.
#[kernel(block(32, 8))]
pub fn vectorized(out: ViewMut<f32>, a: View<f32>) {
    if !(out.is_aligned() && a.is_aligned()) {
        return coalesced(out, a);
    }
    let (row, col) = to_global_coordinate(blocked_origin());
    if out.contains(row, col) {
        out.store_vector(row, col, a.load_vector(a.rows() - 1 - row, col));
    }
}
