//! Criterion benchmarks: the jobs of `jobs.txt` on a GPU, and smaller ones on the emulator.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use warpmat::Device;

const EMULATOR_JOBS: &str = "
add f32 1024x1024
sum f32 1024x1024
transpose f32 1024x1024
matvec f32 1024x1024
correlate f32 1024x1024x5x5
correlate f64 1024x1024x5x5
matmul i32 256x256x256
matmul f32 256x256x256
matmul f64 256x256x256";

fn main() {
    let device = Device::auto().expect("a device");
    let (name, jobs) = if device.is_gpu() { ("gpu", include_str!("jobs.txt")) } else { ("emulator", EMULATOR_JOBS) };

    let config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
    let mut criterion = config.measurement_time(Duration::from_millis(500)).configure_from_args();
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for line in jobs.lines().filter(|line| !line.is_empty() && !line.starts_with('#') && !line.contains("_portable")) {
        // Prepared on first use, so that a job which the filter skips costs nothing.
        let mut job = None;
        group.bench_function(line.split_whitespace().take(3).collect::<Vec<_>>().join(" "), |bencher| {
            let job = job.get_or_insert_with(|| warpmat_benches::prepare_job(&device, line).expect("a valid job"));
            bencher.iter_custom(|call_count| job.time(call_count).expect("the job runs"));
        });
    }
    group.finish();
    criterion.final_summary();
}
