//! `f64` GEMM on tensor cores, which round like FMA instructions and on Hopper have twice their throughput.
//!
//! **Bottleneck:** the accumulators take half of the registers, leaving none to stage K tiles from global memory.
//! **Optimisation:** asynchronous copies (`cp.async`) directly to shared memory. Small tiles run several blocks per SM,
//! which hide each other's latency. Large tiles lack that occupancy, so they use warp specialisation: producer warps
//! copy while consumer warps compute.

use core::array::from_fn;

use warpmat_simt::mma::{self, Fragment};
use warpmat_simt::wgmma::{self, GROUP_THREADS};
use warpmat_simt::{Scalar, Shared, View, copy, kernel, thread, warp};

use crate::gemm::epilogue::{FRAGMENT_COLS, FRAGMENT_ROWS};
use crate::gemm::pipeline::multistage;
use crate::gemm::pipeline::warp_specialized::{self, CONSUMER_THREADS, CONSUMER_WARPS, Pipeline};
use crate::gemm::problem::Problem;
use crate::gemm::scheduler::WorkTile;

/// The K dimension of one `mma` instruction.
const MMA_K: usize = 8;

/// The fragments in each row of a warp tile.
const N: usize = 4;

const STAGES: usize = 3;

macro_rules! kernels {
    (
        $arch:literal, $method:ident, $tile_k:literal, $producer_threads:expr =>
        $($name:ident: BlockTile<$warps_m:literal, $warps_n:literal, $m:literal>, $min_blocks:literal;)*
    ) => {$(
        /// `a · b`, in tiles of the size in its name.
        #[kernel(
            arch = $arch,
            block($warps_m * $warps_n * warp::SIZE + $producer_threads),
            min_blocks = $min_blocks,
            shared = STAGES
                * (BlockTile::<$warps_m, $warps_n, $m, $tile_k>::STAGE_LEN * 8 + warp_specialized::BARRIER_BYTES)
        )]
        pub fn $name<const ALIGNED: bool>(problem: Problem<f64>) {
            BlockTile::<$warps_m, $warps_n, $m, $tile_k>::$method::<ALIGNED>(problem);
        }

        tile_size!($name, BlockTile::<$warps_m, $warps_n, $m, $tile_k>::SIZE, $tile_k);
    )*};
}

kernels! {
    "sm_90", gemm_multistage, 16, 0 =>
    dmma_64x128: BlockTile<1, 4, 4>, 2;
    dmma_64x64: BlockTile<2, 2, 2>, 3;
    dmma_32x128: BlockTile<1, 4, 2>, 3;
    dmma_64x32: BlockTile<4, 1, 1>, 4;
    dmma_32x32: BlockTile<2, 1, 1>, 7;
}

// These need `setmaxnreg`, or more shared memory than some later GPUs have.
kernels! {
    "sm_90a", gemm_warp_specialized, 32, GROUP_THREADS =>
    dmma_ring_128x128: BlockTile<2, 4, 4>, 1;
    dmma_ring_96x128: BlockTile<2, 4, 3>, 1;
    dmma_ring_128x64: BlockTile<4, 2, 2>, 1;
    dmma_ring_32x128: BlockTile<2, 4, 1>, 1;
    dmma_ring_64x64: BlockTile<4, 2, 1>, 2;
}

/// A block tile of `WARPS_M × WARPS_N` warps, each with `M × N` fragments, and K tiles of length `TILE_K`.
struct BlockTile<const WARPS_M: usize, const WARPS_N: usize, const M: usize, const TILE_K: usize>;

