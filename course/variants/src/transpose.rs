//! Matrix transpose, staged through shared memory.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

/// The width and height of a block's tile.
pub const TILE_DIM: usize = 32;

/// The stores are coalesced, so the loads are strided.
#[kernel(block(TILE_DIM, TILE_DIM))]
pub fn naive(out: ViewMut<f32>, a: View<f32>) {
    let index = thread::index_2d();
    if let Some(value) = a.get(index.x, index.y) {
        out.store(index.y, index.x, value);
    }
}

/// Called by the whole block, which has `BLOCK_ROWS` rows of threads. `PITCH` is the tile's row stride, in words.
#[inline(always)]
fn transpose_tile<const PITCH: usize, const BLOCK_ROWS: usize>(out: ViewMut<f32>, a: View<f32>) {
    let (tid, block, tile) = (thread::thread_idx(), thread::block_idx(), Shared::all());
    let (top, left) = (block.y * TILE_DIM, block.x * TILE_DIM);
    let thread_rows = || (0..TILE_DIM / BLOCK_ROWS).map(|pass| tid.y + pass * BLOCK_ROWS);

    for row in thread_rows() {
        tile.store(row * PITCH + tid.x, a.get(left + row, top + tid.x).unwrap_or(0.0));
    }
    thread::sync_threads(); // Out-of-bounds threads must reach the barrier too.
    for row in thread_rows() {
        out.set(top + row, left + tid.x, tile.load(tid.x * PITCH + row));
    }
}

/// Global loads and stores are both coalesced. The strided access is to the shared-memory tile.
#[kernel(block(TILE_DIM, TILE_DIM), shared = TILE_DIM * TILE_DIM * 4)]
pub fn tiled(out: ViewMut<f32>, a: View<f32>) {
    transpose_tile::<TILE_DIM, TILE_DIM>(out, a);
}

/// One word of padding per tile row removes the bank conflicts.
#[kernel(block(TILE_DIM, TILE_DIM), shared = TILE_DIM * (TILE_DIM + 1) * 4)]
pub fn padded(out: ViewMut<f32>, a: View<f32>) {
    transpose_tile::<{ TILE_DIM + 1 }, TILE_DIM>(out, a);
}

/// Thread coarsening: a quarter of the threads, with four elements each.
#[kernel(block(TILE_DIM, 8), shared = TILE_DIM * (TILE_DIM + 1) * 4)]
pub fn coarsened(out: ViewMut<f32>, a: View<f32>) {
    transpose_tile::<{ TILE_DIM + 1 }, 8>(out, a);
}
