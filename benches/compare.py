"""Times warpmat and its peers on the jobs of jobs.txt and on random shapes, and writes the page of time ratios.

Run this in the bundle directory, next to `worker`.
"""

import argparse
import os
import re
from pathlib import Path

import limits
import peers
import report
import sweep
from job import Job, read_jobs
from measure import FULL_TIMING, QUICK_TIMING, RETIME_FACTOR, TimingConfig, measure_job
from results import Measurement, Results
from worker import Worker


def measure_jobs(worker: Worker, jobs: list[Job], timing: TimingConfig) -> list[Measurement]:
    measurements = {}
    with Worker(WARPMAT_TIER="portable") as portable:
        portable.get_gpu_name()  # Context creation slows other GPU work, so wait for it to finish.
        # Largest first, so that each library's cached memory can be reused by the next job.
        for job in sorted(jobs, key=lambda job: -job.operand_bytes):
            measurements[job] = measure_job(portable if job.operation == "matmul_portable" else worker, job, timing)
            print(report.format_measurement(measurements[job]), flush=True)
    return [measurements[job] for job in jobs]


def run_benchmark(seed: int, pattern: str) -> Results:
    def filter_jobs(jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if re.search(pattern, str(job))]

    fixed_jobs, sweep_jobs = filter_jobs(read_jobs()), filter_jobs(sweep.generate_gpu_jobs(seed))
    peers.precompile_kernels(
        [job for job in fixed_jobs + sweep_jobs if job.family and not job.operation.endswith("_view")]
    )
    first_calls = [] if pattern else limits.time_first_calls()
    with Worker() as worker:
        metadata = {
            "device": worker.get_gpu_name(),
            "cores": str(os.cpu_count()),
            "versions": peers.get_versions(),
            "seed": str(seed),
        }
        metadata |= {
            "full_timing": str(FULL_TIMING),
            "quick_timing": str(QUICK_TIMING),
            "retime_factor": f"{RETIME_FACTOR:g}",
        }
        fixed_measurements, sweep_measurements = (
            measure_jobs(worker, fixed_jobs, FULL_TIMING),
            measure_jobs(worker, sweep_jobs, QUICK_TIMING),
        )
        scaling = [limits.measure_scaling(worker, job) for job in filter_jobs(limits.SCALING_JOBS)]
    return Results(
        metadata,
        fixed_measurements,
        sweep_measurements,
        first_calls,
        scaling,
        limits.time_emulator(filter_jobs(sweep.generate_emulator_jobs(seed))),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the jobs that match this regular expression")
    parser.add_argument("--seed", type=int, required=True, help="the random seed for the sweep's shapes")
    parser.add_argument("--output", type=Path, default=Path("speed.md"), help="the page; the chart gets suffix .svg")
    arguments = parser.parse_args()
    results = run_benchmark(arguments.seed, arguments.pattern)
    if not results.fixed_measurements and not results.sweep_measurements:
        parser.error("no job matches")
    report.write_report(results, arguments.output)


if __name__ == "__main__":
    main()
