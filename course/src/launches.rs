//! The variants whose host code the book shows.

use warpmat::{Grid, Matrix, Result};
use warpmat_simt::{Kernel, View, ViewMut};
use warpmat_variants::threads::full_grid;

/// Enqueues the kernel on the stream, and returns without waiting for it.
pub fn launch_async(out: &mut Matrix<i32>, a: &Matrix<i32>, b: &Matrix<i32>) -> Result<()> {
    assert!(a.shape() == out.shape() && b.shape() == out.shape());
    // SAFETY: `out`, `a` and `b` have the same shape, and each thread writes a distinct element.
    unsafe { a.device().launch(full_grid::kernel(), (out, a, b)) }
}

/// Launches the kernel, and blocks until it has completed.
pub fn launch_and_sync(out: &mut Matrix<i32>, a: &Matrix<i32>, b: &Matrix<i32>) -> Result<()> {
    launch_async(out, a, b)?;
    a.device().synchronize()
}

/// Launches the kernel, and copies the result to the host.
pub fn launch_and_copy(out: &mut Matrix<i32>, a: &Matrix<i32>, b: &Matrix<i32>) -> Result<()> {
    launch_async(out, a, b)?;
    out.to_vec().map(drop)
}

/// One pass of a sum reduction.
#[derive(Clone, Copy)]
pub struct ReductionPass {
    pub kernel: Kernel<(ViewMut<f32>, View<f32>)>,
    /// The input elements per partial sum.
    pub inputs_per_sum: usize,
    /// The partial sums per block.
    pub sums_per_block: usize,
}

/// Repeats `pass` until one element remains.
pub fn reduce_sum(pass: ReductionPass, input: &Matrix<f32, impl warpmat::Storage>) -> Result<Matrix<f32>> {
    let device = input.device();
    let mut partial_sums = Matrix::zeros(device, (1, input.cols().div_ceil(pass.inputs_per_sum)))?;
    let grid = Grid::covering(partial_sums.shape(), (1, pass.sums_per_block));
    // SAFETY: each kernel bounds-checks its loads, and one thread writes each partial sum.
    unsafe { device.launch_on(grid, pass.kernel, (&mut partial_sums, input)) }?;
    if partial_sums.cols() == 1 { Ok(partial_sums) } else { reduce_sum(pass, &partial_sums) }
}
