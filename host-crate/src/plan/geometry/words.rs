//! Plans that move elements of 4 or 8 bytes, as `u32` or `u64`.

use smallvec::SmallVec;
use warpmat_kernels::elementwise::TILE;
use warpmat_kernels::fast_divmod::FastDivmod;
use warpmat_kernels::geometry::flat::{self, MAX_PARTS, Part};
use warpmat_kernels::geometry::{Mirrored, narrow, straight, tiled};
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_simt::{Grid, Scalar, ViewMut};

use crate::plan::elementwise::{get_grid, reshape_for_tiles};
use crate::plan::{Dense, NO_FLAG, Program, Queue, Region, fills_tiles, interpret, is_sector_aligned};
use crate::{Result, Shape};

/// Up to this many elements, the copy takes less time than a second launch.
const MAX_SINGLE_LAUNCH_ELEMENTS: usize = 3 << 20;

/// Under this column count, writing parts separately is slow if their rows end inside a sector.
const MIN_UNALIGNED_PART_COLS: usize = 256;

/// The largest part that stays in the L2 cache along with the adjacent parts and the result, in percent of that cache.
const MAX_CACHED_PERCENT: usize = 24;

/// The minimum of both dimensions at which a transpose fills enough of a square tile.
pub(super) const MIN_TILED_TRANSPOSE_SIZE: usize = 28;

/// The elements in a band of [`flat::copy_flat()`]. This bounds the idle blocks of the last band.
const BAND_ELEMENTS: usize = 1 << 22;

/// Copies `source` to `out`, which has the same shape, is not empty and does not overlap it.
pub(super) fn copy_words<T: Scalar>(queue: &mut impl Queue, out: Region<T>, source: Region<T>) -> Result<()> {
    if let (Some(out), Some(source)) = (out.dense(), source.dense()) {
        return copy_dense_words(queue, out, source);
    }
    match (out.pitched(), to_mirrored_view(source), to_mirrored_view(source.transposed())) {
        (Some(out), Some(source), _) if fills_elementwise_tiles(out.shape()) => {
            launch_straight_copy(queue, (out, 0), source)
        }
        (Some(out), Some(_), _) => launch_flat_copy(queue, out, [(source, (0, 0))].into_iter()),
        (Some(out), None, Some(source)) => launch_transpose(queue, out, source),
        _ => interpret(queue, Some(out.target()), out.shape, Program::from_operand(source), NO_FLAG),
    }
}

pub(super) fn copy_dense_words<T: Scalar>(queue: &mut impl Queue, out: Dense<T>, source: Dense<T>) -> Result<()> {
    let source = Mirrored { view: *reshape_for_tiles(source).0, reverse_rows: false, reverse_cols: false };
    launch_straight_copy(queue, reshape_for_tiles(out), source)
}

/// Concatenates `sources`, none of which is empty, into `out`: vertically if `is_vertical`, else horizontally.
pub(super) fn concatenate_words<T: Scalar>(
    queue: &mut impl Queue,
    out: Dense<T>,
    sources: impl Iterator<Item = Region<T>>,
    is_vertical: bool,
) -> Result<()> {
    let advance =
        |(top, left): Shape, (rows, cols): Shape| if is_vertical { (top + rows, left) } else { (top, left + cols) };
    let (mut sources, mut start) = (sources.peekable(), (0, 0));
    while sources.peek().is_some() {
        let mut end = (0, 0);
        let assign_offset = |source: Region<T>| {
            let offset = end;
            end = advance(offset, source.shape);
            (source, offset)
        };
        let group = SmallVec::<_, MAX_PARTS>::from_iter(sources.by_ref().take(MAX_PARTS).map(assign_offset));
        let window =
            out.view_mut().window(start, if is_vertical { (end.0, out.shape().1) } else { (out.shape().0, end.1) });
        start = advance(start, end);

        let l2_bytes = queue.get_profile().l2_bytes;
        let is_narrow =
            |(source, _): &(Region<T>, _)| !is_vertical && should_use_flat_copy::<T>(source.shape, l2_bytes);
        let is_transposed = |(source, _): &(Region<T>, _)| source.shape.1 > 1 && source.is_column_major();
        if window.rows() * window.cols() <= MAX_SINGLE_LAUNCH_ELEMENTS
            || (group.iter().any(is_narrow) && !group.iter().any(is_transposed))
        {
            launch_flat_copy(queue, window, group.into_iter())?;
        } else {
            group.into_iter().try_for_each(|(source, offset)| {
                copy_words(queue, window.window(offset, source.shape).into(), source)
            })?;
        }
    }
    Ok(())
}

