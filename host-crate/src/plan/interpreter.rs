//! Plans for the interpreter kernel: its tiles and its grid.

use warpmat_kernels::THREADS;
use warpmat_kernels::expr::evaluate as kernel;
use warpmat_kernels::expr::fragment::{TileMap, VECTORS_PER_THREAD};
use warpmat_kernels::expr::output::{MAX_SKEW, OutputMatrix};
use warpmat_kernels::fast_divmod::FastDivmod;
use warpmat_kernels::strided::Strided;
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_simt::{Grid, ViewMut, warp};

use super::program::IterationSpace;
use super::region::is_column_major;
use super::{Program, Queue, fills_tiles, is_sector_aligned};
use crate::{MAX_SIDE, Result, Shape};

/// The row count from which a thread's vectors are stacked vertically.
const TALL_ROWS: usize = 32;

/// The column count from which it is faster to skew each row to a sector boundary.
const MIN_SKEWED_COLS: usize = 64;

/// The column count from which a partial last tile in each row wastes few threads.
const MAX_FLATTENED_COLS: usize = 1024;

/// Runs `program` over `shape`, which is not empty. Without `out` it is a dry run, which only sets `zero_divisor`.
pub(crate) fn interpret(
    queue: &mut impl Queue,
    out: Option<OutputMatrix>,
    shape: Shape,
    program: Program,
    zero_divisor: ViewMut<u32>,
) -> Result<()> {
    let (is_dry_run, out) = (out.is_none(), out.unwrap_or(OutputMatrix::new(Strided::default(), program.dtype)));
    let mut space = IterationSpace { program, shape, extra_strides: out.matrix };
    let is_math = space.program.is_math();
    let Tiling { grid, tile_map, original_cols, is_flattened } = Tiling::new(&mut space, !is_math);
    let out = out.with_matrix(space.extra_strides);
    let is_extended = space.program.is_extended(out);
    let kernel = if space.program.is_wide() {
        kernel::kernel::<u64>(is_flattened, is_extended, is_math)
    } else {
        kernel::kernel::<u32>(is_flattened, is_extended, is_math)
    };
    let (program, size) = (&space.program, space.program.get_size());
    queue.launch(kernel.on(grid, (out, program.pad_steps(), size, tile_map, original_cols, is_dry_run, zero_divisor)))
}

/// How an element-wise kernel covers its output.
pub(super) struct Tiling {
    pub grid: Grid,
    pub tile_map: TileMap,
    pub original_cols: FastDivmod,
    /// Whether it needs the `FLATTENED` instance.
    pub is_flattened: bool,
}

impl Tiling {
    /// For the output `space.extra_strides`. It transposes and reshapes `space` as the kernel must see it.
    #[inline]
    pub fn new(space: &mut IterationSpace, has_flattened_instance: bool) -> Self {
        if space.shape.1 == 1 || is_column_major(space.extra_strides) {
            space.transpose();
        }
        space.flatten();
        let original_cols = FastDivmod::new(space.shape.1);
        let is_flattened = has_flattened_instance && should_flatten_rows(space);
        if is_flattened {
            space.shape = (1, space.shape.0 * space.shape.1);
        }

        let (out, (rows, cols), (is_vertical, group)) = (space.extra_strides, space.shape, choose_tiling(space));
        let stride = if rows > 1 { out.row_stride as usize } else { 0 };
        let skewed = cols >= MIN_SKEWED_COLS && !is_sector_aligned(out.address, stride);
        let tile_map = TileMap { rows: rows as u32, cols: cols as u32, group, is_vertical, skewed };
        let covered_shape = (rows, cols + if skewed { MAX_SKEW } else { 0 });
        let grid = Grid::covering(covered_shape, tile_map.tile_shape(space.program.vector_len()));
        Self { grid, tile_map, original_cols, is_flattened }
    }
}

/// Whether a thread's vectors are stacked vertically, and the group of threads that shares a row.
fn choose_tiling(space: &IterationSpace) -> (bool, ThreadGroup) {
    let ((rows, cols), vector_len) = (space.shape, space.program.vector_len());
    if rows > 1 && space.operands().any(is_column_major) {
        // A tile must be tall to use whole sectors of a column-major operand. It spans the full height of a short
        // matrix.
        let is_vertical = rows > TALL_ROWS;
        let max_height = if rows <= 2 * TALL_ROWS * VECTORS_PER_THREAD { 2 * TALL_ROWS } else { TALL_ROWS };
        let height =
            ThreadGroup::covering(if is_vertical { rows.div_ceil(VECTORS_PER_THREAD) } else { rows }, max_height)
                .size();
        (
            is_vertical,
            ThreadGroup::covering(
                cols.div_ceil(if is_vertical { vector_len } else { VECTORS_PER_THREAD * vector_len }),
                THREADS / height,
            ),
        )
    } else if rows >= TALL_ROWS && cols < 2 * VECTORS_PER_THREAD * THREADS * vector_len {
        (true, ThreadGroup::covering(cols.div_ceil(vector_len), warp::SIZE))
    } else {
        // A single-row tile is the fastest, if each matrix row spans several tiles.
        (false, ThreadGroup::covering(cols.div_ceil(VECTORS_PER_THREAD * vector_len), THREADS))
    }
}

/// Whether 2-D tiles would leave many threads idle or prevent vectorised access, and the matrix can be indexed as one
/// row instead.
fn should_flatten_rows(space: &IterationSpace) -> bool {
    let ((rows, cols), vector_len) = (space.shape, space.program.vector_len());
    let is_filled = cols.is_multiple_of(vector_len)
        && fills_tiles(cols, ThreadGroup::covering(cols / vector_len, warp::SIZE).size() * vector_len);
    let is_possible =
        rows * cols <= MAX_SIDE && space.extra_strides.is_contiguous(cols) && !space.operands().any(is_column_major);
    is_possible && rows > 1 && cols < MAX_FLATTENED_COLS && !is_filled
}