impl<const WARPS_M: usize, const WARPS_N: usize, const M: usize, const TILE_K: usize>
    BlockTile<WARPS_M, WARPS_N, M, TILE_K>
{
    const THREADS: usize = WARPS_M * WARPS_N * warp::SIZE;
    const SIZE: (usize, usize) = (WARPS_M * M * FRAGMENT_ROWS, WARPS_N * N * FRAGMENT_COLS);

    // A half-warp reads 4 elements from each of 4 rows. Padding rows by 4 elements avoids bank conflicts.
    const A_PITCH: usize = TILE_K + 4;
    const B_PITCH: usize = Self::SIZE.1 + 4;
    const STAGE_LEN: usize = Self::SIZE.0 * Self::A_PITCH + TILE_K * Self::B_PITCH;

    /// Called by the whole block. Every warp both copies and computes.
    #[inline(always)]
    fn gemm_multistage<const ALIGNED: bool>(problem: Problem<f64>) {
        let work_tile = WorkTile::new(problem, Self::SIZE);
        let (a, b) = work_tile.slice_operands(problem);
        let producer = (thread::thread_idx().x, Self::THREADS);
        let mut accumulators = [[[0.0; 4]; N]; M];
        multistage::run_main_loop::<STAGES>(
            a.cols().div_ceil(TILE_K),
            TILE_K / MMA_K,
            #[inline(always)]
            |k_tile, stage| {
                Self::issue_copies::<ALIGNED>(
                    stage,
                    a.index32().skip(0, k_tile * TILE_K),
                    b.index32().skip(k_tile * TILE_K, 0),
                    producer,
                )
            },
            |stage, step| Self::accumulate(&mut accumulators, stage, step),
        );
        work_tile.epilogue.window(Self::warp_tile_origin(), Self::SIZE).store_fragments(Shared::all(), &accumulators);
    }

    /// Called by the whole block. The last warpgroup is the producer, and the others are consumers.
    #[inline(always)]
    fn gemm_warp_specialized<const ALIGNED: bool>(problem: Problem<f64>) {
        const { assert!(Self::THREADS == CONSUMER_THREADS) };
        let reallocates_registers = M > 2;
        let work_tile = || WorkTile::new(problem, Self::SIZE);
        let (a, partition_len) = (problem.operands.a, problem.partition_len);
        let k_tile_count =
            a.index32().window((0, thread::block_idx().y * partition_len), (1, partition_len)).cols().div_ceil(TILE_K)
                as u32;
        let mut pipeline =
            Pipeline::new(Shared::<f64>::all().skip(STAGES * Self::STAGE_LEN).cast(), STAGES, GROUP_THREADS);

        if warp_specialized::uniform_warp_index() >= CONSUMER_WARPS {
            if reallocates_registers {
                wgmma::release_registers::<72>();
            }
            let (mut a, mut b) = work_tile().slice_operands(problem);
            let producer = (thread::thread_idx().x - CONSUMER_THREADS, GROUP_THREADS);
            for _ in 0..k_tile_count {
                pipeline.produce(
                    #[inline(always)]
                    |stage, full_barrier| {
                        Self::issue_copies::<ALIGNED>(stage, a, b, producer);
                        copy::arrive_on_landing(full_barrier);
                    },
                );
                (a, b) = (a.index32().skip(0, TILE_K), b.index32().skip(TILE_K, 0));
            }
            // A thread must not exit while its asynchronous copies are in flight.
            copy::commit();
            copy::wait::<0>();
        } else {
            if reallocates_registers {
                wgmma::take_registers::<216>();
            }
            let mut accumulators = [[[0.0; 4]; N]; M];
            for _ in 0..k_tile_count {
                pipeline.consume(
                    #[inline(always)]
                    |stage| {
                        for step in 0..TILE_K / MMA_K {
                            Self::accumulate(&mut accumulators, stage, step)
                        }
                    },
                );
            }
            pipeline.drain(); // The epilogue reuses the stages as scratch.
            work_tile()
                .epilogue
                .window(Self::warp_tile_origin(), Self::SIZE)
                .store_fragments(Shared::all(), &accumulators);
        }
    }

    /// The first row and column of this warp's tile within the block tile.
    #[inline(always)]
    fn warp_tile_origin() -> (usize, usize) {
        let warp = thread::thread_idx().x / warp::SIZE;
        (warp / WARPS_N * M * FRAGMENT_ROWS, warp % WARPS_N * N * FRAGMENT_COLS)
    }

    /// The K tiles of A and B in pipeline stage `stage`. The stages are at the start of shared memory.
    #[inline(always)]
    fn stage_tiles(stage: usize) -> (Shared<f64>, Shared<f64>) {
        Shared::all().skip(stage * Self::STAGE_LEN).split_at(Self::SIZE.0 * Self::A_PITCH)
    }

    /// Issues this thread's copies of the first K tiles of `a` and `b` into `stage`. `producer` is the thread's index
    /// among the copying threads, and their count.
    #[inline(always)]
    fn issue_copies<const ALIGNED: bool>(stage: usize, a: View<f64>, b: View<f64>, producer: (usize, usize)) {
        let (a_tile, b_tile) = Self::stage_tiles(stage);
        copy_tile_async::<ALIGNED>(a_tile, Self::A_PITCH, a, (Self::SIZE.0, TILE_K), producer);
        copy_tile_async::<ALIGNED>(b_tile, Self::B_PITCH, b, (TILE_K, Self::SIZE.1), producer);
    }

    /// Called by a whole warp. Accumulates K step `step` of the tiles in `stage`.
    #[inline(always)]
    fn accumulate(accumulators: &mut [[Fragment<f64>; N]; M], stage: usize, step: usize) {
        let ((top, left), (a, b)) = (Self::warp_tile_origin(), Self::stage_tiles(stage));
        let (group_id, thread_in_group) = (thread::thread_idx().x % warp::SIZE / 4, thread::thread_idx().x % 4);
        let (a, b) = (
            a.skip((top + group_id) * Self::A_PITCH + thread_in_group),
            b.skip(thread_in_group * Self::B_PITCH + left + group_id),
        );
        let b: [_; N] = from_fn(|n| from_fn(|i| b.load((step * MMA_K + i * 4) * Self::B_PITCH + n * FRAGMENT_COLS)));
        for m in 0..M {
            let a = from_fn(|i| a.load((m * FRAGMENT_ROWS + i % 2 * 8) * Self::A_PITCH + step * MMA_K + i / 2 * 4));
            for n in 0..N {
                mma::f64(&mut accumulators[m][n], a, b[n]);
            }
        }
    }
}

/// Issues this thread's copies of the top-left `size` elements of `source`, zero-filling out of bounds.
#[inline(always)]
fn copy_tile_async<const ALIGNED: bool>(
    target: Shared<f64>,
    pitch: usize,
    source: View<f64>,
    size: (usize, usize),
    (producer_index, producer_count): (usize, usize),
) {
    let access_width = if ALIGNED { f64::LANES } else { 1 };
    // At most 16 threads per row: each then issues several copies per row, which amortises the address arithmetic.
    let threads_per_row = (size.1 / access_width).min(16);
    let (row, col) = (producer_index / threads_per_row, producer_index % threads_per_row * access_width);
    let (target, source) = (target.skip(row * pitch + col), source.index32().skip(row, col));
    let pass_shape = (producer_count / threads_per_row, threads_per_row * access_width);
    for row_pass in 0..size.0 / pass_shape.0 {
        for col_pass in 0..size.1 / pass_shape.1 {
            let (row, col) = (row_pass * pass_shape.0, col_pass * pass_shape.1);
            copy::start::<f64, ALIGNED>(target, row * pitch + col, source, row, col);
        }
    }
}
