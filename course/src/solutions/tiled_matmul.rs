//! A solution of `exercises/tiled_matmul.rs`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (16, 16);

#[kernel(block(16, 16), shared = 2 * 16 * 16 * 4)]
pub fn tiled_matmul(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let (tid, index) = (thread::thread_idx(), thread::index_2d());
    let (tile_a, tile_b) = Shared::<i32>::all().split_at(16 * 16);
    let mut sum = 0;
    for k_start in (0..a.cols()).step_by(16) {
        tile_a.store(thread::rank(), a.get(index.y, k_start + tid.x).unwrap_or(0));
        tile_b.store(thread::rank(), b.get(k_start + tid.y, index.x).unwrap_or(0));
        thread::sync_threads();
        for k in 0..16 {
            sum += tile_a.load(tid.y * 16 + k) * tile_b.load(k * 16 + tid.x);
        }
        thread::sync_threads();
    }
    out.set(index.y, index.x, sum);
}
