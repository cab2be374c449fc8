//! Plans for filters.

use warpmat_kernels::fast_divmod::FastDivmod;
use warpmat_kernels::filter::Border;
use warpmat_kernels::filter::tiled::{self, MAX_PATCH, MAX_SMALL, Taps, Tiling, filter_tiled};
use warpmat_kernels::tile::ThreadMaps;
use warpmat_kernels::{Number, THREADS};
use warpmat_simt::{DType, Grid, Scalar, warp};

use super::{Queue, Region};
use crate::{Result, Shape};

/// Correlates `input` with `weights`, or convolves if `is_flipped`.
///
/// `out` and `input` each have the type of `weights`, or else the same narrow type if that is `f32`.
pub(crate) fn filter<T: Number, O: Scalar, I: Scalar>(
    queue: &mut impl Queue,
    out: Region<O>,
    input: Region<I>,
    (weights, is_flipped): (Region<T>, bool),
    border: Border,
) -> Result<()> {
    let sm_count = queue.get_profile().sm_count;
    let small = should_use_small_kernel(out, input, weights, sm_count);
    let transposed = !small
        && estimate_cost::<T>(input.transposed(), weights.transposed().shape)
            < estimate_cost::<T>(input, weights.shape);
    let (out, input, weights) =
        if transposed { (out.transposed(), input.transposed(), weights.transposed()) } else { (out, input, weights) };
    let anchor =
        [weights.shape.0, weights.shape.1].map(|len| (if is_flipped { len - 1 - len / 2 } else { len / 2 }) as u32);
    let weights = if is_flipped { weights.rows_reversed().cols_reversed() } else { weights };

    let tiling = if small {
        Tiling::small::<T>(weights.to_strided_view())
    } else {
        choose_tiling::<T>(out, input, weights.shape, sm_count)
    };
    let blocks = count_blocks::<T>(out.shape, tiling);
    let grid = if tiling.transposed { Grid::new(blocks.0, blocks.1) } else { Grid::new(blocks.1, blocks.0) };
    let taps = Taps { weights: weights.to_strided_view(), anchor };
    let has_type = |dtype| O::DTYPE == dtype || I::DTYPE == dtype;
    let kernel = filter_tiled::kernel::<T>(small, has_type(DType::U8), has_type(DType::F16), has_type(DType::BF16));
    queue.launch(
        kernel.on(grid, (out.to_strided_view(), input.to_strided_view(), taps, border, tiling, O::DTYPE, I::DTYPE)),
    )
}

/// Correlates `input` with a `column`, and the result with a `row`.
pub(crate) fn filter_separably<T: Number, E: Scalar>(
    queue: &mut impl Queue,
    out: Region<E>,
    input: Region<E>,
    [column, row]: [Region<T>; 2],
    border: Border,
) -> Result<()> {
    let intermediate: Region<T> = queue.scratch(input.shape)?.into();
    filter(queue, intermediate, input, (column, false), border)?;
    filter(queue, out, intermediate, (row, false), border)
}

fn count_blocks<T: Number>((rows, cols): Shape, tiling: Tiling) -> Shape {
    (rows.div_ceil(tiling.rows as usize), cols.div_ceil(tiling.segments_per_row.get() * tiled::segment_len::<T>()))
}

/// Whether the `SMALL` kernel supports these operands, and its tiles are mostly full or else fit in one wave.
fn should_use_small_kernel<T: Number>(
    out: Region<impl Scalar>,
    input: Region<impl Scalar>,
    weights: Region<T>,
    sm_count: usize,
) -> bool {
    let (block_rows, block_cols) = count_blocks::<T>(out.shape, Tiling::small::<T>(weights.to_strided_view()));
    let fits = block_rows * block_cols <= 3 * sm_count
        || block_rows * block_cols * THREADS * tiled::segment_len::<T>() <= out.len() / 3 * 4;
    fits && T::DTYPE != DType::I64
        && weights.shape.0 <= MAX_SMALL.0
        && weights.shape.1 <= MAX_SMALL.1
        && (out.strides.1, input.strides.1) == (1, 1)
}

