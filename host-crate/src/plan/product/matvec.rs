//! The plan for a matrix-vector product (GEMV).

use warpmat_kernels::expr::program::Op;
use warpmat_kernels::gemm::epilogue::Epilogue;
use warpmat_kernels::gemm::gemv::{BATCH, matvec_blocks, matvec_groups};
use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_kernels::strip::QUAD;
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_kernels::{Number, THREADS};
use warpmat_simt::{Grid, View, ViewMut, warp};

use super::SplitK;
use super::split_k::run_split_k;
use crate::plan::geometry::{to_pitched_view, write_pitched};
use crate::plan::{Flags, Program, Queue, Region, reduce};
use crate::{Axis, Result};

/// The shortest row, or split-K partition of a row, that keeps a whole block busy.
const MIN_BLOCK_ROW_LEN: usize = BATCH * QUAD * THREADS;

pub(super) fn plan_matvec<T: Number>(
    queue: &mut impl Queue,
    out: Region<T>,
    matrix: Region<T>,
    vector: Region<T>,
) -> Result<()> {
    let Some(rows) = matrix.pitched() else {
        // A reduction reads any layout in place, so a transposed matrix is not copied.
        let mut products = Program::from_operand(matrix);
        products.push_binary(Op::Multiply, false, vector.transposed().into(), T::DTYPE);
        return reduce(queue, out, (products, matrix.shape), (ReduceOp::Sum, Axis(1)), Flags::NONE);
    };
    let vector = to_pitched_view(queue, vector.transposed())?;
    write_pitched(queue, out.transposed(), |queue, out| multiply_rows(queue, out, *rows, vector))
}

/// `out` and `vector` are one row each.
fn multiply_rows<T: Number>(queue: &mut impl Queue, out: ViewMut<T>, matrix: View<T>, vector: View<T>) -> Result<()> {
    let ((rows, k), aligned) = (matrix.shape(), matrix.is_aligned() && vector.is_aligned());
    let resident_threads = queue.get_profile().count_resident_threads();
    if k < MIN_BLOCK_ROW_LEN {
        // A group is one warp if the row is long enough, and larger only if that is needed to launch two full waves.
        let max_group_size = (2 * resident_threads / rows.div_ceil(BATCH)).max(warp::SIZE);
        let group = ThreadGroup::covering(k.div_ceil(QUAD).min(max_group_size), THREADS);
        let grid = Grid::new(rows.div_ceil(group.tile_shape(THREADS).0 * BATCH), 1);
        return queue.launch(matvec_groups::kernel(aligned).on(grid, (Epilogue::new(out), matrix, vector, group)));
    }
    let split_k = SplitK::new(k, 4 * resident_threads / THREADS / rows, 4 * MIN_BLOCK_ROW_LEN, MIN_BLOCK_ROW_LEN);
    run_split_k(queue, out, split_k.count, |queue, partials| {
        let grid = Grid::new(rows, split_k.count);
        queue.launch(matvec_blocks::kernel(aligned).on(grid, (Epilogue::new(partials), matrix, vector, split_k.len)))
    })
}
