//! `probe speed KERNEL ROWS COLS BATCHES CALLS`: one of the template's kernels in `f32`, for `user_speed.py`.
//!
//! It checks every element of the result, and prints the seconds per call for each batch.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use warpmat::{Device, Grid, Matrix, Shape};
use warpmat_sample_kernels::{TILE, axpy, transpose};

type Launch = fn(&mut Matrix<f32>, &Matrix<f32>) -> warpmat::Result<()>;

pub fn run(args: &[&str]) -> Result<()> {
    let [kernel, rows, cols, batch_count, call_count] = *args else { bail!("expected KERNEL ROWS COLS BATCHES CALLS") };
    let (rows, cols, batch_count, call_count): (usize, usize, u32, u32) =
        (rows.parse()?, cols.parse()?, batch_count.parse()?, call_count.parse()?);
    let device = Device::auto()?;
    let (source_shape, launch, expected): (Shape, Launch, &dyn Fn(usize) -> f32) = match kernel {
        "axpy" => ((rows, cols), launch_axpy, &|index| 2.0 * generate_element(index) + 1.0),
        "transpose" => ((cols, rows), launch_transpose, &|index| generate_element(index % cols * rows + index / cols)),
        _ => bail!("unknown kernel `{kernel}`: expected `axpy` or `transpose`"),
    };
    let source = Matrix::from_slice(&device, source_shape, &Vec::from_iter((0..rows * cols).map(generate_element)))?;
    let mut out = Matrix::full(&device, (rows, cols), 1.0)?;

    launch(&mut out, &source)?;
    ensure!(out.to_vec()?.into_iter().eq((0..rows * cols).map(expected)), "{kernel}'s result is wrong");
    print_batch_times(&device, (batch_count, call_count), || launch(&mut out, &source))
}

/// Prints the seconds per call of each batch.
pub fn print_batch_times(
    device: &Device,
    (batch_count, call_count): (u32, u32),
    mut call: impl FnMut() -> warpmat::Result<()>,
) -> Result<()> {
    for _ in 0..batch_count {
        let start = Instant::now();
        (0..call_count).try_for_each(|_| call())?;
        device.synchronize()?;
        println!("{}", (start.elapsed() / call_count).as_secs_f64());
    }
    Ok(())
}

/// Small enough that the kernels' results are exact.
fn generate_element(index: usize) -> f32 {
    (index % 65_521) as f32
}

fn launch_axpy(y: &mut Matrix<f32>, x: &Matrix<f32>) -> warpmat::Result<()> {
    // SAFETY: `run` gives `x` and `y` the same shape, and each thread accesses only its own element.
    unsafe { x.device().launch(axpy::kernel(), (y, 2.0, x)) }
}

fn launch_transpose(out: &mut Matrix<f32>, source: &Matrix<f32>) -> warpmat::Result<()> {
    let grid = Grid::covering(out.shape(), (TILE, TILE));
    // SAFETY: the kernel checks its bounds, and every thread reaches its barrier.
    unsafe { source.device().launch_on(grid, transpose::kernel(), (out, source)) }
}
