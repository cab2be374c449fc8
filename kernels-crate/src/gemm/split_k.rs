//! The split-K reduction: summing the partial products of a GEMM.

use warpmat_simt::reduce::thread_reduce;
use warpmat_simt::{View, kernel, thread};

use super::epilogue::Epilogue;
use super::scheduler::WorkTile;
use crate::strip::{QUAD, Strip};
use crate::{Number, THREADS};

/// The rows that a thread of [`sum_rows()`] adds.
pub const ROWS_PER_THREAD: usize = 32;

/// Sets row `i` of the output to the sum of the `i`th group of [`ROWS_PER_THREAD`] rows of `terms`. A block processes one
/// strip.
// Without a launch bound, ptxas spills a batch of loads on `sm_120` to reach full occupancy.
#[kernel(
    types(i32, f32, f64),
    block(THREADS),
    min_blocks = if size_of::<T>() == 4 { 4 } else { 3 },
    min_blocks_sm90a = if size_of::<T>() == 4 { 5 } else { 3 }
)]
pub fn sum_rows<T: Number, const ALIGNED: bool>(epilogue: Epilogue<T>, terms: View<T>) {
    /// The rows that a thread loads before adding any, to keep several loads in flight.
    const BATCH: usize = 8;

    let work_tile = WorkTile::in_row(epilogue, THREADS * QUAD);
    let strip = Strip::<T, ALIGNED>::new(0, thread::thread_idx().x, THREADS);
    let mut remaining = terms.index32().window(
        (work_tile.partition * ROWS_PER_THREAD, strip.shifted(work_tile.left).col(0)),
        (ROWS_PER_THREAD, THREADS * QUAD),
    );
    let mut sums = [T::ZERO; QUAD];
    while remaining.rows() > 0 {
        let quads: [_; BATCH] = core::array::from_fn(|row| strip.relative().load(remaining, row));
        for item in 0..QUAD {
            sums[item] = sums[item].plus(thread_reduce(quads.map(|quad| quad[item]), &T::plus));
        }
        remaining = remaining.index32().skip(BATCH, 0);
    }
    work_tile.epilogue.store_quad(0, strip, sums);
}
