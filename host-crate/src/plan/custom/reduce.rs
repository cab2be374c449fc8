//! The plan of a user's reduction: one launch over the inputs, and then as many as it takes to merge their segments.

use warpmat_kernels::THREADS;
use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::reduce_kernels::{MergeProblem, ReduceProblem, STATES_PER_THREAD, Sink, States};
use warpmat_kernels::custom::{Elements, Operands, Reduce};
use warpmat_kernels::expr::fragment::VECTORS_PER_THREAD;
use warpmat_kernels::strided::Strided;
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_simt::{Grid, Scalar, Value, warp};

use crate::plan::Queue;
use crate::plan::region::is_column_major;
use crate::{Axis, MAX_SIDE, Result, Shape};

/// Lines are cut into segments until there are about this many blocks: as many as one block can merge, and several
/// waves of the largest GPUs.
const TARGET_BLOCK_COUNT: usize = THREADS * STATES_PER_THREAD;

/// Reduces the inputs along `axis`. Each output is a row with an element per result, and there is at least one.
///
/// Only the last launch writes the outputs, so they are unchanged if an allocation fails.
pub(crate) fn reduce<Op, I>(
    queue: &mut impl Queue,
    operation: Op,
    outputs: Operands,
    (mut inputs, mut shape): (Operands, Shape),
    axis: Axis,
) -> Result<()>
where
    Op: Reduce<I> + Compiled<ReduceProblem, I> + Compiled<MergeProblem, I>,
    I: Elements,
{
    if axis == Axis::BOTH {
        if shape.1 == 1 {
            (inputs, shape) = (inputs.map(Strided::transposed), (1, shape.0));
        } else if shape.0 * shape.1 == 0
            || shape.0 * shape.1 <= MAX_SIDE && inputs.iter().all(|matrix| matrix.is_contiguous(shape.1))
        {
            shape = (1, shape.0 * shape.1);
        }
    }
    // The kernel's rows are the direction in which the first full input is contiguous.
    let first_full = inputs.iter().find(|matrix| matrix.row_stride != 0 && matrix.col_stride != 0);
    let is_transposed = shape.0 > 1 && (shape.1 == 1 || first_full.is_some_and(|&matrix| is_column_major(matrix)));
    if is_transposed {
        (inputs, shape) = (inputs.map(Strided::transposed), (shape.1, shape.0));
    }
    let reduces_columns = (axis == Axis(0)) != is_transposed;
    let vector_len = if I::IS_WIDE { u64::LANES } else { u32::LANES };
    let (line_count, line_len) = if reduces_columns { (shape.1, shape.0) } else { shape };
    // A block covers this many lines, and this many elements of each in an iteration.
    let (group, (block_lines, block_len)) = if reduces_columns {
        let thread_count =
            THREADS / ThreadGroup::covering(line_len.div_ceil(VECTORS_PER_THREAD), THREADS / warp::SIZE).size();
        let group = ThreadGroup::covering(line_count.div_ceil(vector_len), thread_count);
        (group, (group.size() * vector_len, group.tile_shape(THREADS).0 * VECTORS_PER_THREAD))
    } else {
        let item_count = VECTORS_PER_THREAD * vector_len;
        let group = ThreadGroup::covering(line_len.div_ceil(item_count), THREADS);
        (group, (group.tile_shape(THREADS).0, group.size() * item_count))
    };
    let (line_block_count, total_iteration_count) =
        (line_count.div_ceil(block_lines), line_len.div_ceil(block_len).max(1));
    let iteration_count = total_iteration_count.div_ceil((TARGET_BLOCK_COUNT / line_block_count).max(1));
    let segment_count = total_iteration_count.div_ceil(iteration_count);

    let result_count = if axis == Axis::BOTH { 1 } else { line_count };
    let mut sink = create_sink::<Op::State>(queue, outputs, (line_count, segment_count), result_count)?;
    let problem = ReduceProblem { inputs, shape: shape.into(), group, iteration_count: iteration_count as u32, sink };
    let kernel = <Op as Compiled<ReduceProblem, I>>::get_kernel(reduces_columns);
    queue.launch(kernel.on(Grid::new(line_block_count, segment_count), (problem, operation)))?;

    while sink.states.count > 0 {
        // In a whole reduction, the lines' states follow each other in row-major order, as the segments of one line.
        let states = States { segment_count: sink.states.count / result_count, ..sink.states };
        let group = ThreadGroup::covering(states.segment_count.div_ceil(STATES_PER_THREAD), THREADS);
        let run_count = states.segment_count.div_ceil(group.size() * STATES_PER_THREAD);
        sink = create_sink::<Op::State>(queue, outputs, (result_count, run_count), result_count)?;
        let grid = Grid::new(result_count.div_ceil(group.tile_shape(THREADS).0), run_count);
        let kernel = <Op as Compiled<MergeProblem, I>>::get_kernel(false);
        queue.launch(kernel.on(grid, (MergeProblem { states, group, sink }, operation)))?;
    }
    Ok(())
}

/// For a launch that produces `segment_count` states of each line: scratch memory, unless those are the results.
fn create_sink<State: Value>(
    queue: &mut impl Queue,
    outputs: Operands,
    (line_count, segment_count): (usize, usize),
    result_count: usize,
) -> Result<Sink> {
    let count = Some(line_count * segment_count).filter(|&count| count > result_count).unwrap_or(0);
    let address = queue.scratch::<u64>((State::SCALAR_COUNT, count))?.address();
    Ok(Sink { states: States { address, count, segment_count }, outputs, line_count })
}
