//! Matrix-vector multiplication (GEMV).
//!
//! **Bottleneck:** memory bandwidth: the matrix is read once. With one thread per row, the loads would not be
//! coalesced. **Optimisation:** a group of threads reads each row with coalesced loads, and then reduces its partial
//! sums. The vector is reread for each row, but from the cache.

use core::array::from_fn;

use warpmat_simt::reduce::{block_reduce, block_reduce_bytes, thread_reduce};
use warpmat_simt::{Shared, View, kernel, thread};

use super::epilogue::Epilogue;
use crate::strip::{QUAD, Quad, Strip};
use crate::thread_group::ThreadGroup;
use crate::{Number, THREADS, black_box_index};

/// The strips that a thread loads before using any, to keep several loads in flight.
pub const BATCH: usize = 4;

/// For short rows: writes the products of `matrix` with the one row of `vector` to the one row of the output.
///
/// A thread group processes [`BATCH`] rows at once, so that enough loads are in flight however short the rows are.
#[kernel(types(i32, f32, f64), block(THREADS), shared = block_reduce_bytes::<[T; BATCH]>(THREADS))]
pub fn matvec_groups<T: Number, const ALIGNED: bool>(
    epilogue: Epilogue<T>,
    matrix: View<T>,
    vector: View<T>,
    group: ThreadGroup,
) {
    let (position, (group_count, group_size)) = (group.position_of(thread::thread_idx().x), group.tile_shape(THREADS));
    let (top, first) = (
        thread::block_idx().x * group_count * BATCH + position.y,
        Strip::<T, ALIGNED>::new(0, position.x, group_size).col(0),
    );
    let (mut left, mut right) = (matrix.index32().skip(top, first), vector.index32().skip(0, first));

    let mut sums = [T::ZERO; BATCH];
    while left.cols() > 0 {
        let (strip, group_count) =
            (Strip::<T, ALIGNED>::new(0, 0, black_box_index(group_size)), black_box_index(group_count));
        let quads: [_; BATCH] = from_fn(|row| strip.load(left, row * group_count));
        let factors = strip.load(right, 0);
        sums = from_fn(|row| dot(quads[row], factors, sums[row]));
        (left, right) = (left.index32().skip(0, group_size * QUAD), right.index32().skip(0, group_size * QUAD));
    }

    // A group past the last row has loaded nothing, but must take part in the shuffles and the barrier.
    if let Some(totals) =
        block_reduce::<THREADS, _>(Shared::all(), sums, group_size - 1, &|a: [T; BATCH], b: [T; BATCH]| {
            from_fn(|row| a[row].plus(b[row]))
        })
    {
        for row in 0..BATCH {
            epilogue.store(0, top + row * group_count, totals[row]);
        }
    }
}

/// For long rows, with one block per row. Block `(x, y)` reduces split-K partition `y`, of `partition_len` columns, of
/// row `x`.
///
/// It writes to row `y` of the output. With few rows, several partitions are needed to fill the GPU; a second launch sums
/// them.
#[kernel(types(i32, f32, f64), block(THREADS), shared = block_reduce_bytes::<T>(THREADS))]
pub fn matvec_blocks<T: Number, const ALIGNED: bool>(
    epilogue: Epilogue<T>,
    matrix: View<T>,
    vector: View<T>,
    partition_len: usize,
) {
    const WIDTH: usize = THREADS * QUAD;

    let (block, strip) = (thread::block_idx(), Strip::<T, ALIGNED>::new(0, thread::thread_idx().x, THREADS));
    let mut left = matrix.index32().window((block.x, block.y * partition_len), (1, partition_len));
    let mut right = vector.index32().window((0, block.y * partition_len), (1, partition_len));

    let mut sums = [T::ZERO; BATCH];
    while left.cols() >= BATCH * WIDTH {
        let quads: [_; BATCH] = from_fn(|index| strip.shifted(index * WIDTH).load_unguarded(left, 0));
        sums = from_fn(|index| dot(quads[index], strip.shifted(index * WIDTH).load_unguarded(right, 0), sums[index]));
        (left, right) = (left.index32().skip(0, BATCH * WIDTH), right.index32().skip(0, BATCH * WIDTH));
    }
    let mut thread_sum = thread_reduce(sums, &T::plus);
    while left.cols() > 0 {
        thread_sum = dot(strip.load(left, 0), strip.load(right, 0), thread_sum);
        (left, right) = (left.index32().skip(0, WIDTH), right.index32().skip(0, WIDTH));
    }
    if let Some(total) = block_reduce::<THREADS, _>(Shared::all(), thread_sum, THREADS - 1, &T::plus) {
        epilogue.store(block.y, block.x, total);
    }
}

/// `sum` plus the dot product of two quads.
#[inline(always)]
fn dot<T: Number>(left: Quad<T>, right: Quad<T>, sum: T) -> T {
    (0..QUAD).fold(sum, |sum, item| left[item].multiply_add(right[item], sum))
}
