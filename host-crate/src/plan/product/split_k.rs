//! The plan for the split-K reduction. Each launch sums groups of partial products, until one remains.

use warpmat_kernels::gemm::epilogue::Epilogue;
use warpmat_kernels::gemm::split_k::{ROWS_PER_THREAD, sum_rows};
use warpmat_kernels::strip::QUAD;
use warpmat_kernels::{Number, THREADS};
use warpmat_simt::{Grid, ViewMut};

use crate::Result;
use crate::plan::{Dense, Queue, copy};

/// Calls `write` to produce `count` vertically stacked partial products of the shape of `out`, and sums them into
/// `out`.
pub(super) fn run_split_k<T: Number, Q: Queue>(
    queue: &mut Q,
    out: ViewMut<T>,
    count: usize,
    write: impl FnOnce(&mut Q, ViewMut<T>) -> Result<()>,
) -> Result<()> {
    if count == 1 {
        return write(queue, out);
    }
    let (rows, cols) = out.shape();
    let mut terms = queue.scratch((count, rows * cols))?;
    write(queue, terms.part(0, (count * rows, cols)).view_mut())?;
    while terms.shape().0 > 1 {
        let shape = (terms.shape().0.div_ceil(ROWS_PER_THREAD), rows * cols);
        let totals = match out.dense_address() {
            Some(address) if shape.0 == 1 => Dense::new(address, shape),
            _ => queue.scratch(shape)?,
        };
        let kernel = sum_rows::kernel(totals.view().is_aligned() && terms.view().is_aligned());
        queue.launch(
            kernel.on(Grid::covering(shape, (1, THREADS * QUAD)), (Epilogue::new(totals.view_mut()), terms.view())),
        )?;
        terms = totals;
    }
    if out.dense_address().is_some() { Ok(()) } else { copy(queue, out.into(), terms.part(0, out.shape()).into()) }
}
