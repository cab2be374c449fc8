//! Correlation with 5×5 `taps`, with clamp-to-edge border handling.

use core::array::from_fn;

use warpmat_simt::math::Real;
use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The width and height of the filter.
pub const FILTER_SIZE: usize = 5;

/// The block's width, in threads.
pub const BLOCK_WIDTH: usize = 32;
/// The block's height, in threads.
pub const BLOCK_HEIGHT: usize = 8;

/// The outputs per thread in the coarsened variants.
pub const OUTPUTS_PER_THREAD: usize = 8;

/// The columns of a tile with its halo.
const PITCH: usize = BLOCK_WIDTH + FILTER_SIZE - 1;

/// Loads the input of tap (0, 0) for the output at `(row, col)`, with both indices clamped to the matrix.
#[inline(always)]
#[track_caller]
fn load_clamped(a: View<f32>, row: usize, col: usize) -> f32 {
    let clamp = |index: usize, len: usize| index.saturating_sub(FILTER_SIZE / 2).min(len - 1);
    a.load(clamp(row, a.rows()), clamp(col, a.cols()))
}

/// The sum, over the filter, of `tap(i, j) * input(i, j)`.
#[inline(always)]
fn weighted_sum(tap: impl Fn(usize, usize) -> f32, input: impl Fn(usize, usize) -> f32) -> f32 {
    let mut sum = 0.0;
    for i in 0..FILTER_SIZE {
        for j in 0..FILTER_SIZE {
            sum = Real::mul_add(tap(i, j), input(i, j), sum);
        }
    }
    sum
}

/// Each thread loads its 25 inputs from global memory.
#[kernel(block(BLOCK_WIDTH, BLOCK_HEIGHT))]
pub fn direct(out: ViewMut<f32>, a: View<f32>, taps: View<f32>) {
    let index = thread::index_2d();
    let sum = weighted_sum(|i, j| taps.load(i, j), |i, j| load_clamped(a, index.y + i, index.x + j));
    out.set(index.y, index.x, sum);
}

/// The tile's length in words, for `rows` output rows. It is rounded up to a multiple of the block size, so the copy
/// needs no bounds check, which would serialise its loads.
#[inline(always)]
const fn tile_len(rows: usize) -> usize {
    ((rows + FILTER_SIZE - 1) * PITCH).next_multiple_of(BLOCK_WIDTH * BLOCK_HEIGHT)
}

/// Called by the whole block. Copies the inputs of its `rows` rows of outputs. Ends with a barrier.
#[inline(always)]
fn load_tile(a: View<f32>, rows: usize) -> Shared<f32> {
    let (block, tile) = (thread::block_idx(), Shared::all());
    for pass in 0..tile_len(rows) / (BLOCK_WIDTH * BLOCK_HEIGHT) {
        let index = pass * BLOCK_WIDTH * BLOCK_HEIGHT + thread::rank();
        let (row, col) = (block.y * rows + index / PITCH, block.x * BLOCK_WIDTH + index % PITCH);
        tile.store(index, load_clamped(a, row, col));
    }
    thread::sync_threads();
    tile
}

/// The block loads each input once, into a shared-memory tile with a halo.
#[kernel(block(BLOCK_WIDTH, BLOCK_HEIGHT), shared = tile_len(BLOCK_HEIGHT) * 4)]
pub fn halo(out: ViewMut<f32>, a: View<f32>, taps: View<f32>) {
    let (tid, index) = (thread::thread_idx(), thread::index_2d());
    let inputs = load_tile(a, BLOCK_HEIGHT).skip(tid.y * PITCH + tid.x);
    out.set(index.y, index.x, weighted_sum(|i, j| taps.load(i, j), |i, j| inputs.load(i * PITCH + j)));
}

/// Called by the whole block. Loads the taps into registers and the inputs into the tile. Returns the taps, and the
/// tile from this thread's first input on.
#[inline(always)]
fn load_operands(a: View<f32>, taps: View<f32>) -> ([[f32; FILTER_SIZE]; FILTER_SIZE], Shared<f32>) {
    let tid = thread::thread_idx();
    let inputs = load_tile(a, BLOCK_HEIGHT * OUTPUTS_PER_THREAD).skip(tid.y * OUTPUTS_PER_THREAD * PITCH + tid.x);
    (from_fn(|i| from_fn(|j| taps.load(i, j))), inputs)
}

/// Thread coarsening: each thread computes `OUTPUTS_PER_THREAD` outputs of one column, and loads the taps once.
#[kernel(block(BLOCK_WIDTH, BLOCK_HEIGHT), shared = tile_len(BLOCK_HEIGHT * OUTPUTS_PER_THREAD) * 4)]
pub fn coarsened_filter(out: ViewMut<f32>, a: View<f32>, taps: View<f32>) {
    let (index, (taps, inputs)) = (thread::index_2d(), load_operands(a, taps));
    for offset in 0..OUTPUTS_PER_THREAD {
        let sum = weighted_sum(|i, j| taps[i][j], |i, j| inputs.load((offset + i) * PITCH + j));
        out.set(index.y * OUTPUTS_PER_THREAD + offset, index.x, sum);
    }
}

/// Keeps a sliding window of inputs in registers, so each iteration loads only one new row.
#[kernel(block(BLOCK_WIDTH, BLOCK_HEIGHT), shared = tile_len(BLOCK_HEIGHT * OUTPUTS_PER_THREAD) * 4)]
pub fn sliding_window(out: ViewMut<f32>, a: View<f32>, taps: View<f32>) {
    let (index, (taps, inputs)) = (thread::index_2d(), load_operands(a, taps));
    let mut window = [[0.0; FILTER_SIZE]; FILTER_SIZE];
    for row in 0..OUTPUTS_PER_THREAD + FILTER_SIZE - 1 {
        let new_row = from_fn(|j| inputs.load(row * PITCH + j));
        window = [window[1], window[2], window[3], window[4], new_row];
        if let Some(offset) = row.checked_sub(FILTER_SIZE - 1) {
            out.set(
                index.y * OUTPUTS_PER_THREAD + offset,
                index.x,
                weighted_sum(|i, j| taps[i][j], |i, j| window[i][j]),
            );
        }
    }
}
