//! A solution of `exercises/reuse.rs`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 32);

#[kernel(block(32, 4), shared = 4 * 32 * 4)]
pub fn reuse(out: ViewMut<i32>, a: View<i32>) {
    let (tid, col, tile) = (thread::thread_idx(), thread::index_2d().x, Shared::<i32>::all());
    let mut sum = 0;
    for top in (0..a.rows()).step_by(4) {
        tile.store(thread::rank(), a.get(top + tid.y, col).unwrap_or(0));
        thread::sync_threads();
        if tid.y == 0 {
            sum += (0..4).map(|row| tile.load(row * 32 + tid.x)).sum::<i32>();
        }
        thread::sync_threads();
    }
    if tid.y == 0 {
        out.set(0, col, sum);
    }
}
