//! Row sums of a narrow matrix, and three barrier bugs.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread, warp};

/// The rows per block, one per thread.
pub const ROWS: usize = 128;

/// The columns of the tile.
const COLS: usize = warp::SIZE;
const PITCH: usize = COLS + 1;

/// Each thread sums one row. Threads share no data, so no barrier is needed.
#[kernel(block(ROWS))]
pub fn thread_per_row(out: ViewMut<f32>, a: View<f32>) {
    let row = thread::index_2d().x;
    if row < a.rows() {
        out.store(row, 0, (0..a.cols()).map(|col| a.load(row, col)).sum());
    }
}

/// Called by the whole block. Copies `COLS` columns of its rows, starting at column `left`, with coalesced loads.
#[inline(always)]
fn load_tile(a: View<f32>, left: usize) {
    let (top, tid) = (thread::block_idx().x * ROWS, thread::rank());
    for pass in 0..COLS {
        let (row, col) = (pass * ROWS / COLS + tid / COLS, tid % COLS);
        Shared::all().store(row * PITCH + col, a.get(top + row, left + col).unwrap_or(0.0));
    }
}

/// The sum of this thread's row of the tile, which other threads have loaded.
#[inline(always)]
fn sum_tile_row() -> f32 {
    (0..COLS).map(|col| Shared::<f32>::all().load(thread::rank() * PITCH + col)).sum()
}

/// Stages the rows through a shared-memory tile.
#[kernel(block(ROWS), shared = ROWS * PITCH * 4)]
pub fn staged(out: ViewMut<f32>, a: View<f32>) {
    let mut sum = 0.0;
    for left in (0..a.cols()).step_by(COLS) {
        load_tile(a, left);
        thread::sync_threads(); // All writes to the tile precede the reads.
        sum += sum_tile_row();
        thread::sync_threads(); // All reads of the tile precede the next writes.
    }
    out.set(thread::index_2d().x, 0, sum);
}

/// Broken: a read-after-write hazard. It reads the tile before all threads have written it.
#[kernel(block(ROWS), shared = ROWS * PITCH * 4)]
pub fn raw_hazard(out: ViewMut<f32>, a: View<f32>) {
    let mut sum = 0.0;
    for left in (0..a.cols()).step_by(COLS) {
        load_tile(a, left);
        sum += sum_tile_row();
        thread::sync_threads();
    }
    out.set(thread::index_2d().x, 0, sum);
}

/// Broken: a write-after-read hazard. It overwrites the tile while other threads may still read it.
#[kernel(block(ROWS), shared = ROWS * PITCH * 4)]
pub fn war_hazard(out: ViewMut<f32>, a: View<f32>) {
    let mut sum = 0.0;
    for left in (0..a.cols()).step_by(COLS) {
        load_tile(a, left);
        thread::sync_threads();
        sum += sum_tile_row();
    }
    out.set(thread::index_2d().x, 0, sum);
}

/// Broken: barrier divergence. Out-of-bounds threads skip their loads and the barriers.
#[kernel(block(ROWS), shared = ROWS * PITCH * 4)]
pub fn divergent_barrier(out: ViewMut<f32>, a: View<f32>) {
    if thread::index_2d().x < a.rows() {
        staged(out, a);
    }
}
