//! Many short reductions, such as the rows of a narrow matrix.
//!
//! **Bottleneck:** instruction issue. With so few terms, [`reduce()`](super::axis::reduce()) spends longer distributing
//! them among threads and merging the partial states than loading them. **Optimisation:** one thread per result.
//!
//! Both kernels reduce each row of `terms`, multiplied by `factors` unless that is empty. `SELECTS` is
//! [`ReduceOp::selects_element`].

use core::array::from_fn;

use warpmat_simt::{DType, Param, Scalar, Shared, kernel, thread, warp};

use super::axis::Reduction;
use super::op::{self, ReduceOp, State};
use crate::expr::ops::widening_mul;
use crate::strided::StridedView;
use crate::tile::{ThreadMaps, Tile};
use crate::{Number, THREADS};

/// The results per thread of [`reduce_direct()`], so that enough loads are in flight.
const RESULTS_PER_THREAD: usize = 8;

/// The results per block of [`reduce_direct()`].
pub const RESULTS_PER_BLOCK: usize = THREADS * RESULTS_PER_THREAD;

/// For rows so short that a warp's loads are nearly coalesced in any layout.
#[kernel(types(i32, f32, f64), block(THREADS))]
pub fn reduce_direct<T: Number, const SELECTS: bool>(reduction: Reduction, terms: StridedView, factors: StridedView) {
    let (op, first) = (reduction.op, thread::block_idx().x * RESULTS_PER_BLOCK + thread::thread_idx().x);
    if op.selects_element() != SELECTS {
        // Unreachable: the host passes `SELECTS == op.selects_element()`. This lets LLVM remove the other path.
        return;
    }
    let load_column = |matrix: StridedView, col: u32| -> [T; RESULTS_PER_THREAD] {
        let mut cursor = matrix.cursor_at::<T>(first as isize, col as isize);
        from_fn(|pass| {
            let element = if ((first + pass * THREADS) as u32) < matrix.rows { cursor.load() } else { T::ZERO };
            cursor = cursor.moved(THREADS as isize, 0).black_box();
            element
        })
    };

    let mut states = [op.identity(); RESULTS_PER_THREAD];
    for col in (0..terms.cols).rev() {
        let elements = load_column(terms, col);
        let factors =
            if !SELECTS && factors.cols > 0 { load_column(factors, col) } else { [T::ONE; RESULTS_PER_THREAD] };
        warp::sync(); // Otherwise ptxas serialises the loads.
        states = from_fn(|pass| accumulate(op, states[pass], elements[pass], factors[pass], col));
    }
    for pass in 0..RESULTS_PER_THREAD {
        Reduction { dtype: T::DTYPE, ..reduction }.write_result::<false>(first + pass * THREADS, states[pass]);
    }
}

/// How [`reduce_staged()`] tiles the columns.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Staging {
    /// The columns of a tile, and the tiles that cover a row.
    cols: u32,
    tiles: u32,
    thread_maps: ThreadMaps,
}

impl Staging {
    /// Tiles of equal width, as wide as an occupancy of six blocks per SM allows in an H100's shared memory.
    pub fn new<T: Scalar>(terms: StridedView, factors: StridedView) -> Self {
        let tiles = terms.cols.div_ceil(if factors.cols > 0 { 64 } else { 128 } / size_of::<T>() as u32);
        let cols = terms.cols.div_ceil(tiles);
        Self { cols, tiles, thread_maps: ThreadMaps::new::<T>((THREADS, cols as usize), false) }
    }

    /// An odd pitch spreads a column over all 32 banks.
    #[inline(always)]
    fn pitch(self) -> u32 {
        self.cols | 1
    }
}

/// For longer rows, which are staged in shared memory so that global loads are coalesced. Each thread reduces one row.
#[kernel(
    types(i32, f32, f64),
    block(THREADS),
    min_blocks = if SELECTS || matches!(T::DTYPE, DType::F32) { 5 } else { 4 },
    shared = THREADS * staging.pitch() as usize * size_of::<T>() * if factors.cols > 0 { 2 } else { 1 }
)]
pub fn reduce_staged<T: Number, const SELECTS: bool>(
    reduction: Reduction,
    terms: StridedView,
    factors: StridedView,
    staging: Staging,
) {
    let (op, tid, top) = (reduction.op, thread::thread_idx().x as u32, (thread::block_idx().x * THREADS) as u32);
    if op.selects_element() != SELECTS {
        return; // Unreachable, as in `reduce_direct`.
    }
    let (pitch, has_factors) = (staging.pitch(), !SELECTS && factors.cols > 0);
    let (term_tile, factor_tile) = Shared::<T>::all().split_at(THREADS * pitch as usize);

    let mut state = op.identity();
    for left in (0..staging.tiles).rev().map(|tile| tile * staging.cols) {
        let size = ((THREADS as u32).min(terms.rows - top), staging.cols.min(terms.cols - left));
        Tile { elements: term_tile, pitch }.load(staging.thread_maps, terms, (top, left), size);
        if has_factors {
            Tile { elements: factor_tile, pitch }.load(staging.thread_maps, factors, (top, left), size);
        }
        thread::sync_threads();
        for col in (0..if tid < size.0 { size.1 } else { 0 }).rev() {
            let index = (tid * pitch + col) as usize;
            let factor = if has_factors { factor_tile.load(index) } else { T::ONE };
            state = accumulate(op, state, term_tile.load(index), factor, left + col);
        }
        thread::sync_threads(); // The next tile overwrites what slower threads may still be reading.
    }
    Reduction { dtype: T::DTYPE, ..reduction }.write_result::<false>((top + tid) as usize, state);
}

/// Accumulates the term in column `col`. Columns must be visited in descending order.
#[inline(always)]
fn accumulate<T: Number>(op: ReduceOp, state: State, term: T, factor: T, col: u32) -> State {
    if op.selects_element() {
        op.select(state, [term], |_| col.into())
    } else if T::IS_INTEGER {
        op::add_terms(state, [widening_mul(term.to_raw() as i32, factor.to_raw() as i32)], false)
    } else {
        op::add_terms(state, [term.multiplies(factor)], op == ReduceOp::Norm)
    }
}
