//! The register-tiled main loop, which [`fma`](super::fma) describes. It is generic over its arithmetic, so semirings run
//! on it too.

use core::array::from_fn;
use core::marker::PhantomData;

use warpmat_simt::thread::{self, Index2};
use warpmat_simt::{Scalar, Shared, View, warp};

use crate::THREADS;
use crate::gemm::epilogue::Epilogue;
use crate::gemm::problem::Problem;
use crate::gemm::scheduler::WorkTile;
use crate::strip::{QUAD, Quad, Strip};

/// The length of a K tile: columns of A, and rows of B.
pub const TILE_K: usize = 16;

/// In two-level summation, the K tiles accumulated before the partial sum is added to the total.
const K_TILES_PER_CHUNK: u32 = 8;

/// The threads that load one row of A's K tile.
const THREADS_PER_A_ROW: usize = TILE_K / QUAD;

/// The rows of A's K tile, or columns of B's, that the block loads in one pass of one quad per thread.
const LINES_PER_PASS: usize = THREADS / THREADS_PER_A_ROW;

/// The operations on the elements of a product.
pub trait Arithmetic<T>: Copy {
    /// Whether it may be given zeros for the rows and columns out of bounds. If not, they repeat the last one.
    const ACCEPTS_ZEROS: bool;
    /// Whether its rounding error grows with the length of a sum.
    const ROUNDS_SUMS: bool;

    fn get_identity(self) -> T;
    fn add(self, left: T, right: T) -> T;
    /// `sum + a · b`.
    fn accumulate(self, sum: T, a: T, b: T) -> T;
    /// What is stored for `sum`.
    fn finish(self, sum: T) -> T;
}

/// A block tile with `THREADS_M` rows of threads. Each thread computes `M` quads of rows by `N` quads of columns.
///
/// The block tile consists of `M × N` subtiles, and each thread has 4×4 outputs in every subtile.
pub struct BlockTile<T, const THREADS_M: usize, const M: usize, const N: usize>(PhantomData<T>);

/// A thread's outputs, indexed by subtile row, row in the quad, subtile column and column in the quad.
type Accumulators<T, const M: usize, const N: usize> = [[[Quad<T>; N]; QUAD]; M];

/// A thread's part of the K tiles of A and B, staged in registers: one quad per [`LINES_PER_PASS`] rows or columns.
type Prefetched<T> = [[Quad<T>; 4]; 2];

impl<T: Scalar, const THREADS_M: usize, const M: usize, const N: usize> BlockTile<T, THREADS_M, M, N> {
    const THREADS_N: usize = THREADS / THREADS_M;
    const SUBTILE: (usize, usize) = (THREADS_M * QUAD, Self::THREADS_N * QUAD);
    pub const SIZE: (usize, usize) = (M * Self::SUBTILE.0, N * Self::SUBTILE.1);

    // A buffer holds TILE_K rows of A, transposed so that a thread reads a column as vectors, then TILE_K rows of B.
    // A's padding halves the bank conflicts when storing a row, and keeps the vectors aligned.
    const A_PITCH: usize = Self::SIZE.0 + T::LANES;
    const B_START: usize = TILE_K * Self::A_PITCH;
    const BUFFER_LEN: usize = Self::B_START + TILE_K * Self::SIZE.1;
    pub const SHARED_BYTES: usize = 2 * Self::BUFFER_LEN * size_of::<T>();

    /// To limit rounding error, a long sum is accumulated in chunks (blocked summation). That doubles the accumulator
    /// registers, which only these tiles can afford.
    const HAS_TWO_LEVEL_SUM: bool = size_of::<T>() == 4 && M == N;

