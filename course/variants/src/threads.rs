//! `out = a + b`, with increasing parallelism.

use warpmat_simt::{View, ViewMut, kernel, thread};

/// A single block loops over the whole matrix, with a stride of the block's dimensions.
#[kernel(block(16, 16))]
pub fn one_block(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let tid = thread::thread_idx();
    for row in (tid.y..out.rows()).step_by(16) {
        for col in (tid.x..out.cols()).step_by(16) {
            let sum = a.load(row, col).wrapping_add(b.load(row, col));
            out.store(row, col, sum);
        }
    }
}

/// One block per 16 rows: the grid replaces the loop over the rows.
#[kernel(block(16, 16))]
pub fn row_blocks(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let tid = thread::thread_idx();
    let row = thread::block_idx().y * 16 + tid.y;
    if row < out.rows() {
        for col in (tid.x..out.cols()).step_by(16) {
            let sum = a.load(row, col).wrapping_add(b.load(row, col));
            out.store(row, col, sum);
        }
    }
}

/// One block per 16×16 tile, so one thread per element.
#[kernel(block(16, 16))]
pub fn full_grid(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    let index = thread::index_2d();
    if out.contains(index.y, index.x) {
        let sum = a.load(index.y, index.x).wrapping_add(b.load(index.y, index.x));
        out.store(index.y, index.x, sum);
    }
}

/// Each thread writes its block index, rank and in-bounds flag, for the grid figures. `out` is padded to whole blocks,
/// so it has an element for each thread outside `a`.
#[kernel(block(16, 16))]
pub fn write_thread_ids(out: ViewMut<i32>, a: View<i32>) {
    let (index, block) = (thread::index_2d(), thread::block_idx());
    let ids = [block.x, block.y, thread::rank(), a.contains(index.y, index.x).into()];
    out.store(index.y, index.x, i32::from_le_bytes(ids.map(|byte| byte as u8)));
}
