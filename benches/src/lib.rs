//! The benchmark's jobs, as a user of warpmat would run them. The Python files have the same jobs, on the same inputs.

mod examples;
mod inputs;
mod operations;
mod output;
mod transfers;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use warpmat::{Device, bf16, f16};

pub use self::inputs::{generate_matrix, hash_to_uniform};
use self::operations::{prepare_float_job, prepare_integer_job, prepare_matmul_element_job};
use self::output::Output;

/// An operation with its inputs already allocated.
pub trait Job {
    /// The wall time of `call_count` calls and one synchronisation, including the allocation of each result.
    fn time(&self, call_count: u64) -> Result<Duration>;

    /// The element count of one call's result, followed by a few thousand evenly spaced elements.
    fn sample(&self) -> Result<String>;
}

/// Prepares the job that `line` names, such as `add f32 8192x8192`.
pub fn prepare_job(device: &Device, line: &str) -> Result<Box<dyn Job>> {
    let [name, element, sizes, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("expected an operation, a type and sizes, got `{line}`");
    };
    let sizes: Vec<usize> = sizes.split('x').map(str::parse).collect::<Result<_, _>>().context("invalid sizes")?;
    if let Some(job) = examples::prepare_example(device, name, &sizes)? {
        return Ok(job);
    }
    // As `_hash_to_elements` in inputs.py.
    let is_small =
        ["correlate", "convolve", "separable", "sum_axis", "vdot"].iter().any(|prefix| name.starts_with(prefix));
    let shift = if is_small {
        28
    } else if name.ends_with("_bytes") {
        24
    } else {
        0
    };
    let hash_to_integer = |hash| hash as i32 >> shift | 1;
    let hash_to_float = |hash| match name {
        "sqrt" | "ln" => hash_to_uniform(hash).abs(),
        "matmul_tiny" => hash_to_uniform(hash) * 2_f64.powi(-60),
        "download_bytes" => hash_to_uniform(hash) * 300.0,
        _ => hash_to_uniform(hash),
    };
    match element {
        "u8" => prepare_integer_job(device, name, &sizes, &|hash| hash_to_integer(hash) as u8),
        "i32" => prepare_matmul_element_job(device, name, &sizes, &hash_to_integer, prepare_integer_job),
        "i64" => prepare_integer_job(device, name, &sizes, &|hash| i64::from(hash_to_integer(hash))),
        "f16" => prepare_float_job(device, name, &sizes, &|hash| f16::from_f32(hash_to_float(hash) as f32)),
        "bf16" => prepare_float_job(device, name, &sizes, &|hash| bf16::from_f32(hash_to_float(hash) as f32)),
        "f32" => {
            prepare_matmul_element_job(device, name, &sizes, &|hash| hash_to_float(hash) as f32, prepare_float_job)
        }
        "f64" => prepare_matmul_element_job(device, name, &sizes, &hash_to_float, prepare_float_job),
        _ => bail!("unknown element type `{element}`"),
    }
}

/// Wraps `call` as a [`Job`].
fn create_job<O: Output>(device: &Device, call: impl Fn() -> warpmat::Result<O> + 'static) -> Result<Box<dyn Job>> {
    Ok(Box::new((device.clone(), call)))
}

impl<O: Output, F: Fn() -> warpmat::Result<O>> Job for (Device, F) {
    fn time(&self, call_count: u64) -> Result<Duration> {
        let (device, call) = self;
        device.synchronize()?;
        let start = Instant::now();
        for _ in 0..call_count {
            black_box(call()?);
        }
        device.synchronize()?;
        Ok(start.elapsed())
    }

    fn sample(&self) -> Result<String> {
        self.1()?.sample()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_type_has_jobs() {
        for element in ["u8", "i32", "i64", "f16", "bf16", "f32", "f64"] {
            let sample = |job: &str, sizes| {
                prepare_job(&Device::emulator(), &format!("{job} {element} {sizes}")).unwrap().sample().unwrap()
            };
            assert_eq!(sample("fill", "1x2"), "2 3 3");
            assert!(sample("correlate", "4x5x3x3").starts_with("20 "));
        }
    }
}
