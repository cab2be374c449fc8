//! Plans for reductions.

mod cost;
mod short_rows;
#[cfg(feature = "tuning")]
pub(super) mod tuning;

use std::ops::Range;

use warpmat_kernels::THREADS;
use warpmat_kernels::expr::fragment::VECTORS_PER_THREAD;
use warpmat_kernels::expr::output::OutputMatrix;
use warpmat_kernels::fast_divmod::FastDivmod;
use warpmat_kernels::reduce::axis::{self, Reduction, ReductionSplit, merge_states};
use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_kernels::strided::Strided;
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_simt::{DType, Grid, Scalar, VECTOR_BYTES, ViewMut};

use self::cost::{GridPartition, ReductionProblem};
use super::program::IterationSpace;
use super::{NO_FLAG, Program, Queue, Region};
use crate::{Axis, DeviceProfile, Result, Shape};

const CACHE_LINE_BYTES: usize = 128;

/// The operand size from which merging rows saves more than an extra launch costs, and the column counts at which it
/// does.
const MIN_ROW_MERGE_BYTES: usize = 16 << 20;
const ROW_MERGE_COLS: Range<usize> = 5..512;

/// The status flags that a reduction may set.
#[derive(Clone, Copy)]
pub(crate) struct Flags {
    pub zero_divisor: ViewMut<u32>,
    /// Without it, an integer sum wraps.
    pub overflow: ViewMut<u32>,
}

impl Flags {
    pub const NONE: Self = Self { zero_divisor: NO_FLAG, overflow: NO_FLAG };
}

/// Reduces the result of `program`, which has `shape`, into `out`, which is not empty and has size 1 in each reduced
/// dimension.
pub(crate) fn reduce<R: Scalar>(
    queue: &mut impl Queue,
    out: Region<R>,
    (program, shape): (Program, Shape),
    (op, axis): (ReduceOp, Axis),
    flags: Flags,
) -> Result<()> {
    reduce_with_partition(queue, out, (program, shape), (op, axis), flags, &mut |problem| problem.choose_partition())
}