pub(super) fn to_mirrored_view<T: Scalar>(region: Region<T>) -> Option<Mirrored<T>> {
    let (reverse_rows, reverse_cols) = (region.strides.0 < 0, region.strides.1 < 0);
    let region = if reverse_rows { region.rows_reversed() } else { region };
    let region = if reverse_cols { region.cols_reversed() } else { region };
    Some(Mirrored { view: *region.pitched()?, reverse_rows, reverse_cols })
}

fn launch_straight_copy<T: Scalar>(
    queue: &mut impl Queue,
    (out, remainder): (ViewMut<T>, u32),
    source: Mirrored<T>,
) -> Result<()> {
    let kernel = straight::copy_straight::kernel(out.is_aligned() && source.view.is_aligned());
    queue.launch(kernel.on(get_grid(out, remainder), (out, source, remainder)))
}

fn launch_transpose<T: Scalar>(queue: &mut impl Queue, out: ViewMut<T>, source: Mirrored<T>) -> Result<()> {
    let ((rows, cols), aligned) = (out.shape(), out.is_aligned() && source.view.is_aligned());
    let tile = tiled::output_tile_shape::<T>(aligned);
    if rows.min(cols) >= MIN_TILED_TRANSPOSE_SIZE {
        return queue
            .launch(tiled::transpose_tiled::kernel(aligned).on(Grid::covering(out.shape(), tile), (out, source)));
    }
    // A short matrix gets a tile of its full height, so that each part of the source is read by one block.
    let group = ThreadGroup::covering(cols, flat::ELEMENTS_PER_BLOCK / rows.min(tile.0 / 2).next_power_of_two());
    let grid = Grid::covering(out.shape(), group.tile_shape(flat::ELEMENTS_PER_BLOCK));
    queue.launch(narrow::transpose_narrow::kernel().on(grid, (out, source, group)))
}

/// Copies up to [`MAX_PARTS`] regions, each to its row and column of `out`.
fn launch_flat_copy<T: Scalar>(
    queue: &mut impl Queue,
    out: ViewMut<T>,
    sources: impl Iterator<Item = (Region<T>, Shape)>,
) -> Result<()> {
    let (mut parts, mut count) = ([Part::default(); MAX_PARTS], 0);
    for (source, (top, left)) in sources {
        parts[count] = Part { source: source.to_strided_view(), top: top as u32, left: left as u32 };
        count += 1;
    }
    // With a multiple of 8 rows per band, each band starts on a sector boundary.
    let band_rows = ((BAND_ELEMENTS / out.cols()) / 8 * 8).clamp(1, out.rows());
    let grid = Grid::new((band_rows * out.cols()).div_ceil(flat::ELEMENTS_PER_BLOCK), out.rows().div_ceil(band_rows));
    queue.launch(
        flat::copy_flat::kernel().on(grid, (out, parts, count as u32, FastDivmod::new(out.cols()), band_rows as u32)),
    )
}

/// Whether a part of this shape is faster to concatenate horizontally with the flat kernel than with a separate launch.
fn should_use_flat_copy<T>((rows, cols): Shape, l2_bytes: usize) -> bool {
    let splits_sectors = cols < MIN_UNALIGNED_PART_COLS && !is_sector_aligned(0, cols * size_of::<T>());
    // When the copy is not memory-bound, the flat kernel's divisions cost more than idle threads do.
    let is_cached =
        cols >= 2 * TILE.1 && rows >= TILE.0 && rows * cols * size_of::<T>() <= l2_bytes * MAX_CACHED_PERCENT / 100;
    (splits_sectors || !fills_elementwise_tiles((rows, cols))) && !is_cached
}

pub(super) fn fills_elementwise_tiles((rows, cols): Shape) -> bool {
    fills_tiles(rows, TILE.0) && fills_tiles(cols, TILE.1)
}
