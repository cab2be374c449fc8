//! A kernel whose threads cooperate. It transposes a tile in shared memory, so that both its global loads and its
//! global stores are coalesced.

use warpmat_simt::{Scalar, Shared, View, ViewMut, kernel, thread};

/// The width and height of the tile that a block transposes.
pub const TILE: usize = 32;
/// The rows of threads in a block. Each thread moves `TILE / ROWS` elements.
const ROWS: usize = 8;
/// An odd pitch spreads a column over all 32 banks.
const PITCH: usize = TILE + 1;

/// Writes the transpose of `source` to `out`. The grid has one block per tile of `out`.
#[kernel(types(i32, f32, f64), block(TILE, ROWS), shared = TILE * PITCH * size_of::<T>())]
pub fn transpose<T: Scalar>(out: ViewMut<T>, source: View<T>) {
    let (thread_idx, block_idx, tile) = (thread::thread_idx(), thread::block_idx(), Shared::all());
    let (top, left) = (block_idx.y * TILE, block_idx.x * TILE);

    for step in 0..TILE / ROWS {
        let row = thread_idx.y + step * ROWS;
        tile.store(row * PITCH + thread_idx.x, source.get(left + row, top + thread_idx.x).unwrap_or(T::ZERO));
    }
    thread::sync_threads(); // Out-of-bounds threads must reach the barrier too.
    for step in 0..TILE / ROWS {
        let row = thread_idx.y + step * ROWS;
        out.set(top + row, left + thread_idx.x, tile.load(thread_idx.x * PITCH + row));
    }
}