fn reduce_with_partition<R: Scalar>(
    queue: &mut impl Queue,
    out: Region<R>,
    (program, shape): (Program, Shape),
    (op, axis): (ReduceOp, Axis),
    flags: Flags,
    choose_partition: &mut dyn FnMut(&ReductionProblem<'_>) -> GridPartition,
) -> Result<()> {
    let mut space = create_iteration_space(program, shape, op, axis);
    let (dtype, results, whole) = (space.program.dtype, out.len(), axis == Axis::BOTH);
    let out: OutputMatrix = if axis == Axis(1) { out.transposed() } else { out }.target();
    let reduction = Reduction {
        out,
        result_count: results,
        term_count: shape.0 * shape.1 / results,
        first_index: 0,
        op,
        dtype,
        overflow: flags.overflow,
    };
    if !whole && let Some(result) = short_rows::try_reduce(queue, reduction, &space) {
        return result;
    }

    let is_vertical = orient_to_memory(&mut space, whole);
    let merged_rows = if is_vertical && !whole { choose_rows_to_merge(&space) } else { 1 };
    let remainder = (merged_rows > 1).then(|| space.merge_rows(merged_rows)).filter(|remainder| remainder.shape.0 > 0);
    let problem = ReductionProblem {
        profile: queue.get_profile(),
        space: &space,
        is_vertical,
        selects_element: op.selects_element(),
        results: (!whole).then_some(results),
        merged_rows,
    };
    let partition = choose_partition(&problem);
    let partials = partition.count_partials(&problem) + usize::from(remainder.is_some());
    let states = queue.scratch((if partials > 1 { 3 * partials } else { 0 }, results))?.view_mut();

    if let Some(space) = &remainder {
        let remainder = ReductionProblem { space, merged_rows: 1, ..problem };
        launch(
            queue,
            reduction,
            states.window((3 * (partials - 1), 0), (3, results)),
            (&remainder, remainder.choose_unsplit_partition()),
            flags,
        )?;
    }
    launch(queue, reduction, states, (&problem, partition), flags)?;
    if partials == 1 { Ok(()) } else { launch_merge(queue, reduction, states) }
}

/// Some of the terms of a reduction to one result.
pub(super) struct Part<F> {
    pub program: Program,
    pub shape: Shape,
    /// The row-major index of its first element among all terms. Its elements have consecutive indices.
    pub first_index: usize,
    /// Queues the kernels that produce the inputs of `program`.
    pub prepare: F,
}

/// Reduces all elements of two or more `parts` into `out`, which is 1×1. One launch merges the partial results of all
/// parts.
pub(super) fn reduce_parts<R: Scalar, Q: Queue, F: FnOnce(&mut Q) -> Result<()>>(
    queue: &mut Q,
    out: Region<R>,
    parts: impl Iterator<Item = Part<F>> + Clone,
    op: ReduceOp,
    flags: Flags,
) -> Result<()> {
    fn plan_part<F, R>(
        part: &Part<F>,
        (op, profile): (ReduceOp, DeviceProfile),
        use_plan: impl FnOnce(&ReductionProblem<'_>, GridPartition, usize) -> R,
    ) -> R {
        let mut space = create_iteration_space(part.program.clone(), part.shape, op, Axis::BOTH);
        space.extra_strides.address = part.first_index;
        let is_vertical = orient_to_memory(&mut space, true);
        let problem = ReductionProblem {
            profile,
            space: &space,
            is_vertical,
            selects_element: op.selects_element(),
            results: None,
            merged_rows: 1,
        };
        let partition = problem.choose_partition();
        use_plan(&problem, partition, partition.count_partials(&problem))
    }

    let profile = queue.get_profile();
    let dtype = parts.clone().next().expect("there are several parts").program.dtype;
    let terms = parts.clone().map(|part| part.shape.0 * part.shape.1).sum();
    let reduction = Reduction {
        out: out.target(),
        result_count: 1,
        term_count: terms,
        first_index: 0,
        op,
        dtype,
        overflow: flags.overflow,
    };
    let partial_count: usize =
        parts.clone().map(|part| plan_part(&part, (op, profile), |_, _, partials| partials)).sum();
    let states = queue.scratch((3 * partial_count, 1))?.view_mut();
    let mut first_partial = 0;
    for Part { program, shape, first_index, prepare } in parts {
        prepare(queue)?;
        plan_part(
            &Part { program, shape, first_index, prepare: () },
            (op, profile),
            |problem, partition, partials| {
                let part_states = states.window((3 * first_partial, 0), (3 * partials, 1));
                first_partial += partials;
                launch(queue, reduction, part_states, (problem, partition), flags)
            },
        )?;
    }
    launch_merge(queue, reduction, states)
}

fn launch_merge(queue: &mut impl Queue, reduction: Reduction, states: ViewMut<u64>) -> Result<()> {
    let (results, partials) = (reduction.result_count, states.rows() / 3);
    let group = ThreadGroup::covering(results, (4 * THREADS / partials.next_power_of_two()).clamp(4, THREADS));
    let is_extended =
        reduction.out.dtype.is_narrow() || reduction.dtype == DType::I64 && reduction.op.selects_element();
    queue.launch(
        merge_states::kernel(is_extended).on(Grid::new(results.div_ceil(group.size()), 1), (reduction, *states, group)),
    )
}

fn launch(
    queue: &mut impl Queue,
    reduction: Reduction,
    states: ViewMut<u64>,
    (problem, GridPartition { tile_map, lines, tiles, splits }): (&ReductionProblem<'_>, GridPartition),
    flags: Flags,
) -> Result<()> {
    let IterationSpace { program, extra_strides: indices, .. } = problem.space;
    let reduction = Reduction { first_index: indices.address as u64, ..reduction };
    let split = ReductionSplit {
        tile_count: tiles as u32,
        partition_count: splits as u32,
        is_full_reduction: problem.results.is_none(),
        index_row_stride: indices.row_stride as u32,
        index_col_stride: indices.col_stride as u32,
        concatenated_rows: problem.merged_rows as u32,
        result_count: FastDivmod::new(reduction.result_count),
    };
    let (plain, extended) = (program.is_plain(), program.is_extended(reduction.out));
    let kernel = if program.is_wide() {
        axis::reduce::kernel::<u64>(plain, extended)
    } else {
        axis::reduce::kernel::<u32>(plain, extended)
    };
    let (grid, size) = (Grid::new(lines, splits), program.get_size());
    queue.launch(kernel.on(grid, (reduction, states, program.pad_steps(), size, tile_map, split, flags.zero_divisor)))
}

/// How many rows to merge into one before reducing the columns of `space`. Rows of whole cache lines allow vectorised
/// loads, and fill their tiles.
fn choose_rows_to_merge(space: &IterationSpace) -> usize {
    let ((rows, cols), vector_len) = (space.shape, space.program.vector_len());
    let is_filled = cols.is_multiple_of(vector_len) && (cols / vector_len).is_power_of_two();
    let is_profitable =
        ROW_MERGE_COLS.contains(&cols) && !is_filled && rows * cols / vector_len * VECTOR_BYTES >= MIN_ROW_MERGE_BYTES;
    let line = CACHE_LINE_BYTES / VECTOR_BYTES * vector_len;
    if is_profitable && space.is_contiguous() { line >> cols.trailing_zeros().min(line.ilog2()) } else { 1 }
}

/// The iteration space of `program`, transposed so that each column gives a result, unless `axis` is `BOTH`. Its
/// `extra_strides` give each element's index within its result.
fn create_iteration_space(program: Program, shape: Shape, op: ReduceOp, axis: Axis) -> IterationSpace {
    let (row_stride, col_stride) = match axis {
        _ if !op.returns_index() => (0, 0),
        Axis(0) => (1, 0),
        Axis(1) => (0, 1),
        _ => (shape.1 as isize, 1),
    };
    let mut space = IterationSpace { program, shape, extra_strides: Strided { address: 0, row_stride, col_stride } };
    if axis == Axis(1) {
        space.transpose();
    }
    space
}

/// Transposes `space` so that its rows are contiguous in memory, and returns whether blocks iterate down the columns.
fn orient_to_memory(space: &mut IterationSpace, whole: bool) -> bool {
    // A column shorter than a thread's fragment would leave most of that fragment unused.
    let should_transpose = space.is_first_operand_column_major() && (whole || space.shape.0 >= 4 * VECTORS_PER_THREAD);
    if should_transpose {
        space.transpose();
    }
    if !whole {
        return !should_transpose;
    }
    space.flatten();
    let (rows, cols) = space.shape;
    rows > 1 && rows * 64 >= cols
}
