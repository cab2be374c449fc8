"""Measurements of warpmat alone: first-call latency, scaling with problem size, and emulator time."""

import math
import statistics
import tempfile
import time
from dataclasses import replace

from job import Job
from results import ScalingResult
from worker import Worker

SMALL_SHAPE = (256, 256)
FIRST_CALL_JOBS = [
    *(Job(name, "f32", SMALL_SHAPE) for name in ("add", "compound", "sum", "distance", "transpose", "matvec")),
    Job("correlate", "f32", (*SMALL_SHAPE, 3, 3)),
    Job("correlate", "f32", (*SMALL_SHAPE, 31, 31)),
    *(Job(name, element, SMALL_SHAPE) for name in ("compound", "sum") for element in ("f16", "i64")),
    *(Job("correlate", element, (*SMALL_SHAPE, 31, 31)) for element in ("u8", "i64")),
    *(Job("matmul", element, (1024, 1023, 1024)) for element in ("i32", "f32", "f64")),
]

BASE_SHAPE = (8192, 8192)
SCALING_JOBS = [
    *(
        Job(name, "f32", BASE_SHAPE)
        for name in ("add", "compound", "sum", "sum_axis0", "transpose", "hconcat", "matvec")
    ),
    *(Job(name, "f32", BASE_SHAPE) for name in ("upload", "download")),
    Job("correlate", "f32", (*BASE_SHAPE, 7, 7)),
    *(Job("matmul", element, (*BASE_SHAPE, 8192)) for element in ("i32", "f32", "f64")),
]


def time_first_calls() -> list[tuple[Job, float, float]]:
    """Cold-cache and warm-cache times, including operand upload, in one process that has only opened the GPU."""

    def time_in_new_process(cache_directory: str) -> list[float]:
        with Worker(CUDA_CACHE_PATH=cache_directory) as worker:
            worker.send_command("release")
            return [_time_first_call(worker, job) for job in FIRST_CALL_JOBS]

    with tempfile.TemporaryDirectory() as cache_directory:
        return list(
            zip(
                FIRST_CALL_JOBS, time_in_new_process(cache_directory), time_in_new_process(cache_directory), strict=True
            )
        )


def _time_first_call(worker: Worker, job: Job) -> float:
    start = time.perf_counter()
    worker.send_command(f"prepare {job}")
    worker.time_calls(1)
    return time.perf_counter() - start


def measure_scaling(worker: Worker, job: Job) -> ScalingResult:
    dimension_count = 3 if job.kind == "matmul" else 2
    scaled_sizes = tuple(
        round(size * math.pow(10, 1 / dimension_count) / 128) * 128 for size in job.sizes[:dimension_count]
    )
    result = ScalingResult([job, replace(job, sizes=scaled_sizes + job.sizes[dimension_count:])], [], [])
    for sized_job in result.jobs:
        worker.send_command(f"prepare {sized_job}")
        result.peak_bytes.append(int(worker.send_command("memory")))
        call_count = math.ceil(0.01 / worker.time_calls(1))
        result.seconds.append(statistics.median(worker.time_calls(call_count) for _ in range(3)) / call_count)
    worker.send_command("release")
    return result


def time_emulator(jobs: list[Job]) -> list[tuple[Job, float]]:
    """Times one call of each job on the emulator."""

    def time_one_call(worker: Worker, job: Job) -> float:
        worker.send_command(f"prepare {job}")
        return worker.time_calls(1)

    with Worker(WARPMAT_DEVICE="emulator") as worker:
        return [(job, time_one_call(worker, job)) for job in jobs]
