//! Filters of any shape, on matrices of any shape, from a tile in shared memory.
//!
//! **Bottleneck:** each input is read once per tap. **Optimisation:** a block copies its tile and halo to shared memory
//! once. Each thread then computes a *segment* of consecutive outputs (register tiling): for each filter row it loads a
//! few vectors, and multiplies each input by every tap of that row while it is in a register.
//!
//! The host fits the tile's shape to the matrix, and transposes the problem if vertical segments are faster. A filter
//! too large for the halo is applied in *patches*. Filters are never padded with zero taps, which would propagate NaNs.

use warpmat_simt::{DType, Param, Scalar, Shared, Vector, bf16, f16, kernel, thread, warp};

use super::{Border, halo};
use crate::fast_divmod::FastDivmod;
use crate::strided::StridedView;
use crate::tile::{ThreadMaps, Tile};
use crate::{Number, THREADS};

/// The maximum rows and columns of a filter that are applied at once.
pub const MAX_PATCH: (usize, usize) = (32, 16);

/// The widest patch for `T`. Each width is unrolled, and an `i64` multiply-add takes several instructions, so wider
/// patches of those would take ptxas over 0.5 s, on the first call.
#[inline(always)]
pub const fn get_max_patch_cols<T: Scalar>() -> usize {
    if matches!(T::DTYPE, DType::I64) { MAX_PATCH.1 / 2 } else { MAX_PATCH.1 }
}

/// The largest filter for the `SMALL` kernel.
pub const MAX_SMALL: (usize, usize) = (16, 9);

/// The outputs per thread: an odd number of vectors, which avoids bank conflicts between consecutive threads.
pub const fn segment_len<T: Scalar>() -> usize {
    T::LANES * if size_of::<T>() == 4 { 5 } else { 7 }
}

/// The padding columns at the start of a tile, which make it vector-aligned if the filter is centred.
const fn left_padding<T: Scalar>(patch_cols: usize) -> usize {
    (patch_cols / 2).wrapping_neg() % T::LANES
}

/// The columns that a tile has beyond its outputs.
pub const fn halo_cols<T: Scalar>(patch_cols: usize) -> usize {
    (left_padding::<T>(patch_cols) + patch_cols + T::LANES - 2) / T::LANES * T::LANES
}

/// The minimum pitch for rows of `cols` elements at which any eight consecutive threads read 32 distinct banks.
#[inline(always)]
pub fn pitch<T: Scalar>(cols: usize, segments: usize) -> usize {
    let (vectors, step) = (cols / T::LANES, segment_len::<T>() / T::LANES);
    let (period, residue) = match segments {
        // Eight consecutive threads share a row. The odd pitch avoids bank conflicts in transposed tiles.
        _ if segments.is_multiple_of(8) => (2, 1),
        1 | 2 => (2 * segments, segments),
        // Each row starts at the bank where the previous row ended.
        _ => (8, segments * step % 8),
    };
    (vectors + (residue + period - vectors % period) % period) * T::LANES
}

/// A thread's accumulators, sized for `f32`; `f64` uses only the first 14.
type Accumulators<T> = [T; segment_len::<f32>()];

/// A filter's weights.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Taps {
    /// For a convolution, the host has rotated them by 180°.
    pub weights: StridedView,
    /// The row and column of the tap that is aligned with the output element.
    pub anchor: [u32; 2],
}

/// The partition of a matrix into block tiles, and of a filter into patches.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Tiling {
    /// The rows of output that a block covers.
    pub rows: u32,
    /// The segments per row, one for each thread.
    pub segments_per_row: FastDivmod,
    /// The row stride of the tile in shared memory.
    pub pitch: u32,
    /// The rows and columns of a patch.
    pub patch: [u32; 2],
    /// The columns of the first patch in each row, which takes the remainder so that the others are more often
    /// vector-aligned.
    pub first_patch_cols: u32,
    /// The patches per row of the filter.
    pub patches_per_row: FastDivmod,
    /// The total number of patches.
    pub patch_count: u32,
    /// Whether the grid's x dimension indexes rows.
    pub transposed: bool,
    /// The thread maps for loading the tile.
    pub load: ThreadMaps,
    /// The thread maps for storing the outputs.
    pub store: ThreadMaps,
}

impl Tiling {
    /// For a filter of at most [`MAX_SMALL`], on a row-major matrix. Each warp copies one row of the tile at a time.
    #[inline(always)]
    pub fn small<T: Scalar>(taps: StridedView) -> Self {
        let cols = warp::SIZE * T::LANES;
        let segments_per_row = (cols - halo_cols::<T>(MAX_SMALL.1)) / segment_len::<T>();
        let thread_maps = ThreadMaps::new::<T>((THREADS, cols), false);
        let (rows, pitch, patch) =
            ((THREADS / segments_per_row) as u32, pitch::<T>(cols, segments_per_row) as u32, [taps.rows, taps.cols]);
        Self {
            rows,
            segments_per_row: FastDivmod::new(segments_per_row),
            pitch,
            patch,
            first_patch_cols: taps.cols,
            patches_per_row: FastDivmod::new(1),
            patch_count: 1,
            transposed: false,
            load: thread_maps,
            store: thread_maps,
        }
    }

