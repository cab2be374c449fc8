//! The plan of a map, which is tiled as the interpreter is.

use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::map_kernel::MapProblem;
use warpmat_kernels::custom::{Elements, Map, Operands};

use crate::plan::interpreter::Tiling;
use crate::plan::program::IterationSpace;
use crate::plan::{Operand, Program, Queue};
use crate::{Result, Shape};

/// `shape` is not empty.
pub(crate) fn map<Op: Map<I> + Compiled<MapProblem, I>, I: Elements>(
    queue: &mut impl Queue,
    operation: Op,
    mut outputs: Operands,
    mut inputs: Operands,
    shape: Shape,
) -> Result<()> {
    // A program that only loads each operand describes them all to the tiling.
    let mut program = Program::new();
    let operands = I::DTYPES.iter().zip(inputs).chain(Op::Output::DTYPES.iter().zip(outputs));
    operands.for_each(|(&dtype, matrix)| program.push_load(Operand::Matrix(dtype, matrix)));
    let mut space = IterationSpace { program, shape, extra_strides: outputs[0] };
    let has_one_layout = outputs[1..Op::Output::DTYPES.len()].iter().all(|out| out.is_contiguous(shape.1))
        && (Op::Output::DTYPES.len() == 1 || outputs[0].is_contiguous(shape.1));
    let Tiling { grid, tile_map, original_cols: cols, is_flattened } = Tiling::new(&mut space, has_one_layout);

    let slots = inputs[..I::DTYPES.len()].iter_mut().chain(&mut outputs);
    slots.zip(space.operands()).for_each(|(slot, matrix)| *slot = matrix);
    queue.launch(Op::get_kernel(is_flattened).on(grid, (MapProblem { inputs, outputs, tile_map, cols }, operation)))
}