    /// Called by the whole block.
    #[inline(always)]
    pub fn gemm<A: Arithmetic<T>, const ALIGNED: bool>(problem: Problem<T>, arithmetic: A) {
        let work_tile = WorkTile::new(problem, Self::SIZE);
        let (a, b) = work_tile.slice_operands(problem);
        let mut sources = if A::ACCEPTS_ZEROS { Self::thread_sources::<ALIGNED>(a, b) } else { [a, b] };
        let (mut current, mut next) = Shared::all().split_at(Self::BUFFER_LEN);
        let position = Self::thread_position();
        let mut accumulators = [[[[arithmetic.get_identity(); QUAD]; N]; QUAD]; M];

        Self::store_k_tiles::<ALIGNED>(current, Self::prefetch::<A, ALIGNED>(&mut sources));
        thread::sync_threads();
        let mut operands = Self::load_operands(current, position, 0);

        let mut totals = accumulators;
        for k_tile in 0..(a.cols() / TILE_K) as u32 {
            if const { A::ROUNDS_SUMS && Self::HAS_TWO_LEVEL_SUM } && k_tile % K_TILES_PER_CHUNK == 0 {
                Self::flush_into(arithmetic, &mut totals, &mut accumulators);
            }
            let prefetched = Self::prefetch::<A, ALIGNED>(&mut sources);
            for step in 1..TILE_K {
                if step == 2 {
                    warp::sync(); // Otherwise ptxas sinks the prefetch to just before the store.
                }
                // Hide shared-memory latency: load the next operands before multiplying the current ones.
                let next_operands = Self::load_operands(current, position, step);
                Self::accumulate(arithmetic, &mut accumulators, operands);
                operands = next_operands;
            }
            Self::store_k_tiles::<ALIGNED>(next, prefetched);
            // One barrier guards both buffers: all writes to `next` and all reads of `current` are complete.
            thread::sync_threads();
            (current, next) = (next, current);
            let next_operands = Self::load_operands(current, position, 0);
            Self::accumulate(arithmetic, &mut accumulators, operands);
            operands = next_operands;
        }

        // The residue: a last, partial K tile.
        for step in 0..a.cols() % TILE_K {
            let next_operands = Self::load_operands(current, position, step + 1);
            Self::accumulate(arithmetic, &mut accumulators, operands);
            operands = next_operands;
        }

        if const { A::ROUNDS_SUMS && Self::HAS_TWO_LEVEL_SUM } {
            Self::flush_into(arithmetic, &mut accumulators, &mut totals);
        }
        Self::store_accumulators::<ALIGNED>(arithmetic, work_tile.epilogue, position, &accumulators);
    }

    /// This thread's position in each subtile, in quads.
    ///
    /// A warp is up to 16 threads wide, ordered so that each thread has one adjacent lane that reads the same vector of
    /// A, and one that reads the same vector of B. Shared memory broadcasts to such pairs.
    #[inline(always)]
    fn thread_position() -> Index2 {
        let (warp, lane) = (thread::thread_idx().x / warp::SIZE, thread::thread_idx().x % warp::SIZE);
        let width = Self::THREADS_N.min(16);
        let (warps_n, height) = (Self::THREADS_N / width, warp::SIZE / width);
        Index2 {
            x: warp % warps_n * width + lane / 2 % width,
            y: warp / warps_n * height + lane / 2 / width * 2 + lane % 2,
        }
    }

    /// The first row of A's K tile that this thread loads, and its columns.
    #[inline(always)]
    fn a_load_position<const ALIGNED: bool>() -> (usize, Strip<T, ALIGNED>) {
        (
            thread::thread_idx().x / THREADS_PER_A_ROW,
            Strip::new(0, thread::thread_idx().x % THREADS_PER_A_ROW, THREADS_PER_A_ROW),
        )
    }

    /// The first row of B's K tile that this thread loads, and its columns.
    #[inline(always)]
    fn b_load_position<const ALIGNED: bool>() -> (usize, Strip<T, ALIGNED>) {
        let (row, col) = Self::b_strip_origin(thread::thread_idx().x / Self::THREADS_N);
        (row, Strip::new(col, thread::thread_idx().x % Self::THREADS_N, Self::THREADS_N))
    }

    /// The row and first column of strip `strip` of B's K tile. Strips are numbered column-major.
    #[inline(always)]
    fn b_strip_origin(strip: usize) -> (usize, usize) {
        (strip % TILE_K, strip / TILE_K * Self::SUBTILE.1)
    }

    /// `a` and `b`, offset to the first elements that this thread loads.
    #[inline(always)]
    fn thread_sources<const ALIGNED: bool>(a: View<T>, b: View<T>) -> [View<T>; 2] {
        let ((a_row, a_strip), (b_row, b_strip)) =
            (Self::a_load_position::<ALIGNED>(), Self::b_load_position::<ALIGNED>());
        [a.index32().skip(a_row, a_strip.col(0)), b.index32().skip(b_row, b_strip.col(0))]
    }

    /// Loads the next K tiles into registers and advances the views. Out-of-bounds elements affect no stored output.
    ///
    /// If the arithmetic accepts zeros, the views are this thread's, and else the block's.
    #[inline(always)]
    fn prefetch<A: Arithmetic<T>, const ALIGNED: bool>([a, b]: &mut [View<T>; 2]) -> Prefetched<T> {
        let mut quads = [[[T::ZERO; QUAD]; 4]; 2];
        for pass in 0..Self::SIZE.0.div_ceil(LINES_PER_PASS) {
            let (first_row, strip) = Self::a_load_position::<ALIGNED>();
            quads[0][pass] = match A::ACCEPTS_ZEROS {
                true => strip.relative().load(*a, pass * LINES_PER_PASS),
                false => strip.load(*a, (first_row + pass * LINES_PER_PASS).min(a.rows().wrapping_sub(1))),
            };
        }
        for pass in 0..Self::SIZE.1.div_ceil(LINES_PER_PASS) {
            let (row, col) = Self::b_strip_origin(pass * THREADS_M);
            let (first_row, strip) = Self::b_load_position::<ALIGNED>();
            quads[1][pass] = match A::ACCEPTS_ZEROS {
                true => strip.relative().shifted(col).load(*b, row),
                false => strip.shifted(col).load_clamped(*b, first_row + row),
            };
        }
        (*a, *b) = (a.index32().skip(0, TILE_K), b.index32().skip(TILE_K, 0));
        quads
    }