    /// The origin and shape of patch `patch_index` of `taps`.
    #[inline(always)]
    fn patch_bounds(self, taps: StridedView, patch_index: u32) -> ((u32, u32), (u32, u32)) {
        let position = self.patches_per_row.div_mod(patch_index as usize);
        let (top, patch_col) = (position.y as u32 * self.patch[0], position.x as u32);
        let (left, cols) = if patch_col == 0 {
            (0, self.first_patch_cols)
        } else {
            (self.first_patch_cols + (patch_col - 1) * self.patch[1], self.patch[1])
        };
        ((top, left), (self.patch[0].min(taps.rows - top), cols))
    }

    /// The elements of shared memory for a patch, and for a tile with its halo.
    #[inline(always)]
    pub fn shared_lens(self) -> (usize, usize) {
        (self.patch[0] as usize * MAX_PATCH.1, ((self.rows + self.patch[0] - 1) * self.pitch) as usize)
    }
}

/// The occupancy, in blocks per SM, that the accumulators and the window leave enough registers for.
const fn get_min_blocks<T: Scalar>() -> usize {
    match T::DTYPE {
        DType::I64 => 2,
        DType::F64 => 3,
        _ => 4,
    }
}

/// Correlates `input` with `taps`.
///
/// For a small filter, the index arithmetic would cost more than the multiply-adds. So with `SMALL`, `tiling` is
/// [`Tiling::small`], which the compiler constant-folds.
///
/// The taps and the sums are `T`. So are `out` and `input`, unless one of `U8`, `F16` and `BF16` is set: then each may
/// have that type instead. One instance for all three would take ptxas over 0.5 s, on the first call.
#[kernel(
    instances(
        i32, i32 + SMALL, i64, f32, f32 + SMALL, f64, f64 + SMALL,
        f32 + U8, f32 + SMALL + U8, f32 + F16, f32 + SMALL + F16, f32 + BF16, f32 + SMALL + BF16
    ),
    block(THREADS),
    min_blocks = get_min_blocks::<T>() - ((U8 | F16 | BF16) && !SMALL) as usize,
    min_blocks_sm90a = get_min_blocks::<T>() + (SMALL && !(U8 | F16 | BF16) && size_of::<T>() == 4) as usize,
    shared = (tiling.shared_lens().0 + tiling.shared_lens().1) * size_of::<T>()
)]
pub fn filter_tiled<T: Number, const SMALL: bool, const U8: bool, const F16: bool, const BF16: bool>(
    out: StridedView,
    input: StridedView,
    taps: Taps,
    border: Border,
    tiling: Tiling,
    out_dtype: DType,
    input_dtype: DType,
) {
    /// Calls `function::<E, T, SMALL>`, where `E` is the type that `dtype` names.
    macro_rules! dispatch_element {
        ($dtype:ident, $function:ident $arguments:tt) => {
            match $dtype {
                DType::U8 if U8 => $function::<u8, T, SMALL> $arguments,
                DType::F16 if F16 => $function::<f16, T, SMALL> $arguments,
                DType::BF16 if BF16 => $function::<bf16, T, SMALL> $arguments,
                _ => $function::<T, T, SMALL> $arguments,
            }
        };
    }

    let tiling = if SMALL { Tiling::small::<T>(taps.weights) } else { tiling };
    let (block, segment_cols, width) =
        (thread::block_idx(), segment_len::<T>() as u32, (tiling.segments_per_row.get() * segment_len::<T>()) as u32);
    let (y, x) = if tiling.transposed { (block.x, block.y) } else { (block.y, block.x) };
    let (top, left) = (y as u32 * tiling.rows, x as u32 * width);
    if top >= out.rows || left >= out.cols {
        return; // Block-uniform, so no barrier diverges.
    }
    let (rows, cols) = (tiling.rows.min(out.rows - top), width.min(out.cols - left));
    let (weights, elements) = Shared::<T>::all().split_at(tiling.shared_lens().0);
    let tile = Tile { elements, pitch: tiling.pitch };
    let thread_segment = || {
        let position = tiling.segments_per_row.div_mod(crate::black_box_index(thread::thread_idx().x));
        let (row, col) = (position.y as u32, position.x as u32 * segment_cols);
        ((row < rows) & (col < cols)).then(|| elements.skip((row * tile.pitch + col) as usize))
    };

    let mut accumulators: Accumulators<T> = [T::ZERO; _];
    for patch_index in 0..tiling.patch_count {
        let ((i, j), patch) = tiling.patch_bounds(taps.weights, patch_index);
        let origin = (
            (top + i) as isize - taps.anchor[0] as isize,
            (left + j) as isize - taps.anchor[1] as isize - left_padding::<T>(patch.1 as usize) as isize,
        );
        let size =
            (rows + patch.0 - 1, cols.div_ceil(segment_cols) * segment_cols + halo_cols::<T>(patch.1 as usize) as u32);
        load_patch::<T, SMALL>(weights, taps.weights, (i, j), patch.0);
        dispatch_element!(input_dtype, load_input(tile, tiling, (input, border), origin, size));
        thread::sync_threads();
        if let Some(inputs) = thread_segment() {
            apply_patch::<T, SMALL>(&mut accumulators, inputs, tile.pitch, weights, patch);
        }
        thread::sync_threads(); // The next write to the tile must wait for all threads' reads.
    }

    // Epilogue: consecutive threads hold outputs a segment apart, so stage them in the tile to coalesce the stores.
    if let Some(outputs) = thread_segment() {
        for vector in 0..segment_cols as usize / T::LANES {
            outputs.store_vector(vector * T::LANES, Vector::from_slice(&accumulators[vector * T::LANES..]));
        }
    }
    thread::sync_threads();
    dispatch_element!(out_dtype, store_output(tile, tiling, out, (top, left), (rows, cols)));
}

