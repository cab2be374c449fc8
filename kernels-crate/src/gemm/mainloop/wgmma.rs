//! GEMM of [split](crate::gemm::ozaki) operands on Hopper's tensor cores.
//!
//! **Bottleneck:** the tensor cores consume a K tile faster than ordinary load instructions can deliver it.
//! **Optimisation:** warp specialisation. One thread of the *producer* warpgroup issues TMA copies into the pipeline
//! stages. Two *consumer* warpgroups run `wgmma` directly on shared memory, each for half of the tile's rows.

use warpmat_simt::wgmma::{self, GROUP_THREADS, ROW_WORDS};
use warpmat_simt::{Shared, copy, kernel, thread, warp};

use crate::gemm::epilogue::FRAGMENT_ROWS;
use crate::gemm::ozaki::scheme::{Pass, Ranges, SplitScheme};
use crate::gemm::ozaki::split::{Planes, TILE_ROWS, operand_tiles, stage_words};
use crate::gemm::pipeline::warp_specialized::{self, CONSUMER_THREADS, CONSUMER_WARPS, Pipeline};
use crate::gemm::problem::Problem;
use crate::gemm::scheduler::WorkTile;

/// The shared memory available to a block, less a reserve for the mbarriers.
const STAGE_CAPACITY_BYTES: usize = 226 << 10;

/// The product of split operands. If they could not be split, [`fma_fallback`](super::fma::fma_fallback()) computes it
/// instead.
#[kernel(
    types(i32, f32),
    arch = "sm_90a",
    block(warp_specialized::THREADS),
    min_blocks = 1,
    shared = shared_bytes::<T>(256)
)]
pub fn wgmma_128x256<T: SplitScheme>(problem: Problem<T, Planes>) {
    gemm::<T, 256>(problem);
}

/// As [`wgmma_128x256()`], with twice as many tiles. It loads more, but balances a mid-size product better over the
/// SMs.
#[kernel(
    types(f32),
    arch = "sm_90a",
    block(warp_specialized::THREADS),
    min_blocks = 1,
    shared = shared_bytes::<T>(128)
)]
pub fn wgmma_128x128<T: SplitScheme>(problem: Problem<T, Planes>) {
    gemm::<T, 128>(problem);
}

tile_size!(wgmma_128x256, (TILE_ROWS, 256));
tile_size!(wgmma_128x128, (TILE_ROWS, 128));

#[inline(always)]
const fn stage_count<T: SplitScheme>(cols: usize) -> usize {
    STAGE_CAPACITY_BYTES / (stage_words::<T>(cols) * 4)
}

const fn shared_bytes<T: SplitScheme>(cols: usize) -> usize {
    stage_count::<T>(cols) * (stage_words::<T>(cols) * 4 + warp_specialized::BARRIER_BYTES)
}

/// Called by the whole block.
#[inline(always)]
fn gemm<T: SplitScheme, const COLS: usize>(problem: Problem<T, Planes>) {
    let ranges = Ranges::load(problem.operands.ranges);
    if !T::can_split(ranges) {
        return; // Uniform across the grid, so no barrier diverges.
    }
    let work_tile = WorkTile::new(problem, (TILE_ROWS, COLS));
    let k_tile_count = problem.count_k_tiles(work_tile) as u32;
    let (stage_count, words) = (stage_count::<T>(COLS), stage_words::<T>(COLS));
    let mut pipeline = Pipeline::new(Shared::<u32>::all().skip(stage_count * words).cast(), stage_count, 1);

    let warp = warp_specialized::uniform_warp_index();
    if warp >= CONSUMER_WARPS {
        wgmma::release_registers::<40>();
        if thread::thread_idx().x == CONSUMER_THREADS {
            Pass::for_each::<T>(ranges, |pass| {
                for k_tile in 0..k_tile_count {
                    pipeline.produce(|stage, full_barrier| {
                        full_barrier.arrive_expecting(words * 4);
                        problem.for_each_operand_tile(
                            work_tile,
                            (pass, k_tile as usize, stage),
                            |target, source, words| {
                                copy::bulk(target, source, (0, 0), words, full_barrier);
                            },
                        );
                    });
                }
            });
        }
    } else {
        wgmma::take_registers::<232>();
        let warpgroup_offset = warp / (GROUP_THREADS / warp::SIZE) * wgmma::ROWS * ROW_WORDS;
        let mut accumulators = [[T::ZERO; 4]; 32];
        Pass::for_each::<T>(
            ranges,
            #[inline(always)]
            |pass| {
                pass.rescale(accumulators.as_flattened_mut());
                for _ in 0..k_tile_count {
                    pipeline.consume(
                        #[inline(always)]
                        |stage| {
                            let tiles = |index| operand_tiles::<T>(COLS, stage, index);
                            T::accumulate(
                                &mut accumulators,
                                pass,
                                COLS,
                                |index| tiles(index).0.skip(warpgroup_offset),
                                |index| tiles(index).1,
                            );
                        },
                    );
                }
            },
        );

        pipeline.drain(); // The epilogue reuses the stages as scratch.
        for half in 0..COLS / 128 {
            let epilogue = work_tile.epilogue.window((warp * FRAGMENT_ROWS, half * 128), work_tile.tile);
            epilogue.store_fragments(Shared::all(), &[accumulators.as_chunks::<16>().0[half]]);
        }
    }
}
