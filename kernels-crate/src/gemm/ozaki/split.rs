//! Splitting an operand into the planes of its [`SplitScheme`], laid out for tensor cores.
//!
//! A and the transpose of B are both packed K-major, zero-padded to whole tiles and swizzled. Each operand tile is then
//! contiguous, so one bulk copy moves it, and the main loop needs no bounds checks.

use core::ops::BitOr;

use warpmat_simt::reduce::{block_reduce, block_reduce_bytes};
use warpmat_simt::wgmma::{OperandTiles, ROW_WORDS, swizzle};
use warpmat_simt::{Param, Shared, Vector, View, ViewMut, kernel, thread};

use super::scheme::{Pass, SplitScheme};
use crate::gemm::problem::{Operands, Problem};
use crate::gemm::scheduler::WorkTile;
use crate::geometry::Mirrored;
use crate::geometry::tiled::{PITCH, TILE as SPLIT_TILE, load_tile};
use crate::{BLOCK_DIM, THREADS};

/// The rows of the block tile in the kernels that multiply planes.
pub(crate) const TILE_ROWS: usize = 128;

/// The words in a pipeline stage, for a block tile of `cols` columns.
#[inline(always)]
pub(crate) const fn stage_words<T: SplitScheme>(cols: usize) -> usize {
    T::OPERAND_TILES.0 * T::OPERAND_TILES.1 * (TILE_ROWS + cols) * ROW_WORDS
}

/// Operand tile `index` of A and of B in pipeline stage `stage`. The stages are at the start of shared memory.
#[inline(always)]
pub(crate) fn operand_tiles<T: SplitScheme>(cols: usize, stage: usize, index: usize) -> OperandTiles {
    let stage = Shared::all().skip(stage * stage_words::<T>(cols));
    stage.skip(index * (TILE_ROWS + cols) * ROW_WORDS).split_at(TILE_ROWS * ROW_WORDS)
}

/// Both operands, split.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Planes {
    /// Row `i * PARTS + plane` holds that plane's `i`th operand tile along K, for all the rows of A.
    pub a: View<u32>,
    /// The same, for the columns of B.
    pub b: View<u32>,
    /// The two words of [`Ranges`](super::scheme::Ranges).
    pub ranges: View<u32>,
    /// The rows of A, without padding.
    pub rows: usize,
}

impl Operands for Planes {
    #[inline(always)]
    fn count_rows(self) -> usize {
        self.rows
    }
}

impl<T: SplitScheme> Problem<T, Planes> {
    /// The number of K tiles in the split-K partition of `work_tile`.
    #[inline(always)]
    pub(crate) fn count_k_tiles(self, work_tile: WorkTile<T>) -> usize {
        (self.operands.a.rows() / (T::PARTS * T::OPERAND_TILES.1))
            .saturating_sub(work_tile.partition * self.partition_len / T::TILE_K)
            .min(self.partition_len / T::TILE_K)
    }

    /// Calls `copy` with the destination, source and word count of each operand tile in K tile `k_tile` of the
    /// partition.
    #[inline(always)]
    pub(crate) fn for_each_operand_tile(
        self,
        work_tile: WorkTile<T>,
        (pass, k_tile, stage): (Pass, usize, usize),
        copy: impl Fn(Shared<u32>, View<u32>, usize),
    ) {
        let (plane_count, tiles_per_plane) = T::OPERAND_TILES;
        for index in 0..plane_count * tiles_per_plane {
            let row = ((work_tile.partition * self.partition_len / T::TILE_K + k_tile) * tiles_per_plane
                + index / plane_count)
                * T::PARTS
                + index % plane_count;
            let (a, b) = operand_tiles::<T>(work_tile.tile.1, stage, index);
            copy(a, self.operands.a.index32().skip(row + pass.a, work_tile.top * ROW_WORDS), TILE_ROWS * ROW_WORDS);
            copy(
                b,
                self.operands.b.index32().skip(row + pass.b, work_tile.left * ROW_WORDS),
                work_tile.tile.1 * ROW_WORDS,
            );
        }
    }
}

/// Splits `a` and `b`, and ORs their ranges into `ranges`.
///
/// The grid covers the padded operands in 64×64 tiles: `x` indexes K, and `y` the rows of A, then the columns of B.
#[kernel(types(i32, f32), block(BLOCK_DIM, BLOCK_DIM), shared = SPLIT_TILE * PITCH * 4 + block_reduce_bytes::<u32>(THREADS))]
pub fn split<T: SplitScheme, const ALIGNED: bool>(
    a_planes: ViewMut<u32>,
    b_planes: ViewMut<u32>,
    ranges: ViewMut<u32>,
    a: View<T>,
    b: View<T>,
) {
    let (top, a_rows) = (thread::block_idx().y * SPLIT_TILE, a_planes.cols() / ROW_WORDS);
    if top < a_rows {
        split_tile::<T, ALIGNED, false>(a_planes, ranges, a, top);
    } else {
        split_tile::<T, ALIGNED, true>(b_planes, ranges, b, top - a_rows);
    }
}

/// Called by the whole block. `top` counts rows of A, or with `TRANSPOSED` columns of B.
#[inline(always)]
fn split_tile<T: SplitScheme, const ALIGNED: bool, const TRANSPOSED: bool>(
    planes: ViewMut<u32>,
    ranges: ViewMut<u32>,
    view: View<T>,
    top: usize,
) {
    let start = thread::block_idx().x * SPLIT_TILE;
    let (tile, scratch) = Shared::<T>::all().split_at(SPLIT_TILE * PITCH);
    let source = Mirrored { view, reverse_rows: false, reverse_cols: false };
    load_tile::<T, ALIGNED>(tile, source, if TRANSPOSED { (start, top) } else { (top, start) });

    // A thread gathers the elements whose parts make one 16-byte chunk of each plane.
    let parts_per_word = 32 / T::PART_BITS;
    let chunks = SPLIT_TILE / (4 * parts_per_word);
    let (row_stride, k_stride) = if TRANSPOSED { (1, PITCH) } else { (PITCH, 1) };
    let mut range = 0;
    for iteration in 0..SPLIT_TILE * chunks / THREADS {
        let (row, chunk) = ((thread::rank() + iteration * THREADS) / chunks, thread::rank() % chunks);
        let chunk_elements = tile.skip(row * row_stride + chunk * 4 * parts_per_word * k_stride);
        let mut vectors = [Vector::<u32>::default(); 4];
        for index in 0..4 * parts_per_word {
            let element = chunk_elements.load(index * k_stride);
            range |= element.range();
            for plane in 0..T::PARTS {
                vectors[plane][index / parts_per_word] |=
                    element.part(plane) << (index % parts_per_word * T::PART_BITS);
            }
        }
        let (tile_index, col) =
            ((start + chunk * 4 * parts_per_word) / T::OPERAND_TILE_K, swizzle(top + row, chunk % (ROW_WORDS / 4)));
        for plane in 0..T::PARTS {
            // A grid that is folded to fit the launch limits has a few excess blocks.
            if col < planes.cols() {
                planes.store_vector(tile_index * T::PARTS + plane, col, vectors[plane]);
            }
        }
    }

    if let Some(range) = block_reduce::<THREADS, _>(scratch.cast(), range, THREADS - 1, &u32::bitor) {
        ranges.atomic_or(0, TRANSPOSED.into(), range);
    }
}
