//! Copies without transposition: flips, rotation by 180° and concatenation.
//!
//! **Bottleneck:** memory bandwidth. **Optimisation:** as in [`elementwise`](crate::elementwise). A warp that reads a
//! row in reverse touches the same sectors, so its loads are still coalesced.

use core::convert::identity;

use warpmat_simt::{Scalar, ViewMut, kernel, thread};

use super::Mirrored;
use crate::elementwise::{Row, thread_row, thread_strip};
use crate::{BLOCK_DIM, SECTOR_BYTES};

/// Copies `source` to `out`. A block covers one [`TILE`](crate::elementwise::TILE).
#[kernel(types(u32, u64), block(BLOCK_DIM, BLOCK_DIM))]
pub fn copy_straight<T: Scalar, const ALIGNED: bool>(out: ViewMut<T>, source: Mirrored<T>, tail_len: u32) {
    match thread_row(out) {
        Row::Body(row) => copy_row::<T, ALIGNED>(out, source, row, identity),
        Row::Tail(row) => {
            // SAFETY: `thread_row` panics outside a launch, whose caller guarantees `tail_len` more elements.
            let (out, view) = unsafe { (out.next_row(tail_len), source.view.next_row(tail_len)) };
            copy_row::<T, false>(out, Mirrored { view, ..source }, row, identity)
        }
    }
}

/// Copies this thread's elements of `row`, passing each through `map`.
#[inline(always)]
pub(super) fn copy_row<T: Scalar, const ALIGNED: bool>(
    out: ViewMut<T>,
    source: Mirrored<T>,
    row: usize,
    map: impl Fn(T) -> T,
) {
    let skew = if ALIGNED { 0 } else { out.cols_to_boundary(row, 0, SECTOR_BYTES) };
    let strip = thread_strip::<T, ALIGNED>().shifted(skew);
    strip.store(out, row, source.load(strip, row).map(&map));

    // The row's first `skew` threads copy the elements before the sector boundary.
    let col = thread::index_2d().x;
    if col < skew {
        out.index32().set(row, col, map(source.get(row, col)));
    }
}
