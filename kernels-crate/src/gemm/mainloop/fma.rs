//! GEMM on the CUDA cores, with fused multiply-add (FMA) instructions.
//!
//! **Bottleneck:** operand bandwidth. A thread that computes one output loads two operands per FMA. **Optimisation:**
//! data reuse at two levels. Block tiling: a block copies K tiles of A and B to shared memory, where all its threads
//! read them. Register tiling: a thread accumulates a small output tile, so 8 + 16 loads feed 128 FMAs. Double
//! buffering overlaps the global loads of the next K tiles with the arithmetic on the current ones.

use warpmat_simt::{View, kernel};

use super::block_tile::{Arithmetic, BlockTile};
use crate::gemm::ozaki::scheme::{Ranges, SplitScheme};
use crate::gemm::problem::Problem;
use crate::{Number, THREADS};

/// The arithmetic of the ordinary product.
#[derive(Clone, Copy)]
struct MultiplyAdd;

impl<T: Number> Arithmetic<T> for MultiplyAdd {
    const ACCEPTS_ZEROS: bool = true;
    const ROUNDS_SUMS: bool = !T::IS_INTEGER;

    #[inline(always)]
    fn get_identity(self) -> T {
        T::ZERO
    }

    #[inline(always)]
    fn add(self, left: T, right: T) -> T {
        left.plus(right)
    }

    #[inline(always)]
    fn accumulate(self, sum: T, a: T, b: T) -> T {
        a.multiply_add(b, sum)
    }

    #[inline(always)]
    fn finish(self, sum: T) -> T {
        sum
    }
}

macro_rules! kernels {
    ($($name:ident: $types:tt, BlockTile<$threads_m:literal, $m:literal, $n:literal>, $min_blocks:literal;)*) => {$(
        /// `a · b`, in tiles of the size in its name.
        #[kernel(
            types $types,
            block(THREADS),
            min_blocks = $min_blocks,
            shared = BlockTile::<T, $threads_m, $m, $n>::SHARED_BYTES
        )]
        pub fn $name<T: Number, const ALIGNED: bool>(problem: Problem<T>) {
            BlockTile::<T, $threads_m, $m, $n>::gemm::<_, ALIGNED>(problem, MultiplyAdd);
        }

        tile_size!($name, BlockTile::<f32, $threads_m, $m, $n>::SIZE, super::block_tile::TILE_K);
    )*};
}

// The largest tile has the highest throughput. The others waste fewer FMAs on a small or narrow output.
kernels! {
    fma_128x256: (i32, f32), BlockTile<16, 2, 4>, 1;
    fma_96x128: (f32), BlockTile<8, 3, 1>, 2;
    fma_128x96: (f32), BlockTile<32, 1, 3>, 2;
    fma_64x192: (f32), BlockTile<16, 1, 3>, 2;
    fma_64x128: (f32), BlockTile<16, 1, 2>, 2;
    fma_128x64: (i32, f32, f64), BlockTile<16, 2, 1>, 1;
    fma_64x64: (i32, f32, f64), BlockTile<16, 1, 1>, 2;
    fma_32x256: (f32), BlockTile<8, 1, 2>, 2;
    fma_128x32: (f32), BlockTile<32, 1, 1>, 2;
    fma_16x256: (i32, f32), BlockTile<4, 1, 1>, 2;
    fma_256x16: (i32, f32), BlockTile<64, 1, 1>, 2;
}

/// `a · b`, if [`wgmma`](super::wgmma) cannot split the operands. Otherwise it returns immediately.
///
/// The split-K partitions are sized for two-level summation, so this uses the largest tile that has it.
#[kernel(types(f32), block(THREADS), min_blocks = 1, shared = BlockTile::<T, 16, 2, 2>::SHARED_BYTES)]
pub fn fma_fallback<T: SplitScheme, const ALIGNED: bool>(problem: Problem<T>, ranges: View<u32>) {
    if !T::can_split(Ranges::load(ranges)) {
        BlockTile::<T, 16, 2, 2>::gemm::<_, ALIGNED>(problem, MultiplyAdd);
    }
}

tile_size!(fma_fallback, BlockTile::<f32, 16, 2, 2>::SIZE);
