//! `i32` GEMM of [split](crate::gemm::ozaki) operands, on the tensor cores of any GPU since Ampere.
//!
//! **Bottleneck:** shared-memory bandwidth, since `mma` takes its operands from registers. **Optimisation:** a large
//! warp tile, and `ldmatrix`, which loads four 8×8 matrices at once from the swizzled operand tiles without bank
//! conflicts.

use core::array::from_fn;

use warpmat_simt::mma::{self, Fragment, Signs};
use warpmat_simt::wgmma::{OperandTiles, ROW_WORDS, swizzle};
use warpmat_simt::{Scalar, Shared, copy, kernel, thread, warp};

use crate::THREADS;
use crate::gemm::epilogue::{FRAGMENT_COLS, FRAGMENT_ROWS};
use crate::gemm::ozaki::scheme::{Pass, Ranges, SplitScheme};
use crate::gemm::ozaki::split::{Planes, TILE_ROWS, operand_tiles, stage_words};
use crate::gemm::pipeline::multistage;
use crate::gemm::problem::Problem;
use crate::gemm::scheduler::WorkTile;

/// Two stages fit in 99 KiB, the lowest shared-memory limit among these GPUs.
const STAGES: usize = 2;

const TILE: (usize, usize) = (TILE_ROWS, 256);

/// The rows and columns of a warp tile.
const WARP_TILE: usize = 64;
const M: usize = WARP_TILE / FRAGMENT_ROWS;
const N: usize = WARP_TILE / FRAGMENT_COLS;

/// The `mma` steps per K tile, at 32 bytes of K each.
const STEPS: usize = i32::TILE_K / 32;

/// The product of split operands.
#[kernel(arch = "sm_80", block(THREADS), min_blocks = 1, shared = STAGES * stage_words::<i32>(TILE.1) * 4)]
pub fn imma_128x256(problem: Problem<i32, Planes>) {
    let tid = thread::thread_idx().x;
    let work_tile = WorkTile::new(problem, TILE);
    let (top, left) =
        (tid / warp::SIZE / (TILE.1 / WARP_TILE) * WARP_TILE, tid / warp::SIZE % (TILE.1 / WARP_TILE) * WARP_TILE);
    let mut accumulators = [[[0; 4]; N]; M];

    Pass::for_each::<i32>(
        Ranges::load(problem.operands.ranges),
        #[inline(always)]
        |pass| {
            pass.rescale(accumulators.as_flattened_mut().as_flattened_mut());
            let issue_copies = |k_tile, stage| {
                problem.for_each_operand_tile(work_tile, (pass, k_tile, stage), |target, source, words| {
                    let (target, source) = (target.skip(tid * u32::LANES), source.index32().skip(0, tid * u32::LANES));
                    for iteration in 0..words / (THREADS * u32::LANES) {
                        let index = iteration * THREADS * u32::LANES;
                        copy::start::<u32, true>(target, index, source, 0, index);
                    }
                });
            };
            // Signedness is encoded in the instruction, so each combination has its own main loop.
            macro_rules! dispatch_signs {
                ($($a:literal $b:literal),*) => {
                    match pass.signs() {$(
                        Signs { a: $a, b: $b } => multistage::run_main_loop::<STAGES>(
                            problem.count_k_tiles(work_tile),
                            STEPS,
                            issue_copies,
                            |stage, step| {
                                warp_mma(
                                    &mut accumulators,
                                    operand_tiles::<i32>(TILE.1, stage, step / 2),
                                    (top, left),
                                    step % 2,
                                    Signs { a: $a, b: $b },
                                );
                            },
                        ),
                    )*}
                };
            }
            dispatch_signs!(false false, false true, true false, true true);
        },
    );

    work_tile.epilogue.window((top, left), TILE).store_fragments(Shared::all(), &accumulators);
}

tile_size!(imma_128x256, TILE);

/// Called by a whole warp. Accumulates half `step` of two operand tiles into the warp tile at `(top, left)`.
#[inline(always)]
fn warp_mma(
    accumulators: &mut [[Fragment<i32>; N]; M],
    (a, b): OperandTiles,
    (top, left): (usize, usize),
    step: usize,
    signs: Signs,
) {
    // Each lane supplies the address of one row of the four matrices: the quarters of one A fragment, or two B
    // fragments.
    let lane = thread::thread_idx().x % warp::SIZE;
    let a_row = a.skip(swizzle(top + lane % 16, step * 2 + lane / 16));
    let b_row = b.skip(swizzle(left + lane % 8 + lane / 16 * 8, step * 2 + lane / 8 % 2));
    let a: [_; M] = from_fn(|m| mma::load_matrices(a_row, m * FRAGMENT_ROWS * ROW_WORDS));
    for pair in 0..N / 2 {
        let [b0, b1, b2, b3] = mma::load_matrices(b_row, pair * 2 * FRAGMENT_COLS * ROW_WORDS);
        for m in 0..M {
            mma::bytes(&mut accumulators[m][2 * pair], a[m], [b0, b1], signs);
            mma::bytes(&mut accumulators[m][2 * pair + 1], a[m], [b2, b3], signs);
        }
    }
}
