//! A solution of `exercises/race.rs`.

use warpmat_simt::{Shared, View, ViewMut, kernel, thread};

pub const TILE: (usize, usize) = (1, 1);

#[kernel(block(64), shared = 64 * 4)]
pub fn race(out: ViewMut<i32>, a: View<i32>) {
    let (tid, row, scratch) = (thread::rank(), thread::block_idx().y, Shared::<i32>::all());
    scratch.store(tid, (tid..a.cols()).step_by(64).map(|col| a.load(row, col)).sum());
    thread::sync_threads();
    if tid == 0 {
        out.store(row, 0, (0..64).map(|index| scratch.load(index)).sum());
    }
}