/// The approximate instruction count per output, if each thread's segment of outputs lies along a row of `input`.
fn estimate_cost<T: Number>(input: Region<impl Scalar>, (tap_rows, tap_cols): Shape) -> f32 {
    // Transposing a tile while loading it into shared memory causes bank conflicts, and prevents vectorised access.
    let memory_cost = if input.is_column_major() { 40.0 } else { 15.0 };
    let compute_cost = tap_rows as f32 * (tap_cols as f32 + 4.0);
    (memory_cost + compute_cost) * input.shape.1.next_multiple_of(tiled::segment_len::<T>()) as f32
        / input.shape.1 as f32
}

fn choose_tiling<T: Number>(
    out: Region<impl Scalar>,
    input: Region<impl Scalar>,
    taps: Shape,
    sm_count: usize,
) -> Tiling {
    let ((height, width), segment_len, column_major) = (out.shape, tiled::segment_len::<T>(), input.is_column_major());
    let (patch_cols, total_segments) =
        (get_even_chunk_size(taps.1, tiled::get_max_patch_cols::<T>()), width.div_ceil(segment_len));

    // An even segment count ends on a sector boundary. A short matrix gets a wider tile of its full height. Six
    // segments per row are faster, unless a tall filter's halo dominates the shorter tile.
    let default_segments = if column_major {
        8
    } else if taps.0 <= 9 && size_of::<T>() == 4 {
        6
    } else {
        4
    };
    let rows = if height < 2 * THREADS / default_segments {
        get_even_chunk_size(height, THREADS / default_segments)
    } else {
        THREADS / default_segments
    };
    let segments_per_row = if total_segments <= default_segments + 2 {
        total_segments
    } else {
        get_even_chunk_size(total_segments, THREADS / rows / 2 * 2).next_multiple_of(2)
    };

    let cols = segments_per_row * segment_len + tiled::halo_cols::<T>(patch_cols);
    let pitch = tiled::pitch::<T>(cols, segments_per_row);
    // Shared memory must not limit occupancy on an H100 more than registers do.
    let shared_bytes = if size_of::<T>() == 4 { 55 << 10 } else { 64 << 10 };
    let row_capacity = (shared_bytes / size_of::<T>() - taps.0.min(MAX_PATCH.0) * MAX_PATCH.1) / pitch;
    let max_rows_by_capacity = (row_capacity + 1).saturating_sub(taps.0).max(row_capacity.div_ceil(2));
    // A small matrix gets shorter tiles, down to one warp, so that its blocks spread over all SMs.
    let max_rows_by_parallelism =
        (height * total_segments.div_ceil(segments_per_row) / sm_count).max(warp::SIZE.div_ceil(segments_per_row));
    let rows = (THREADS / segments_per_row).min(max_rows_by_capacity).min(max_rows_by_parallelism).min(height);
    let patch_rows = get_even_chunk_size(taps.0, (row_capacity + 1 - rows).min(MAX_PATCH.0));
    let patches = (taps.0.div_ceil(patch_rows), taps.1.div_ceil(patch_cols));

    Tiling {
        rows: rows as u32,
        segments_per_row: FastDivmod::new(segments_per_row),
        pitch: pitch as u32,
        patch: [patch_rows as u32, patch_cols as u32],
        first_patch_cols: ((taps.1 - 1) % patch_cols + 1) as u32,
        patches_per_row: FastDivmod::new(patches.1),
        patch_count: (patches.0 * patches.1) as u32,
        transposed: column_major,
        load: ThreadMaps::new::<T>((rows + patch_rows - 1, cols), column_major),
        store: ThreadMaps::new::<T>((rows, segments_per_row * segment_len), out.is_column_major()),
    }
}

/// The chunk size that splits `len` evenly into the fewest chunks of at most `max_size`.
fn get_even_chunk_size(len: usize, max_size: usize) -> usize {
    len.div_ceil(len.div_ceil(max_size))
}
