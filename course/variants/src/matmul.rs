//! Matrix multiplication (GEMM), `out = a · b`, with increasing data reuse.

use core::array::from_fn;

use warpmat_simt::math::Real;
use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The block's width and height in threads, and the length of a K tile.
pub const TILE_DIM: usize = 16;

/// Each thread computes the dot product of a row of `a` and a column of `b`, from global memory.
#[kernel(block(TILE_DIM, TILE_DIM))]
pub fn naive_gemm(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let mut sum = 0.0;
        for k in 0..a.cols() {
            sum = Real::mul_add(a.load(index.y, k), b.load(k, index.x), sum);
        }
        out.store(index.y, index.x, sum);
    }
}

/// Called by the whole block. Each thread computes a register tile of `M × N` outputs, at a stride of `TILE_DIM`.
#[inline(always)]
fn multiply_tiled<const M: usize, const N: usize>(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let row = |m| (block.y * M + m) * TILE_DIM + tid.y;
    let col = |n| (block.x * N + n) * TILE_DIM + tid.x;
    // The K tile of `a` is M subtiles of TILE_DIM × TILE_DIM, and that of `b` is N.
    let (tile_a, tile_b) = Shared::<f32>::all().split_at(M * TILE_DIM * TILE_DIM);
    let tile_index = |subtile, y, x| (subtile * TILE_DIM + y) * TILE_DIM + x;

    let mut accumulators = [[0.0; N]; M];
    // The main loop: one K tile per iteration.
    for k_start in (0..a.cols()).step_by(TILE_DIM) {
        for m in 0..M {
            tile_a.store(tile_index(m, tid.y, tid.x), a.get(row(m), k_start + tid.x).unwrap_or(0.0));
        }
        for n in 0..N {
            tile_b.store(tile_index(n, tid.y, tid.x), b.get(k_start + tid.y, col(n)).unwrap_or(0.0));
        }
        thread::sync_threads();
        for k in 0..TILE_DIM {
            let fragment_a = from_fn(|m| tile_a.load(tile_index(m, tid.y, k)));
            let fragment_b = from_fn(|n| tile_b.load(tile_index(n, k, tid.x)));
            accumulate(&mut accumulators, fragment_a, fragment_b);
        }
        thread::sync_threads();
    }
    // The epilogue: store the accumulators.
    for m in 0..M {
        for n in 0..N {
            out.set(row(m), col(n), accumulators[m][n]);
        }
    }
}

/// Adds the outer product of `a` and `b` to `accumulators`: `M + N` operands feed `M × N` multiply-adds.
#[inline(always)]
fn accumulate<const M: usize, const N: usize>(accumulators: &mut [[f32; N]; M], a: [f32; M], b: [f32; N]) {
    for m in 0..M {
        for n in 0..N {
            accumulators[m][n] = Real::mul_add(a[m], b[n], accumulators[m][n]);
        }
    }
}

/// Shared-memory tiling, with one output per thread.
#[kernel(block(TILE_DIM, TILE_DIM), shared = 2 * TILE_DIM * TILE_DIM * 4)]
pub fn tiled_gemm(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    multiply_tiled::<1, 1>(out, a, b);
}

/// Register tiling, with 4×1 outputs per thread.
#[kernel(block(TILE_DIM, TILE_DIM), shared = 5 * TILE_DIM * TILE_DIM * 4)]
pub fn tile_4x1(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    multiply_tiled::<4, 1>(out, a, b);
}

/// 4×4 outputs per thread.
#[kernel(block(TILE_DIM, TILE_DIM), shared = 8 * TILE_DIM * TILE_DIM * 4)]
pub fn tile_4x4(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    multiply_tiled::<4, 4>(out, a, b);
}

/// 8×8 outputs per thread.
#[kernel(block(TILE_DIM, TILE_DIM), shared = 16 * TILE_DIM * TILE_DIM * 4)]
pub fn tile_8x8(out: ViewMut<f32>, a: View<f32>, b: View<f32>) {
    multiply_tiled::<8, 8>(out, a, b);
}
