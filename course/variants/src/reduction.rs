//! One pass of a sum reduction: it reduces the row `input` to the shorter row `partial_sums`. The host repeats it.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread, warp};

/// The threads per block.
pub const BLOCK_THREADS: usize = 256;

/// The input elements per thread in [`coarsened_sum()`].
pub const ITEMS_PER_THREAD: usize = 16;

/// Adds the second half of `input` to the first, in global memory.
#[kernel(block(BLOCK_THREADS))]
pub fn halving(partial_sums: ViewMut<f32>, input: View<f32>) {
    let (index, half) = (thread::index_2d().x, partial_sums.cols());
    if index < half {
        partial_sums.store(0, index, input.load(0, index) + input.get(0, half + index).unwrap_or(0.0));
    }
}

/// Called by the whole block. Tree reduction in shared memory. `select_pair(tid, level)` returns the destination and
/// source indices of this thread's addition, or `None` if the thread is inactive at that level.
#[inline(always)]
fn tree_reduce(
    partial_sums: ViewMut<f32>,
    input: View<f32>,
    select_pair: impl Fn(usize, u32) -> Option<(usize, usize)>,
) {
    let (tid, scratch) = (thread::rank(), Shared::<f32>::all());
    scratch.store(tid, input.get(0, thread::index_2d().x).unwrap_or(0.0));
    for level in 0..BLOCK_THREADS.ilog2() {
        thread::sync_threads();
        if let Some((destination, source)) = select_pair(tid, level) {
            scratch.store(destination, scratch.load(destination) + scratch.load(source));
        }
    }
    if tid == 0 {
        partial_sums.store(0, thread::block_idx().x, scratch.load(0));
    }
}

/// Interleaved addressing: thread `tid` updates element `tid`, so the active threads are scattered and warps diverge.
#[kernel(block(BLOCK_THREADS), shared = BLOCK_THREADS * 4)]
pub fn interleaved(partial_sums: ViewMut<f32>, input: View<f32>) {
    tree_reduce(partial_sums, input, |tid, level| {
        let stride = 1 << level;
        tid.is_multiple_of(2 * stride).then_some((tid, tid + stride))
    });
}

/// Interleaved addressing with a strided index: the active threads are contiguous, but their accesses conflict.
#[kernel(block(BLOCK_THREADS), shared = BLOCK_THREADS * 4)]
pub fn strided_index(partial_sums: ViewMut<f32>, input: View<f32>) {
    tree_reduce(partial_sums, input, |tid, level| {
        let (stride, index) = (1 << level, tid << (level + 1));
        (index < BLOCK_THREADS).then_some((index, index + stride))
    });
}

/// Sequential addressing: adds the second half to the first, so the active threads and their accesses are contiguous.
#[kernel(block(BLOCK_THREADS), shared = BLOCK_THREADS * 4)]
pub fn sequential(partial_sums: ViewMut<f32>, input: View<f32>) {
    tree_reduce(partial_sums, input, |tid, level| {
        let half = BLOCK_THREADS >> (level + 1);
        (tid < half).then_some((tid, tid + half))
    });
}

/// Called by the whole warp. Every lane gets the total.
#[inline(always)]
fn warp_reduce_sum(mut value: f32) -> f32 {
    for lane_mask in [16, 8, 4, 2, 1] {
        value += warp::shuffle_xor(value, lane_mask);
    }
    value
}

/// Called by the whole block. Writes the sum of all its threads' `value` to the block's element of `partial_sums`.
#[inline(always)]
fn block_reduce_sum(partial_sums: ViewMut<f32>, value: f32) {
    let (tid, scratch) = (thread::rank(), Shared::<f32>::all());
    let value = warp_reduce_sum(value);
    if tid.is_multiple_of(warp::SIZE) {
        scratch.store(tid / warp::SIZE, value);
    }
    thread::sync_threads();
    if tid == 0 {
        let total = (0..BLOCK_THREADS / warp::SIZE).map(|index| scratch.load(index)).sum();
        partial_sums.store(0, thread::block_idx().x, total);
    }
}

/// Warp shuffles keep each warp's reduction in registers.
#[kernel(block(BLOCK_THREADS), shared = BLOCK_THREADS / warp::SIZE * 4)]
pub fn warp_shuffle(partial_sums: ViewMut<f32>, input: View<f32>) {
    block_reduce_sum(partial_sums, input.get(0, thread::index_2d().x).unwrap_or(0.0));
}

/// Thread coarsening: each thread sums `ITEMS_PER_THREAD` elements sequentially before the block reduction.
#[kernel(block(BLOCK_THREADS), shared = BLOCK_THREADS / warp::SIZE * 4)]
pub fn coarsened_sum(partial_sums: ViewMut<f32>, input: View<f32>) {
    let first_index = thread::block_idx().x * BLOCK_THREADS * ITEMS_PER_THREAD + thread::rank();
    let items = (0..ITEMS_PER_THREAD).map(|i| input.get(0, first_index + i * BLOCK_THREADS).unwrap_or(0.0));
    block_reduce_sum(partial_sums, items.sum());
}
