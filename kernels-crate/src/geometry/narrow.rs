//! The transpose of a matrix that has only a few rows or a few columns.
//!
//! **Bottleneck:** most of a square tile would be out of bounds. **Optimisation:** reshape the block's tile to the
//! matrix's width. Such a tile is also compact in the source, so the L1 cache replaces shared memory.

use warpmat_simt::{Scalar, ViewMut, kernel, thread};

use super::Mirrored;
use super::flat::{ELEMENTS_PER_BLOCK, ITEMS_PER_THREAD};
use crate::thread_group::ThreadGroup;
use crate::{BLOCK_DIM, THREADS};

/// Writes the transpose of `source` to `out`. A block covers `group.tile_shape(ELEMENTS_PER_BLOCK)` of `out`.
#[kernel(types(u32, u64), block(BLOCK_DIM, BLOCK_DIM))]
pub fn transpose_narrow<T: Scalar>(out: ViewMut<T>, source: Mirrored<T>, group: ThreadGroup) {
    let item_position = |item| group.global_position(thread::rank() + item * THREADS, ELEMENTS_PER_BLOCK);

    let mut values = [T::ZERO; ITEMS_PER_THREAD];
    for item in 0..ITEMS_PER_THREAD {
        let position = item_position(item);
        values[item] = source.get(position.x, position.y);
    }
    for item in 0..ITEMS_PER_THREAD {
        let position = item_position(item);
        out.index32().set(position.y, position.x, values[item]);
    }
}