#[inline(always)]
fn load_input<E: Scalar, T: Scalar, const SMALL: bool>(
    tile: Tile<T>,
    tiling: Tiling,
    (input, border): (StridedView, Border),
    origin: (isize, isize),
    size: (u32, u32),
) {
    let input = if SMALL { input.with_unit_stride::<E>() } else { input };
    halo::load_with_halo::<E, T, SMALL>(tile, tiling.load, (input, border), origin, size);
}

#[inline(always)]
fn store_output<E: Scalar, T: Scalar, const SMALL: bool>(
    tile: Tile<T>,
    tiling: Tiling,
    out: StridedView,
    origin: (u32, u32),
    size: (u32, u32),
) {
    let out = if SMALL { out.with_unit_stride::<E>() } else { out };
    tile.store::<E, SMALL>(tiling.store, out, origin, size);
}

/// Called by the whole block. Copies `rows` rows of taps. Those past the patch's last column are never multiplied.
#[inline(always)]
fn load_patch<T: Number, const SMALL: bool>(weights: Shared<T>, taps: StridedView, (top, left): (u32, u32), rows: u32) {
    let (tid, width) = (crate::black_box_index(thread::thread_idx().x), MAX_PATCH.1 as u32);
    let passes = if SMALL { MAX_SMALL.0 } else { MAX_PATCH.0 } * MAX_PATCH.1 / THREADS;
    for index in (0..passes).map(|pass| (tid + pass * THREADS) as u32) {
        if index < rows * width {
            weights.store(index as usize, taps.get(top + index / width, left + index % width).unwrap_or(T::ZERO));
        }
    }
}

/// Dispatches on the patch's width, which must be a compile-time constant for its taps to stay in registers.
#[inline(always)]
fn apply_patch<T: Number, const SMALL: bool>(
    accumulators: &mut Accumulators<T>,
    inputs: Shared<T>,
    pitch: u32,
    weights: Shared<T>,
    patch: (u32, u32),
) {
    macro_rules! dispatch_width {
        ($($width:literal)*) => {
            match patch.1 {
                $($width if $width <= if SMALL { MAX_SMALL.1 } else { get_max_patch_cols::<T>() } => {
                    apply_rows::<T, $width>(accumulators, inputs, pitch, weights, patch.0)
                })*
                _ => unreachable!("the patch width exceeds this kernel's maximum"),
            }
        };
    }
    dispatch_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

/// Applies `rows` rows of `WIDTH` taps. A sliding window of inputs advances along the segment, one vector at a time.
#[inline(always)]
fn apply_rows<T: Number, const WIDTH: usize>(
    accumulators: &mut Accumulators<T>,
    inputs: Shared<T>,
    pitch: u32,
    weights: Shared<T>,
    rows: u32,
) {
    let (vector_len, left_padding, halo) = (T::LANES, left_padding::<T>(WIDTH), halo_cols::<T>(WIDTH));
    for row in 0..rows {
        let (inputs, weights) = (inputs.skip((row * pitch) as usize), weights.skip(row as usize * MAX_PATCH.1));
        let (mut taps, mut window) = ([T::ZERO; MAX_PATCH.1], [T::ZERO; segment_len::<f32>() + MAX_PATCH.1]);
        for vector in 0..WIDTH.div_ceil(vector_len) {
            weights.load_vector(vector * vector_len).write_to(&mut taps[vector * vector_len..]);
        }
        for vector in 0..halo / vector_len {
            inputs.load_vector(vector * vector_len).write_to(&mut window[vector * vector_len..]);
        }
        for vector in 0..segment_len::<T>() / vector_len {
            let first = vector * vector_len;
            inputs.load_vector(halo + first).write_to(&mut window[halo + first..]);
            for tap in 0..WIDTH {
                for item in 0..vector_len {
                    accumulators[first + item] =
                        taps[tap].multiply_add(window[left_padding + first + item + tap], accumulators[first + item]);
                }
            }
        }
    }
}
