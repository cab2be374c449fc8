//! The plan of a semiring product.

use warpmat_kernels::THREADS;
use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::semiring_kernels::{PartialProducts, TILE_K, get_tile_shape};
use warpmat_kernels::gemm::problem::{Matrices, Problem};
use warpmat_simt::{Grid, Scalar};

use crate::Result;
use crate::plan::geometry::{to_pitched_view, write_pitched};
use crate::plan::product::{GemmShape, SplitK};
use crate::plan::{Queue, Region, create_view};

/// The shortest split-K partition, whose main loop is still longer than storing and reloading its partial product.
const MIN_PARTITION_LEN: usize = 4 * TILE_K;

/// `out` is not empty.
pub(crate) fn multiply<T: Scalar, Op: Compiled<Problem<T>, T> + Compiled<PartialProducts<T>, T>>(
    queue: &mut impl Queue,
    operation: Op,
    out: Region<T>,
    (a, b): (Region<T>, Region<T>),
) -> Result<()> {
    let mut to_view = |operand: Region<T>| match operand.len() {
        0 => Ok(*create_view(0, operand.shape, operand.shape.1)),
        _ => to_pitched_view(queue, operand),
    };
    let (a, b) = (to_view(a)?, to_view(b)?);
    let shape = GemmShape::from_operands(a, b);
    let tile_count = shape.count_tiles(get_tile_shape::<T>());
    // Split-K fills the SMs that the tiles leave idle.
    let split_k = SplitK::new(shape.k.max(1), queue.get_profile().sm_count / tile_count, MIN_PARTITION_LEN, TILE_K);
    write_pitched(queue, out, |queue, out| {
        let count = split_k.count;
        let partials = if count > 1 { queue.scratch((count * shape.m, shape.n))?.view_mut() } else { out };
        let kernel =
            <Op as Compiled<Problem<T>, T>>::get_kernel(partials.is_aligned() && a.is_aligned() && b.is_aligned());
        let problem = split_k.describe_problem(partials, Matrices { a, b });
        queue.launch(kernel.on(Grid::new(tile_count, count), (problem, operation)))?;
        if count == 1 {
            return Ok(());
        }
        let kernel = <Op as Compiled<PartialProducts<T>, T>>::get_kernel(false);
        let problem = PartialProducts { out, partials: *partials, count };
        queue.launch(kernel.on(Grid::covering(out.shape(), (1, THREADS)), (problem, operation)))
    })
}
