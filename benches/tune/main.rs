//! `tune OUTPUT [CASES]` times the choices of the cost models on random shapes, fits their parameters to those times,
//! and writes the source of `host-crate/src/plan/tuned.rs` to `OUTPUT`.

mod cases;
mod fit;

use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use warpmat::Device;
use warpmat::tuning::{Candidate, format_parameters, get_parameters};

use self::cases::{CASE_GENERATORS, MAX_SIZE};
use self::fit::{Sample, compute_rms_error, compute_selection_slowdown, fit_parameters};

/// For each case generator.
const DEFAULT_CASE_COUNT: usize = 400;

/// One case in this many is kept out of the fit, to validate it.
const VALIDATION_PERIOD: usize = 5;

/// A candidate is not timed if its estimate is more than this multiple of the lowest.
const MAX_ESTIMATE_RATIO: f32 = 4.0;

const BATCH_MICROSECONDS: f32 = 500.0;
const BATCH_COUNT: usize = 3;

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let output_path = arguments.next().context("usage: tune OUTPUT [CASES]")?;
    let case_count =
        arguments.next().map_or(Ok(DEFAULT_CASE_COUNT), |text| text.parse()).context("CASES is no number")?;
    let device = Device::auto()?;
    ensure!(device.is_gpu(), "tuning needs a GPU, and the device is {device}");

    let (old, mut rng, mut cases) = (get_parameters(), Rng::with_seed(1), Vec::new());
    for generate_case in CASE_GENERATORS.iter().flat_map(|generator| std::iter::repeat_n(generator, case_count)) {
        generate_case(&device, &mut rng, MAX_SIZE, &mut |candidates| {
            cases.push(time_candidates(&device, candidates, &old)?);
            Ok(())
        })?;
        device.release_unused_memory()?;
    }
    cases.retain(|samples| !samples.is_empty());
    ensure!(cases.len() >= VALIDATION_PERIOD, "{} cases are too few to fit", cases.len());
    rng.shuffle(&mut cases);

    let (validation, training) = cases.split_at(cases.len() / VALIDATION_PERIOD);
    let new = fit_parameters(training, &old);
    println!("{device}: {} cases fitted, {} for validation", training.len(), validation.len());
    for (label, parameters) in [("before", &old), ("after", &new)] {
        let (error, slowdown) =
            (compute_rms_error(validation, parameters), compute_selection_slowdown(validation, parameters));
        println!(
            "{label}: RMS error of the log time {error:.3}; the choice takes {slowdown:.3}× the time of the fastest"
        );
    }
    fs::write(&output_path, format_parameters(&new)).with_context(|| format!("cannot write {output_path}"))
}

fn time_candidates(
    device: &Device,
    candidates: Vec<Candidate<'_>>,
    parameters: &[f32],
) -> warpmat::Result<Vec<Sample>> {
    let estimate_time = |candidate: &Candidate<'_>| (candidate.estimator.estimate_time)(parameters);
    let max_estimate = MAX_ESTIMATE_RATIO * candidates.iter().map(estimate_time).fold(f32::INFINITY, f32::min);
    let time_candidate = |candidate: Candidate<'_>| {
        let time_batch = |call_count: usize| -> warpmat::Result<f64> {
            let start = Instant::now();
            (0..call_count).try_for_each(|_| (candidate.run)())?;
            device.synchronize().map(|()| start.elapsed().as_secs_f64() * 1e6 / call_count as f64)
        };
        time_batch(1)?; // Loads the kernels, and fills the memory pool.
        let call_count = (BATCH_MICROSECONDS / estimate_time(&candidate)).ceil() as usize;
        let microseconds =
            (0..BATCH_COUNT).try_fold(f64::INFINITY, |min, _| time_batch(call_count).map(|time| time.min(min)))?;
        Ok(Sample { estimator: candidate.estimator, microseconds })
    };
    candidates.into_iter().filter(|candidate| estimate_time(candidate) <= max_estimate).map(time_candidate).collect()
}
