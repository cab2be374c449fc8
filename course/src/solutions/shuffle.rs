//! A solution of `exercises/shuffle.rs`.

use warpmat_simt::{View, ViewMut, kernel, thread, warp};

pub const TILE: (usize, usize) = (1, 1);

#[kernel(block(32))]
pub fn shuffle(out: ViewMut<i32>, a: View<i32>) {
    let (lane, row) = (thread::rank(), thread::block_idx().y);
    let mut sum: i32 = (lane..a.cols()).step_by(32).map(|col| a.load(row, col)).sum();
    for lane_mask in [16, 8, 4, 2, 1] {
        sum += warp::shuffle_xor(sum, lane_mask);
    }
    if lane == 0 {
        out.store(row, 0, sum);
    }
}
