//! Flipping and concatenating matrices that square tiles would fit badly.
//!
//! **Bottleneck:** in a narrow matrix most of a tile is out of bounds, and copying the parts one by one writes partial
//! sectors. **Optimisation:** a gather. Threads take the *output* elements in linear order, whatever the shape, and
//! each computes the source of its elements.

use warpmat_simt::{Constant, Param, Scalar, ViewMut, kernel, thread};

use crate::fast_divmod::FastDivmod;
use crate::strided::StridedView;
use crate::{BLOCK_DIM, THREADS};

/// The elements per thread, so that enough loads are in flight.
pub(super) const ITEMS_PER_THREAD: usize = 8;

/// The elements that a block covers.
pub const ELEMENTS_PER_BLOCK: usize = THREADS * ITEMS_PER_THREAD;

/// The maximum number of parts that one launch concatenates.
pub const MAX_PARTS: usize = 8;

/// An input matrix, and its offset in the output.
#[derive(Clone, Copy, Debug, Default, Param)]
#[repr(C)]
pub struct Part {
    /// Its elements.
    pub source: StridedView,
    /// The row of the result at which it starts.
    pub top: u32,
    /// The column at which it starts.
    pub left: u32,
}

/// Copies the first `part_count` of `parts` to `out`, which has `cols` columns and which they cover completely.
///
/// Block `(x, y)` copies the `x`th [`ELEMENTS_PER_BLOCK`] of the `y`th chunk of `chunk_rows` rows, so a linear index fits 31
/// bits.
#[kernel(types(u32, u64), block(BLOCK_DIM, BLOCK_DIM))]
pub fn copy_flat<T: Scalar>(
    out: ViewMut<T>,
    parts: Constant<[Part; MAX_PARTS]>,
    part_count: u32,
    cols: FastDivmod,
    chunk_rows: u32,
) {
    let block = thread::block_idx();
    let (top, first) = (block.y as u32 * chunk_rows, block.x * ELEMENTS_PER_BLOCK + thread::rank());
    let positions: [_; ITEMS_PER_THREAD] = core::array::from_fn(|item| cols.div_mod(first + item * THREADS));

    let mut values = [T::ZERO; ITEMS_PER_THREAD];
    for index in 0..part_count {
        let part = parts.get(index as usize);
        for item in 0..ITEMS_PER_THREAD {
            // Above or left of a part, the offset wraps to a large unsigned value, which is out of bounds.
            let row = (positions[item].y as u32).wrapping_add(top.wrapping_sub(part.top));
            values[item] =
                part.source.get(row, (positions[item].x as u32).wrapping_sub(part.left)).unwrap_or(values[item]);
        }
    }
    let chunk = out.index32().window((top as usize, 0), (chunk_rows as usize, cols.get()));
    for item in 0..ITEMS_PER_THREAD {
        chunk.index32().set(positions[item].y, positions[item].x, values[item]);
    }
}
