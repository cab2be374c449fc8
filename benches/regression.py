"""Times this build of warpmat against a baseline build, and lists the jobs that have become slower.

Run this in the bundle directory, next to `worker`. It needs no peer library.
"""

import argparse
import math
import re
import statistics
import sys
from pathlib import Path

import sweep
from job import Job, read_jobs
from worker import Worker

BATCH_SECONDS = 0.004
ROUND_COUNT = 3

# A job whose first ratio exceeds this is timed again, with this many rounds.
MAX_RATIO = 1.03
RETRY_ROUND_COUNT = 21

# Each process caches freed memory, so release it after a job whose first operand has at least this many bytes.
LARGE_BYTES = 1 << 28


def time_rounds(workers: list[Worker], call_count: int, round_count: int) -> list[float]:
    """The median seconds per call in each worker. The workers alternate, so that both see the same clock rates."""
    rounds = [[worker.time_calls(call_count) / call_count for worker in workers] for _ in range(round_count)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure_job(workers: list[Worker], job: Job) -> list[float]:
    for worker in workers:
        worker.send_command(f"prepare {job}")
        worker.time_calls(1)
    call_count = math.ceil(BATCH_SECONDS / (workers[0].time_calls(2) / 2))
    before, after = time_rounds(workers, call_count, ROUND_COUNT)
    if after > MAX_RATIO * before:
        before, after = time_rounds(workers, call_count, RETRY_ROUND_COUNT)
    if job.operand_bytes >= LARGE_BYTES:
        for worker in workers:
            worker.send_command("release")
    return [before, after]


def compare_builds(baseline: Path, jobs: list[Job], tier: str) -> list[float]:
    """Prints a line for each job, and returns the ratios of its time to the baseline's."""
    ratios = []
    with Worker(baseline, WARPMAT_TIER=tier) as old, Worker(WARPMAT_TIER=tier) as new:
        for job in jobs:
            before, after = measure_job([old, new], job)
            ratios.append(after / before)
            verdict = " SLOWER" if ratios[-1] > MAX_RATIO else ""
            print(f"{job!s:48} {before * 1e6:10.1f} {after * 1e6:10.1f} µs {ratios[-1]:6.3f}{verdict}", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the `worker` of the earlier build")
    parser.add_argument("pattern", nargs="?", default="", help="only the jobs that match this regular expression")
    parser.add_argument("--seed", type=int, help="time the sweep's shapes for this seed instead of jobs.txt")
    arguments = parser.parse_args()
    jobs = read_jobs() if arguments.seed is None else sweep.generate_gpu_jobs(arguments.seed)
    jobs = [job for job in jobs if re.search(arguments.pattern, str(job))]
    if not jobs:
        parser.error("no job matches")
    portable_jobs = [job for job in jobs if job.operation == "matmul_portable"]
    ratios = compare_builds(arguments.baseline, [job for job in jobs if job not in portable_jobs], "")
    ratios += compare_builds(arguments.baseline, portable_jobs, "portable")
    slower_count = sum(ratio > MAX_RATIO for ratio in ratios)
    print(f"{len(ratios)} jobs, {slower_count} slower, geometric mean {statistics.geometric_mean(ratios):.3f}")
    sys.exit(slower_count > 0)


if __name__ == "__main__":
    main()
