//! Copying a tile and its halo to shared memory. Boundary conditions are applied here, so the inner loop has no bounds
//! checks.
//!
//! Each thread is assigned one line of the [tile](crate::tile), so it resolves that line's border index once. Only
//! lines that cross an edge are resolved per element. In a narrow matrix the lines are parallel to the long edges, so
//! it is no slower.

use warpmat_simt::{Scalar, math};

use super::Border;
use crate::strided::StridedView;
use crate::tile::{ThreadItems, ThreadMaps, Tile, is_vector_aligned};

/// Called by the whole block, which then needs a barrier. Copies `size` elements of `input`, starting at `origin`,
/// which may be out of bounds. With `LARGE_BATCH`, which takes more registers, all of a small filter's loads are in
/// flight at once.
#[inline(always)]
pub fn load_with_halo<E: Scalar, T: Scalar, const LARGE_BATCH: bool>(
    tile: Tile<T>,
    thread_maps: ThreadMaps,
    (input, border): (StridedView, Border),
    origin: (isize, isize),
    size: (u32, u32),
) {
    let is_in_bounds = |start: isize, len: u32, extent: u32| (start >= 0) & (start + len as isize <= extent as isize);
    let (rows_in_bounds, cols_in_bounds) =
        (is_in_bounds(origin.0, size.0, input.rows), is_in_bounds(origin.1, size.1, input.cols));
    let locate = |(row, col): (u32, u32)| {
        let row = border.resolve(origin.0 + row as isize, input.rows);
        let col = border.resolve(origin.1 + col as isize, input.cols);
        (input.cursor_at::<E>(row as isize, col as isize), (row < input.rows) & (col < input.cols))
    };

    let is_vectorized = is_vector_aligned::<E>(input, origin.1)
        & cols_in_bounds
        & (rows_in_bounds | thread_maps.vectors.lines_are_rows);
    let items = if is_vectorized {
        thread_maps.vectors.thread_items(size, T::LANES as u32)
    } else {
        thread_maps.elements.thread_items(size, 1)
    };
    if is_vectorized || if thread_maps.elements.lines_are_rows { cols_in_bounds } else { rows_in_bounds } {
        let (start, is_valid) = locate(items.first);
        let next = items.cursors_from(start);
        match (is_vectorized, LARGE_BATCH, size_of::<T>() == 8) {
            (true, false, _) => tile.load_items::<E, true, 6>(items, is_valid, next),
            (true, true, false) => tile.load_items::<E, true, 7>(items, is_valid, next),
            (true, true, true) => tile.load_items::<E, true, 9>(items, is_valid, next),
            (false, false, _) => tile.load_items::<E, false, 12>(items, is_valid, next),
            (false, true, false) => tile.load_items::<E, false, 24>(items, is_valid, next),
            (false, true, true) => tile.load_items::<E, false, 18>(items, is_valid, next),
        }
    } else {
        let ThreadItems { first, step, .. } = items;
        tile.load_items::<E, false, 4>(items, true, |item| {
            let item = math::black_box(item);
            locate((first.0 + item * step.0, first.1 + item * step.1))
        });
    }
}
