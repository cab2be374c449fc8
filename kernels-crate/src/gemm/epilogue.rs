//! The epilogue: every result of a product reaches global memory through it.

use warpmat_simt::mma::Fragment;
use warpmat_simt::{Param, Scalar, Shared, ViewMut, thread, warp};

use crate::strip::{Quad, Strip};

/// The rows of a fragment.
pub(super) const FRAGMENT_ROWS: usize = 16;

/// The columns of a fragment.
pub(super) const FRAGMENT_COLS: usize = 8;

/// The fragments that together span 32 columns, one per lane.
const BATCH: usize = warp::SIZE / FRAGMENT_COLS;

const PITCH: usize = warp::SIZE + FRAGMENT_COLS;

/// The elements of shared memory that each warp needs.
pub(super) const SCRATCH_LEN: usize = FRAGMENT_ROWS * PITCH;

/// Stores results to a window of the output, and discards those outside it.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Epilogue<T> {
    out: ViewMut<T>,
}

impl<T: Scalar> Epilogue<T> {
    /// For the whole of `out`.
    pub fn new(out: ViewMut<T>) -> Self {
        Self { out }
    }

    #[inline(always)]
    pub(super) fn cols(self) -> usize {
        self.out.cols()
    }

    /// For at most `shape` elements from `origin` on.
    #[inline(always)]
    pub(super) fn window(self, origin: (usize, usize), shape: (usize, usize)) -> Self {
        Self { out: self.out.index32().window(origin, shape) }
    }

    #[inline(always)]
    pub(super) fn store(self, row: usize, col: usize, value: T) {
        self.out.index32().set(row, col, value);
    }

    #[inline(always)]
    pub(super) fn store_quad<const ALIGNED: bool>(self, row: usize, cols: Strip<T, ALIGNED>, quad: Quad<T>) {
        cols.store(self.out, row, quad);
    }

    /// Called by a whole warp. Stores its tensor-core fragments at the top left. `scratch` holds [`SCRATCH_LEN`]
    /// elements per warp.
    ///
    /// The fragment layout spreads a warp's lanes over eight rows. Staging through shared memory makes each global store
    /// a coalesced write of 32 consecutive elements.
    #[inline(always)]
    pub(super) fn store_fragments<const M: usize, const N: usize>(
        self,
        scratch: Shared<T>,
        accumulators: &[[Fragment<T>; N]; M],
    ) {
        const { assert!(N.is_multiple_of(BATCH)) };
        let (warp, lane) = (thread::thread_idx().x / warp::SIZE, thread::thread_idx().x % warp::SIZE);
        let fragment_slots = scratch.skip(warp * SCRATCH_LEN + lane / 4 * PITCH + lane % 4 * 2);
        let column = scratch.skip(warp * SCRATCH_LEN + lane);
        for m in 0..M {
            let out = self.out.index32().window((m * FRAGMENT_ROWS, lane), (FRAGMENT_ROWS, N * FRAGMENT_COLS));
            for batch in 0..N / BATCH {
                for index in 0..BATCH {
                    for register in 0..4 {
                        fragment_slots.store(
                            register / 2 * 8 * PITCH + index * FRAGMENT_COLS + register % 2,
                            accumulators[m][batch * BATCH + index][register],
                        );
                    }
                }
                warp::sync();
                let mut values = [T::ZERO; FRAGMENT_ROWS];
                for row in 0..FRAGMENT_ROWS {
                    values[row] = column.load(row * PITCH);
                }
                warp::sync();
                let col = batch * warp::SIZE;
                if out.index32().contains(FRAGMENT_ROWS - 1, col) {
                    (0..FRAGMENT_ROWS).for_each(|row| out.store(row, col, values[row]));
                } else {
                    (0..FRAGMENT_ROWS).for_each(|row| out.index32().set(row, col, values[row]));
                }
            }
        }
    }
}