    /// Stores prefetched K tiles to shared memory. In a pass that extends past the tile, some threads store nothing.
    #[inline(always)]
    fn store_k_tiles<const ALIGNED: bool>(buffer: Shared<T>, [a, b]: Prefetched<T>) {
        let is_in_bounds =
            |pass: usize, index: usize, extent: usize| (pass + 1) * LINES_PER_PASS <= extent || index < extent;

        let (row, strip) = Self::a_load_position::<ALIGNED>();
        let destination = buffer.skip(strip.col(0) * Self::A_PITCH + row);
        for pass in 0..Self::SIZE.0.div_ceil(LINES_PER_PASS) {
            if is_in_bounds(pass, pass * LINES_PER_PASS + row, Self::SIZE.0) {
                for item in 0..QUAD {
                    destination
                        .store(strip.relative().col(item) * Self::A_PITCH + pass * LINES_PER_PASS, a[pass][item]);
                }
            }
        }
        // A quad of B is stored contiguously whichever columns it holds: the thread that reads it outputs those
        // columns.
        let (row, strip) = Self::b_load_position::<true>();
        let destination = buffer.skip(row * Self::SIZE.1 + strip.col(0));
        for pass in 0..Self::SIZE.1.div_ceil(LINES_PER_PASS) {
            let (row, col) = Self::b_strip_origin(pass * THREADS_M);
            if is_in_bounds(pass, strip.col(0) + col, Self::SIZE.1) {
                strip.relative().store_shared(destination, Self::B_START + row * Self::SIZE.1 + col, b[pass]);
            }
        }
    }

    /// This thread's part of column `step` of A's K tile, and of row `step` of B's.
    #[inline(always)]
    fn load_operands(buffer: Shared<T>, position: Index2, step: usize) -> ([Quad<T>; M], [Quad<T>; N]) {
        let (rows, cols) = (Strip::new(0, position.y, THREADS_M), Strip::new(0, position.x, Self::THREADS_N));
        (
            from_fn(|subtile| rows.load_shared(buffer, step * Self::A_PITCH + subtile * Self::SUBTILE.0)),
            from_fn(|subtile| {
                cols.load_shared(buffer, Self::B_START + step * Self::SIZE.1 + subtile * Self::SUBTILE.1)
            }),
        )
    }

    /// Adds the outer product of a column of A and a row of B.
    #[inline(always)]
    fn accumulate(
        arithmetic: impl Arithmetic<T>,
        accumulators: &mut Accumulators<T, M, N>,
        (a, b): ([Quad<T>; M], [Quad<T>; N]),
    ) {
        for (row, a) in accumulators.as_flattened_mut().iter_mut().zip(a.as_flattened()) {
            for (sum, b) in row.as_flattened_mut().iter_mut().zip(b.as_flattened()) {
                // Otherwise LLVM sinks the multiply-adds below all shared-memory loads of the K tile.
                *sum = warpmat_simt::math::black_box(arithmetic.accumulate(*sum, *a, *b));
            }
        }
    }

    /// Adds `from` to `to`, and clears it.
    #[inline(always)]
    fn flush_into(arithmetic: impl Arithmetic<T>, to: &mut Accumulators<T, M, N>, from: &mut Accumulators<T, M, N>) {
        let from = from.as_flattened_mut().as_flattened_mut().as_flattened_mut();
        for (to, from) in to.as_flattened_mut().as_flattened_mut().as_flattened_mut().iter_mut().zip(from) {
            (*to, *from) = (arithmetic.add(*to, *from), arithmetic.get_identity());
        }
    }

    /// Passes this thread's accumulators to `epilogue`.
    #[inline(always)]
    fn store_accumulators<const ALIGNED: bool>(
        arithmetic: impl Arithmetic<T>,
        epilogue: Epilogue<T>,
        position: Index2,
        accumulators: &Accumulators<T, M, N>,
    ) {
        let (rows, cols) =
            (Strip::<T, true>::new(0, position.y, THREADS_M), Strip::<T, ALIGNED>::new(0, position.x, Self::THREADS_N));
        let (epilogue, rows, cols) =
            (epilogue.window((rows.col(0), cols.col(0)), Self::SIZE), rows.relative(), cols.relative());
        for subtile_row in 0..M {
            for item in 0..QUAD {
                let row = subtile_row * Self::SUBTILE.0 + rows.col(item);
                for subtile_col in 0..N {
                    epilogue.store_quad(
                        row,
                        cols.shifted(subtile_col * Self::SUBTILE.1),
                        accumulators[subtile_row][item][subtile_col].map(|sum| arithmetic.finish(sum)),
                    );
                }
            }
        }
    }
}
