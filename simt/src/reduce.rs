//! Reductions within a thread, a warp and a block, layered as CUB's are.
//!
//! Each function applies `op` in a fixed order, so float results repeat. A [`Value`] may be an aggregate, so that one
//! call reduces several quantities together, such as a minimum and its index.
//!
//! ```
//! use warpmat_simt::operator::Sum;
//! use warpmat_simt::reduce::{block_reduce, block_reduce_bytes};
//! use warpmat_simt::{Shared, View, ViewMut, kernel, thread};
//!
//! const THREADS: usize = 128;
//!
//! /// One block sums each row of up to `THREADS` elements.
//! #[kernel(block(THREADS), shared = block_reduce_bytes::<f32>(THREADS))]
//! fn sum_rows(sums: ViewMut<f32>, a: View<f32>) {
//!     let row = thread::block_idx().y;
//!     let element = a.get(row, thread::rank()).unwrap_or(0.0);
//!     if let Some(sum) = block_reduce::<THREADS, _>(Shared::all(), element, THREADS - 1, &Sum) {
//!         sums.set(row, 0, sum);
//!     }
//! }
//! ```

use crate::operator::Operator;
use crate::value::SharedValues;
use crate::{Shared, Value, thread, warp};

/// Pairwise reduction of `N` values, where `N` is a power of two. `op` must be associative and commutative.
#[inline(always)]
pub fn thread_reduce<T: Copy, const N: usize>(mut values: [T; N], op: &impl Operator<T>) -> T {
    const { assert!(N.is_power_of_two(), "`N` must be a power of two") };
    for level in 1..N.ilog2() + 1 {
        let half = N >> level;
        for index in 0..half {
            values[index] = op.apply(values[index], values[index + half]);
        }
    }
    values[0]
}

/// Called by the whole warp, with one `mask`. A butterfly reduction: each lane gets the reduction over all lanes whose
/// index differs from its own only in the bits of `mask`.
///
/// A `mask` of 31 reduces the whole warp, and one of 7 each group of 8 consecutive lanes. `op` must be associative. If it
/// is not commutative, only the first lane of a group gets the result in lane order.
#[inline(always)]
#[track_caller]
pub fn warp_reduce<V: Value>(mut value: V, mask: usize, op: &impl Operator<V>) -> V {
    let mut remaining_bits = (mask % warp::SIZE) as u32;
    while remaining_bits != 0 {
        #[cfg_attr(
            not(target_arch = "nvptx64"),
            expect(clippy::manual_isolate_lowest_one, reason = "the compiler of the committed PTX lacks it")
        )]
        let lowest_bit = remaining_bits & remaining_bits.wrapping_neg();
        value = op.apply(value, warp::shuffle_xor(value, lowest_bit as usize));
        remaining_bits -= lowest_bit;
    }
    value
}

/// The bytes of shared memory that [`block_reduce`] needs for values of type `V` in a block of `thread_count` threads.
pub const fn block_reduce_bytes<V: Value>(thread_count: usize) -> usize {
    thread_count * V::BYTES
}

/// Called by the whole block, with one `mask`. As [`warp_reduce`], but over the [ranks](thread::rank) of a block, and
/// only the first thread of each group gets the result. A `mask` of `THREADS - 1` reduces the whole block.
///
/// `THREADS` is the block's thread count: a power of two, 32 or more, and greater than `mask`. `scratch` is aligned to
/// 8 bytes. Call [`sync_threads`](thread::sync_threads) before writing to it again.
#[inline(always)]
#[track_caller]
pub fn block_reduce<const THREADS: usize, V: Value>(
    scratch: Shared<u32>,
    value: V,
    mask: usize,
    op: &impl Operator<V>,
) -> Option<V> {
    const { assert!(THREADS.is_power_of_two() && THREADS >= warp::SIZE, "`THREADS` must be a power of two, 32 or more") };
    thread::check_block_size::<THREADS>("block_reduce");
    assert!(
        cfg!(target_arch = "nvptx64") || mask < THREADS,
        "block_reduce: mask is {mask}, but must be less than THREADS, which is {THREADS}"
    );
    let (values, is_first) = (SharedValues::new(scratch, THREADS), thread::rank() & mask == 0);
    let mut value = warp_reduce(value, mask, op);
    if mask < warp::SIZE {
        return is_first.then_some(value); // Block-uniform, so the barrier does not diverge.
    }
    values.store(thread::rank(), value);
    thread::sync_threads();
    if !is_first {
        return None;
    }
    // Enumerates the non-zero submasks of `warp_mask`.
    let warp_mask = (mask - mask % warp::SIZE) as u32;
    let mut offset = 0_u32;
    while offset != warp_mask {
        offset = offset.wrapping_sub(warp_mask) & warp_mask;
        value = op.apply(value, values.load(thread::rank() + offset as usize, value));
    }
    Some(value)
}
