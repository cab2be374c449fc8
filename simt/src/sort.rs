//! Stable sorts within a thread, a warp and a block, layered as CUB's merge sorts are.
//!
//! Each thread sorts its own items, and then pairs of sorted runs are merged through shared memory, with each thread
//! finding its part of the output by a binary search (*merge path*). Items are in a *blocked arrangement*, before and
//! after: thread `r` holds items `r * N..(r + 1) * N`. To sort keys with values, make each item a tuple.
//!
//! `is_before` must be a strict weak order, such as [`Less`](crate::operator::Less). If it is not, items may be lost or
//! repeated, but no access is out of bounds.
//!
//! ```
//! use warpmat_simt::operator::Less;
//! use warpmat_simt::sort::{block_sort, sort_bytes};
//! use warpmat_simt::{Shared, ViewMut, kernel, thread};
//!
//! /// One block sorts each row of up to 128 elements.
//! #[kernel(block(128), shared = sort_bytes::<i32>(128))]
//! fn sort_rows(a: ViewMut<i32>) {
//!     let (row, col) = (thread::block_idx().y, thread::rank());
//!     let [element] = block_sort::<128, _, _>(Shared::all(), [a.get(row, col).unwrap_or(i32::MAX)], &Less);
//!     a.set(row, col, element);
//! }
//! ```

use crate::operator::Operator;
use crate::value::SharedValues;
use crate::{Shared, Value, thread, warp};

/// Sorts `items` in registers, by odd–even transposition.
#[inline(always)]
pub fn thread_sort<V: Copy, const N: usize>(mut items: [V; N], is_before: &impl Operator<V, bool>) -> [V; N] {
    for round in 0..N {
        for pair in 0..(N - round % 2) / 2 {
            let index = 2 * pair + round % 2;
            let (left, right) = (items[index], items[index + 1]);
            (items[index], items[index + 1]) = if is_before.apply(right, left) { (right, left) } else { (left, right) };
        }
    }
    items
}

/// The bytes of shared memory that a warp or a block needs to sort `item_count` values of type `V` in all.
pub const fn sort_bytes<V: Value>(item_count: usize) -> usize {
    item_count * V::BYTES
}

/// Called by the whole warp, which has `scratch` to itself. That is aligned to 8 bytes, and free again on return.
#[inline(always)]
#[track_caller]
pub fn warp_sort<V: Value, const N: usize>(
    scratch: Shared<u32>,
    items: [V; N],
    is_before: &impl Operator<V, bool>,
) -> [V; N] {
    merge_sort::<{ warp::SIZE }, V, N>(scratch, items, is_before)
}

/// Called by the whole block. `THREADS` is its thread count: a power of two, 32 or more. `scratch` is aligned to 8
/// bytes, and free again on return.
#[inline(always)]
#[track_caller]
pub fn block_sort<const THREADS: usize, V: Value, const N: usize>(
    scratch: Shared<u32>,
    items: [V; N],
    is_before: &impl Operator<V, bool>,
) -> [V; N] {
    thread::check_block_size::<THREADS>("block_sort");
    merge_sort::<THREADS, V, N>(scratch, items, is_before)
}

#[inline(always)]
#[track_caller]
fn merge_sort<const THREADS: usize, V: Value, const N: usize>(
    scratch: Shared<u32>,
    items: [V; N],
    is_before: &impl Operator<V, bool>,
) -> [V; N] {
    const {
        assert!(THREADS.is_power_of_two() && THREADS >= warp::SIZE, "`THREADS` must be a power of two, 32 or more");
        assert!(N > 0, "`N` must not be 0");
    };
    let (runs, rank) = (SharedValues::new(scratch, THREADS * N), thread::rank() % THREADS);
    let (mut items, mut threads_per_run) = (thread_sort(items, is_before), 1);
    while threads_per_run < THREADS {
        for (offset, &item) in items.iter().enumerate() {
            runs.store(rank * N + offset, item);
        }
        synchronize::<THREADS>();
        let rank_in_pair = rank & (2 * threads_per_run - 1);
        items = merge_runs(runs, (rank - rank_in_pair) * N, threads_per_run * N, rank_in_pair * N, items, is_before);
        synchronize::<THREADS>();
        threads_per_run *= 2;
    }
    items
}

#[inline(always)]
#[track_caller]
fn synchronize<const THREADS: usize>() {
    if THREADS == warp::SIZE { warp::sync() } else { thread::sync_threads() }
}

/// Overwrites `items` with outputs `first_output..` of the merge of the two runs of `run_len` that start at `start`.
#[inline(always)]
#[track_caller]
fn merge_runs<V: Value, const N: usize>(
    runs: SharedValues<V>,
    start: usize,
    run_len: usize,
    first_output: usize,
    mut items: [V; N],
    is_before: &impl Operator<V, bool>,
) -> [V; N] {
    let (middle, end, template) = (start + run_len, start + 2 * run_len, items[0]);
    // Finds how many of the earlier outputs come from the left run, which wins ties.
    let (mut low, mut high) = (first_output.saturating_sub(run_len), first_output.min(run_len));
    while low < high {
        let count = (low + high) / 2;
        let right = runs.load(middle + first_output - 1 - count, template);
        (low, high) =
            if is_before.apply(right, runs.load(start + count, template)) { (low, count) } else { (count + 1, high) };
    }
    let (mut left_index, mut right_index) = (start + low, middle + first_output - low);
    let (mut left, mut right) = (runs.load(left_index, template), runs.load(right_index.min(end - 1), template));
    for item in &mut items {
        let takes_right = (right_index < end) & ((left_index >= middle) | is_before.apply(right, left));
        *item = if takes_right { right } else { left };
        (left_index, right_index) = (left_index + usize::from(!takes_right), right_index + usize::from(takes_right));
        let next = runs.load(if takes_right { right_index } else { left_index }.min(end - 1), template);
        (left, right) = if takes_right { (left, next) } else { (next, right) };
    }
    items
}
