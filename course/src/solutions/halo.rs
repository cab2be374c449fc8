//! A solution of `exercises/halo.rs`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 128);

#[kernel(block(128), shared = (128 + 8) * 4)]
pub fn halo(out: ViewMut<i32>, a: View<i32>) {
    let (tid, index, tile) = (thread::rank(), thread::index_2d(), Shared::<i32>::all());
    let wrap_col = |col: isize| col.rem_euclid(a.cols() as isize) as usize;
    let left = (thread::block_idx().x * 128) as isize - 4;
    for tile_index in (tid..128 + 8).step_by(128) {
        tile.store(tile_index, a.load(index.y, wrap_col(left + tile_index as isize)));
    }
    thread::sync_threads();
    out.set(index.y, index.x, (0..9).map(|offset| tile.load(tid + offset)).sum());
}
