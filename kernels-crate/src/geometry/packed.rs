//! Flips and transposes of 1- and 2-byte elements, whose rows are whole 32-bit words.
//!
//! **Bottleneck:** with one element per access, too few bytes are in flight, and each costs too many instructions.
//! **Optimisation:** threads move whole words, and rearrange the elements within them in registers.

use warpmat_simt::{Scalar, Shared, ViewMut, kernel, thread, warp};

use super::Mirrored;
use super::straight::copy_row;
use crate::narrow::{elements_per_word, pack, unpack};
use crate::{BLOCK_DIM, THREADS};

/// The words in a row of a transpose's tile, in both the source and the output: one for each lane.
const TILE_WORDS: usize = warp::SIZE;

/// An odd pitch spreads a column over all 32 banks.
const PITCH: usize = TILE_WORDS + 1;

const WARPS: usize = THREADS / warp::SIZE;
const PASSES: usize = TILE_WORDS / WARPS;

/// The rows and the words of `out` that a block of [`transpose_packed()`] covers.
pub const fn output_tile_shape<T>() -> (usize, usize) {
    (TILE_WORDS * elements_per_word::<T>(), TILE_WORDS)
}

/// Copies `source`, whose columns are reversed, to `out`. A block covers one [`TILE`](crate::elementwise::TILE) of words.
#[kernel(types(u8, u16), block(BLOCK_DIM, BLOCK_DIM))]
pub fn flip_packed<T: Scalar, const ALIGNED: bool>(out: ViewMut<u32>, source: Mirrored<u32>) {
    copy_row::<u32, ALIGNED>(out, source, thread::index_2d().y, reverse_elements::<T>);
}

/// Writes the transpose of the elements in `source` to `out`.
///
/// With n elements in a word, a thread loads one word of each of n rows, and transposes those n×n elements in registers.
/// The block then transposes the words through shared memory.
#[kernel(types(u8, u16), block(BLOCK_DIM, BLOCK_DIM), shared = output_tile_shape::<T>().0 * PITCH * size_of::<u32>())]
pub fn transpose_packed<T: Scalar>(out: ViewMut<u32>, source: Mirrored<u32>) {
    let (count, tile, block) = (elements_per_word::<T>(), Shared::<u32>::all(), thread::block_idx());
    let (warp_index, lane) = (thread::rank() / warp::SIZE, thread::rank() % warp::SIZE);
    let (source_left, out_left) = (block.y * TILE_WORDS, block.x * TILE_WORDS);

    // Issue all loads before the first use, so that their latencies overlap.
    let mut words = [[0; size_of::<u32>()]; PASSES];
    for pass in 0..PASSES {
        for row in 0..count {
            words[pass][row] = source.get((out_left + warp_index + pass * WARPS) * count + row, source_left + lane);
        }
    }
    for pass in 0..PASSES {
        for col in 0..count {
            let word = pack(count, |row| unpack::<T>(words[pass][row].into(), col)) as u32;
            let plane = if source.reverse_cols { count - 1 - col } else { col };
            tile.store((plane * TILE_WORDS + lane) * PITCH + warp_index + pass * WARPS, word);
        }
    }
    thread::sync_threads(); // Out-of-bounds threads must reach the barrier too.

    for pass in 0..PASSES {
        let source_word = warp_index + pass * WARPS;
        for plane in 0..count {
            let word = tile.load((plane * TILE_WORDS + source_word) * PITCH + lane);
            out.index32().set((source_left + source_word) * count + plane, out_left + lane, word);
        }
    }
}

#[inline(always)]
fn reverse_elements<T: Scalar>(word: u32) -> u32 {
    if size_of::<T>() == 1 { word.swap_bytes() } else { word.rotate_left(16) }
}
