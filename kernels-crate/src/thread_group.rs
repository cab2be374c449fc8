//! Reshaping a block to fit a narrow matrix.

use warpmat_simt::thread::{self, Index2};
use warpmat_simt::{Param, math};

/// The number of consecutive threads that share a row, chosen at run time.
///
/// A fixed 16×16 block leaves most threads idle on a matrix of three columns. In groups of four, it is 4 wide and 64
/// high. The size is a power of two, so that shifts and masks replace integer division.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Param)]
#[repr(C)]
pub struct ThreadGroup {
    log2: u32,
}

impl ThreadGroup {
    /// The smallest group of at least `requested_size` threads, capped at `max_size`, which is a power of two.
    pub fn covering(requested_size: usize, max_size: usize) -> Self {
        Self { log2: requested_size.min(max_size).next_power_of_two().ilog2() }
    }

    /// The same group, opaque to LLVM.
    #[inline(always)]
    pub(crate) fn black_box(self) -> Self {
        Self { log2: math::black_box(self.log2) }
    }

    /// The number of threads in a group.
    #[inline(always)]
    pub fn size(self) -> usize {
        1 << self.log2
    }

    /// The rows and columns that a block of `block_size` threads covers.
    #[inline(always)]
    pub fn tile_shape(self, block_size: usize) -> (usize, usize) {
        (block_size >> self.log2, self.size())
    }

    /// The group index (`y`) of thread `rank`, and its index within that group (`x`).
    #[inline(always)]
    pub fn position_of(self, rank: usize) -> Index2 {
        let rank = rank as u32;
        Index2 { x: (rank & ((1 << self.log2) - 1)) as usize, y: (rank >> self.log2) as usize }
    }

    /// The matrix position of item `rank`, when each block of the grid covers `block_size` elements.
    #[inline(always)]
    pub fn global_position(self, rank: usize, block_size: usize) -> Index2 {
        let (block, (rows, cols), position) =
            (thread::block_idx(), self.tile_shape(block_size), self.position_of(rank));
        Index2 { x: block.x * cols + position.x, y: block.y * rows + position.y }
    }
}
