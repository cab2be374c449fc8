//! The plan of a stencil: passes over memory, each of several steps.

use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::stencil_kernel::{StencilProblem, Tiles};
use warpmat_kernels::custom::{Elements, Operands, Stencil};
use warpmat_kernels::strided::Strided;
use warpmat_simt::Grid;

use crate::plan::Queue;
use crate::{Border, Result, Shape};

/// `shape` is not empty. With no steps, it copies the first inputs to the outputs.
pub(crate) fn stencil<Op: Stencil<I> + Compiled<StencilProblem, I>, I: Elements>(
    queue: &mut impl Queue,
    operation: Op,
    outputs: Operands,
    (mut inputs, shape): (Operands, Shape),
    border: Border,
    mut step_count: usize,
) -> Result<()> {
    let pass_count = step_count.div_ceil(Tiles::<Op, I>::MAX_STEPS).max(1);
    // Passes alternate between the outputs and scratch memory, and end in the outputs.
    let mut targets = [outputs; 2];
    if pass_count > 1 {
        for (target, dtype) in targets[1].iter_mut().zip(Op::Output::DTYPES) {
            let address = queue.scratch::<u8>((shape.0, shape.1 * dtype.bytes()))?.address();
            let col_stride = dtype.bytes() as isize;
            *target = Strided { address, row_stride: shape.1 as isize * col_stride, col_stride };
        }
    }
    for remaining_pass_count in (0..pass_count).rev() {
        let (outputs, pass_steps) = (targets[remaining_pass_count % 2], step_count.div_ceil(remaining_pass_count + 1));
        let (rows, cols) = (shape.0 as u32, shape.1 as u32);
        let problem = StencilProblem { inputs, outputs, rows, cols, border, step_count: pass_steps as u32 };
        let grid = Grid::covering(shape, Tiles::<Op, I>::get_interior(pass_steps));
        queue.launch(Op::get_kernel(false).on(grid, (problem, operation)))?;
        inputs[..Op::Output::DTYPES.len()].copy_from_slice(&outputs[..Op::Output::DTYPES.len()]);
        step_count -= pass_steps;
    }
    Ok(())
}
