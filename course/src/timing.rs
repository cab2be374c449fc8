//! Checks and times every kernel variant on `Device::auto()`.
//!
//! It prints `SERIES VARIANT SECONDS` for each variant, and `SERIES ceiling KIND SIZE` for each ceiling that
//! benches/ceilings.py must time.

use std::time::Instant;

use anyhow::{Context, Result};
use warpmat::Device;

use crate::problem::{Problem, RAGGED_SHAPES};
use crate::series::{self, Ceiling};
use crate::solver::PreparedRun;

pub const BATCHES: usize = 5;
pub const BATCH_SECONDS: f64 = 0.02;

pub fn run() -> Result<()> {
    let device = Device::auto()?;
    for series in series::all() {
        let problem = |shape| Problem::new(&device, series.task, shape);
        let ragged_problems = RAGGED_SHAPES.into_iter().map(problem).collect::<Result<Vec<_>>>()?;
        let timed_problem = problem(series.timed_shape)?;
        for variant in &series.variants {
            let name = format!("{} {}", series.name, variant.name);
            let check = |problem: &Problem| problem.check(&variant.solver);
            ragged_problems.iter().try_for_each(|problem| check(problem).map(drop)).context(name.clone())?;
            let mut prepared = check(&timed_problem).context(name.clone())?;
            let (result, kernels) = warpmat::trace(|| prepared.run());
            result?;
            variant.check_launched(&kernels)?;
            println!("{name} {:.4e}", measure_median_seconds(&device, &mut *prepared)?);
        }
        let (rows, cols) = series.timed_shape;
        let elements =
            [rows * cols, timed_problem.operands[1].len(), timed_problem.out_shape.0 * timed_problem.out_shape.1];
        match series.ceiling {
            // A copy reads and writes each byte, so its size is half the traffic.
            Ceiling::Copy => println!("{} ceiling copy {}", series.name, elements.iter().sum::<usize>() * 4 / 2),
            Ceiling::Sgemm => println!("{} ceiling sgemm {rows}", series.name),
            Ceiling::TenInt8Gemms => {
                println!("{} ceiling ten_int8_gemms {rows}", series.name)
            }
        }
    }
    #[cfg(feature = "cuda")]
    anyhow::ensure!(crate::manual_launch::add(&[1; 17 * 19], &[2; 17 * 19], 19)? == [3; 17 * 19]);
    Ok(())
}

fn measure_median_seconds(device: &Device, prepared: &mut dyn PreparedRun) -> Result<f64> {
    let mut seconds_per_call = |call_count: usize| -> Result<f64> {
        device.synchronize()?;
        let start = Instant::now();
        (0..call_count).try_for_each(|_| prepared.run())?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / call_count as f64)
    };
    let call_count = (BATCH_SECONDS / seconds_per_call(3)?).ceil() as usize;
    let mut times = (0..BATCHES).map(|_| seconds_per_call(call_count)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}
