//! The warpmat process behind `compare.py` and `accuracy.py`. It responds to each input line with one line:
//!
//! | Request | Response |
//! |---|---|
//! | `prepare JOB` | the device's name |
//! | `sample` | the job's [sample](warpmat_benches::Job::sample) |
//! | `memory` | the peak bytes that one call allocates, including its result |
//! | `release` | an empty line, once the job is dropped and its memory released |
//! | `time CALLS` | seconds |
//! | `multiply N PATH` | the kernel selected for the `f32` N×K and K×N matrices in `PATH`; see [`multiply`] |

use std::{fs, io};

use anyhow::{Context, Result, bail};
use warpmat::{Device, Matrix};

fn main() -> Result<()> {
    let device = Device::auto()?;
    let mut job = None;
    for line in io::stdin().lines() {
        let line = line?;
        let no_job_message = "no job is prepared";
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("prepare", name) => {
                drop(job.take());
                job = Some(warpmat_benches::prepare_job(&device, name)?);
                println!("{device}");
            }
            ("sample", "") => println!("{}", job.as_ref().context(no_job_message)?.sample()?),
            ("memory", "") => {
                device.reset_peak_memory();
                job.as_ref().context(no_job_message)?.time(1)?;
                println!("{}", device.memory_use().peak - device.memory_use().current);
            }
            ("release", "") => {
                job = None;
                device.release_unused_memory()?;
                println!();
            }
            ("time", call_count) => {
                println!("{}", job.as_ref().context(no_job_message)?.time(call_count.parse()?)?.as_secs_f64());
            }
            ("multiply", arguments) => {
                let (n, path) = arguments.split_once(' ').context("expected `multiply N PATH`")?;
                println!("{}", multiply(&device, n.parse()?, path)?);
            }
            _ => bail!("unknown command `{line}`"),
        }
    }
    Ok(())
}

/// Overwrites the operands in `path` with two products: `matmul`'s, and the device's first (tensor-core) kernel's.
fn multiply(device: &Device, n: usize, path: &str) -> Result<&'static str> {
    let elements: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(path)?);
    let (a, b) = elements.split_at(elements.len() / 2);
    let k = a.len().checked_div(n).context("N is 0")?;
    let (a, b) = (Matrix::from_slice(device, (n, k), a)?, Matrix::from_slice(device, (k, n), b)?);

    let kernels = device.matmul_kernels::<f32>();
    let (default_product, launched_kernels) = warpmat::trace(|| a.matmul(&b));
    let products = default_product?.vconcat(&a.matmul_with(&b, kernels[0])?)?;
    fs::write(path, bytemuck::cast_slice(&products.to_vec()?))?;
    kernels
        .into_iter()
        .find(|kernel| launched_kernels.iter().any(|name| name.starts_with(kernel)))
        .context("no matmul kernel ran")
}
