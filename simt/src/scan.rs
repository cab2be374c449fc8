//! Prefix scans within a warp and a block, layered as CUB's are.
//!
//! `op` must be associative, and need not be commutative. It is applied in a fixed order, so float results repeat. A
//! block's items are in a *blocked arrangement*: thread `r` holds items `r * N..(r + 1) * N`.
//!
//! ```
//! use warpmat_simt::operator::Sum;
//! use warpmat_simt::scan::{block_inclusive_scan, block_scan_bytes};
//! use warpmat_simt::{Shared, ViewMut, kernel, thread};
//!
//! /// One block replaces each row of up to 128 elements with its running sums.
//! #[kernel(block(128), shared = block_scan_bytes::<i32>())]
//! fn accumulate_rows(a: ViewMut<i32>) {
//!     let (row, col) = (thread::block_idx().y, thread::rank());
//!     let ([sum], _total) = block_inclusive_scan::<128, _, _>(Shared::all(), [a.get(row, col).unwrap_or(0)], &Sum);
//!     a.set(row, col, sum);
//! }
//! ```

use crate::operator::Operator;
use crate::value::SharedValues;
use crate::{Shared, Value, thread, warp};

/// The most warps that a block can have.
const MAX_WARPS: usize = 32;

/// Called by the whole warp. Lane `i` gets the combination of the values of lanes `0..=i`, by the Kogge–Stone scan.
#[inline(always)]
#[track_caller]
pub fn warp_inclusive_scan<V: Value>(mut value: V, op: &impl Operator<V>) -> V {
    for level in 0..warp::SIZE.ilog2() {
        let earlier = warp::shuffle_up(value, 1 << level);
        if warp::lane_id() >= 1 << level {
            value = op.apply(earlier, value);
        }
    }
    value
}

/// Called by the whole warp, with one `initial`. Lane `i` gets the combination of `initial` and the values of lanes
/// `0..i`.
#[inline(always)]
#[track_caller]
pub fn warp_exclusive_scan<V: Value>(value: V, initial: V, op: &impl Operator<V>) -> V {
    let earlier = warp::shuffle_up(warp_inclusive_scan(value, op), 1);
    if warp::lane_id() == 0 { initial } else { op.apply(initial, earlier) }
}

/// The bytes of shared memory that a block's scan of `V`s needs.
pub const fn block_scan_bytes<V: Value>() -> usize {
    MAX_WARPS * V::BYTES
}

/// Called by the whole block. Returns this thread's items, each combined with all items before it, and the total.
///
/// `THREADS` is the block's thread count: a multiple of 32. `scratch` is aligned to 8 bytes. Call
/// [`sync_threads`](thread::sync_threads) before writing to it again.
#[inline(always)]
#[track_caller]
pub fn block_inclusive_scan<const THREADS: usize, V: Value, const N: usize>(
    scratch: Shared<u32>,
    items: [V; N],
    op: &impl Operator<V>,
) -> ([V; N], V) {
    let (mut items, prefix, total) = scan_block::<THREADS, V, N>(scratch, items, op);
    if thread::rank() > 0 {
        items.iter_mut().for_each(|item| *item = op.apply(prefix, *item));
    }
    (items, total)
}

/// As [`block_inclusive_scan`], but each result combines `initial` and the items before it, without the item itself. All
/// threads pass one `initial`, which the total does not include.
#[inline(always)]
#[track_caller]
pub fn block_exclusive_scan<const THREADS: usize, V: Value, const N: usize>(
    scratch: Shared<u32>,
    items: [V; N],
    initial: V,
    op: &impl Operator<V>,
) -> ([V; N], V) {
    let (items, prefix, total) = scan_block::<THREADS, V, N>(scratch, items, op);
    let prefix = if thread::rank() > 0 { op.apply(initial, prefix) } else { initial };
    let mut results = [prefix; N];
    for index in 1..N {
        results[index] = op.apply(prefix, items[index - 1]);
    }
    (results, total)
}

/// The inclusive scan of this thread's own items, the combination of all earlier threads' items, which is arbitrary in
/// thread 0, and the total.
#[inline(always)]
#[track_caller]
fn scan_block<const THREADS: usize, V: Value, const N: usize>(
    scratch: Shared<u32>,
    mut items: [V; N],
    op: &impl Operator<V>,
) -> ([V; N], V, V) {
    const { assert!(THREADS.is_multiple_of(warp::SIZE) && N > 0, "`THREADS` must be a multiple of 32, and `N` not 0") };
    thread::check_block_size::<THREADS>("block scan");
    for index in 1..N {
        items[index] = op.apply(items[index - 1], items[index]);
    }
    let (inclusive, warp_index) = (warp_inclusive_scan(items[N - 1], op), thread::rank() / warp::SIZE);
    let (lane_prefix, warp_totals) = (warp::shuffle_up(inclusive, 1), SharedValues::new(scratch, MAX_WARPS));
    if warp::lane_id() == warp::SIZE - 1 {
        warp_totals.store(warp_index, inclusive);
    }
    thread::sync_threads();
    // Every thread adds up the few warp totals itself, which saves a second barrier.
    let mut total = warp_totals.load(0, inclusive);
    let mut warp_prefix = total;
    for index in 1..THREADS / warp::SIZE {
        if index == warp_index {
            warp_prefix = total;
        }
        total = op.apply(total, warp_totals.load(index, total));
    }
    let prefix = match (warp_index, warp::lane_id()) {
        (0, _) => lane_prefix,
        (_, 0) => warp_prefix,
        _ => op.apply(warp_prefix, lane_prefix),
    };
    (items, prefix, total)
}
