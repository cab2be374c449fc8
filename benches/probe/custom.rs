//! `probe custom JOB ROWS COLS BATCHES CALLS`: a safe operation or a cooperative kernel, for `custom_speed.py`.
//!
//! It prints the sum of the result's magnitudes, and then the seconds per call for each batch.

use anyhow::{Result, bail};
use warpmat::{Axis, Border, Device, Element, Grid, Matrix, Metric, Shape};
use warpmat_sample_kernels::collectives::{self, THREADS};
use warpmat_sample_kernels::operations::{SquaredError, diffuse, scale_add};

use crate::speed::print_batch_times;

const STEP_COUNT: usize = 96;
const HISTOGRAM_BLOCK_COUNT: usize = 2048;

struct Timer {
    device: Device,
    /// The batches, and the calls in each.
    counts: (u32, u32),
}

impl Timer {
    fn measure<T: Element>(&self, call: impl Fn() -> warpmat::Result<Matrix<T>>) -> Result<()> {
        println!("{}", call()?.cast::<f64>().abs().sum()?);
        print_batch_times(&self.device, self.counts, || call().map(drop))
    }

    /// `launch` writes to a matrix of `shape` that starts as zeros.
    fn measure_launch<T: Element>(
        &self,
        shape: Shape,
        launch: impl Fn(&mut Matrix<T>) -> warpmat::Result<()>,
    ) -> Result<()> {
        let mut out = Matrix::zeros(&self.device, shape)?;
        launch(&mut out)?;
        println!("{}", out.cast::<f64>().abs().sum()?);
        print_batch_times(&self.device, self.counts, || launch(&mut out))
    }
}

pub fn run(args: &[&str]) -> Result<()> {
    let [job, rows, cols, batch_count, call_count] = *args else { bail!("expected JOB ROWS COLS BATCHES CALLS") };
    let shape @ (rows, cols): Shape = (rows.parse()?, cols.parse()?);
    let timer = Timer { device: Device::auto()?, counts: (batch_count.parse()?, call_count.parse()?) };
    let device = &timer.device;
    // As `generate_input` of the script: multiples of 2⁻¹⁶ in [0, 1).
    let generate = |factor: usize| {
        Matrix::from_fn(device, shape, |row, col| ((row * cols + col) * factor % 65_521) as f32 / 65_536.0)
    };
    let (x, y) = (generate(7919)?, generate(104_729)?);
    match job {
        "map" => timer.measure(|| warpmat::map(scale_add { a: 2.0 }, (&x, &y))),
        "map_built_in" => timer.measure(|| (&x * 2.0 + &y).eval()),
        "stencil" => {
            timer.measure(|| warpmat::stencil_repeated(diffuse { rate: 0.2 }, (&x, &y), Border::Zero, STEP_COUNT))
        }
        "min_plus" => timer.measure(|| x.matmul_min_plus(&y)),
        "cdist" => timer.measure(|| x.cdist(&y, Metric::Euclidean)),
        "histogram" => {
            let (bytes, grid) = ((&x * 256.0).cast::<u8>().eval()?, Grid::new(HISTOGRAM_BLOCK_COUNT, 1));
            // SAFETY: there are 256 counts, which the kernel updates atomically.
            timer.measure_launch((1, 256), |out| unsafe {
                device.launch_on(grid, collectives::histogram::kernel(), (out, &bytes))
            })
        }
        "n_body" if cols == 4 && rows.is_multiple_of(THREADS) => {
            let grid = Grid::new(rows / THREADS, 1);
            // SAFETY: the bodies are aligned rows of four, in whole blocks.
            timer.measure_launch(shape, |out| unsafe {
                device.launch_on(grid, collectives::accelerate::kernel(), (out, &x, 0.01))
            })
        }
        "scan" if cols == THREADS * collectives::SCAN_ITEMS => {
            let (values, grid) = ((&x * 256.0).cast::<i32>().eval()?, Grid::new(rows, 1));
            // SAFETY: each row is aligned, and has a block's items.
            timer.measure_launch(shape, |out| unsafe {
                device.launch_on(grid, collectives::scan_rows::kernel(), (out, &values))
            })
        }
        _ => {
            let (name, is_built_in) = job.strip_suffix("_built_in").map_or((job, false), |name| (name, true));
            let axis = match name {
                "reduce" => Axis::BOTH,
                "reduce_axis0" => Axis(0),
                "reduce_axis1" => Axis(1),
                _ => bail!("there is no job `{job}` for {rows}×{cols}"),
            };
            // `vdot` reads as much memory, with a kernel that runs at its limit.
            timer.measure(|| {
                if is_built_in { x.vdot_axis(&y, axis) } else { warpmat::reduce_axis(SquaredError, (&x, &y), axis) }
            })
        }
    }
}
