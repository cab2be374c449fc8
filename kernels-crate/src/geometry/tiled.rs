//! Transposition, and rotation by ±90°.
//!
//! **Bottleneck:** a warp that reads along a row would write down a column, using 4 bytes of each 32-byte sector that
//! it touches. **Optimisation:** stage a square tile in shared memory, where column access is as fast as row access, so
//! that both the loads and the stores are coalesced.

use warpmat_simt::{Scalar, Shared, ViewMut, kernel, thread};

use super::Mirrored;
use crate::strip::{QUAD, Quad, Strip};
use crate::{BLOCK_DIM, SECTOR_BYTES};

/// The rows and columns of a block's tile.
pub const TILE: usize = BLOCK_DIM * QUAD;

/// The rows of the tile that each thread accesses.
const PASSES: usize = TILE / BLOCK_DIM;

/// The tile's row stride. An odd pitch spreads a column over all 32 banks. A warp spans two rows of threads, so a 2-way
/// bank conflict remains, which global-memory latency hides.
pub(crate) const PITCH: usize = TILE + 1;

/// The rows and columns of `out` that a block covers. Unless `aligned`, one sector of the tile is reserved for shifting
/// the strips.
pub const fn output_tile_shape<T>(aligned: bool) -> (usize, usize) {
    (TILE, if aligned { TILE } else { TILE - SECTOR_BYTES / size_of::<T>() })
}

/// Writes the transpose of `source` to `out`.
#[kernel(types(u32, u64), block(BLOCK_DIM, BLOCK_DIM), shared = TILE * PITCH * size_of::<T>())]
pub fn transpose_tiled<T: Scalar, const ALIGNED: bool>(out: ViewMut<T>, source: Mirrored<T>) {
    let (tid, block) = (thread::thread_idx(), thread::block_idx());
    let (height, width) = output_tile_shape::<T>(ALIGNED);
    let (top, left) = (block.y * height, block.x * width);
    let tile = Shared::all();
    load_tile::<T, ALIGNED>(tile, source, (left, top));

    let strip = Strip::<T, ALIGNED>::new(0, tid.x, BLOCK_DIM);
    for pass in 0..PASSES {
        let row = tid.y + pass * BLOCK_DIM;
        if ALIGNED {
            let quad: Quad<T> = core::array::from_fn(|item| tile.load(strip.col(item) * PITCH + row));
            strip.shifted(left).store(out, top + row, quad);
            continue;
        }
        let skew = out.cols_to_boundary(top + row, left, SECTOR_BYTES);
        for item in 0..QUAD {
            // The first `skew` columns belong to the block on the left. If there is none, the spare items wrap around
            // to them.
            let col = (skew + strip.col(item)) % TILE;
            if strip.col(item) < width || (left == 0 && col < skew) {
                out.index32().set(top + row, left + col, tile.load(col * PITCH + row));
            }
        }
    }
}

/// Called by the whole 16×16 block. Copies the tile at `(top, left)`, with zeros out of bounds. Ends with a barrier.
#[inline(always)]
pub(crate) fn load_tile<T: Scalar, const ALIGNED: bool>(
    tile: Shared<T>,
    source: Mirrored<T>,
    (top, left): (usize, usize),
) {
    let tid = thread::thread_idx();
    let strip = Strip::<T, ALIGNED>::new(0, tid.x, BLOCK_DIM);

    // Issue all loads before the first use, so that their latencies overlap.
    let mut quads = [[T::ZERO; QUAD]; PASSES];
    for pass in 0..PASSES {
        quads[pass] = source.load(strip.shifted(left), top + tid.y + pass * BLOCK_DIM);
    }
    for pass in 0..PASSES {
        for item in 0..QUAD {
            tile.store((tid.y + pass * BLOCK_DIM) * PITCH + strip.col(item), quads[pass][item]);
        }
    }
    thread::sync_threads(); // Out-of-bounds threads must reach the barrier too.
}
