"""Validates and times one job in every library. Only validated results are timed."""

import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cupy
import jax
import numpy
import torch

import peers
from example_peers import EXAMPLES
from inputs import create_operands
from job import Job
from results import Measurement
from worker import Worker

# Limits on ‖out − exact‖ / ‖exact‖. They catch a wrong index, a missing term or TF32; the suite has the tight bounds.
TOLERANCES = {"u8": 0.0, "i32": 0.0, "i64": 0.0, "f16": 2e-3, "bf16": 2e-2, "f32": 2e-5, "f64": 1e-12}
# A pixel near a tie may round either way. The solver stops at a residual of 1e-6, at a condition number near 130.
TOLERANCE_OVERRIDES = {"edges": 1e-3, "download_bytes": 1e-3, "ridge": 2e-4, "ridge_resident": 2e-4}

# Below this much free device memory, each library releases its cached memory.
MIN_FREE_BYTES = 36 << 30


@dataclass(frozen=True)
class TimingConfig:
    """A time is the median of `batch_count` batches of calls, each lasting about `batch_seconds`."""

    batch_count: int
    batch_seconds: float

    def measure_seconds_per_call(self, time_batch: Callable[[int], float]) -> float:
        call_count = 1
        while (seconds := time_batch(call_count)) < self.batch_seconds / 2:
            call_count = math.ceil(call_count * self.batch_seconds / seconds)
        return statistics.median([seconds, *(time_batch(call_count) for _ in range(self.batch_count - 1))]) / call_count

    def __str__(self) -> str:
        return f"{self.batch_count} batches of about {self.batch_seconds * 1e3:g} ms"


FULL_TIMING, QUICK_TIMING = TimingConfig(5, 0.02), TimingConfig(3, 0.003)

# After a quick timing, warpmat and each peer whose time is below this multiple of warpmat's get a full timing.
RETIME_FACTOR = 1.3


def sample_result(result: Any) -> Any:
    """Samples a peer's result as `Job::sample` in src/lib.rs does."""
    if isinstance(result, jax.Array) and result.dtype == jax.numpy.bfloat16:
        result = result.astype(jax.numpy.float32)
    elif isinstance(result, torch.Tensor) and result.dtype == torch.bfloat16:
        result = result.float()
    on_gpu = isinstance(result, jax.Array) or (isinstance(result, torch.Tensor) and result.is_cuda)
    result = cupy.from_dlpack(result) if on_gpu else result
    flat = (result if isinstance(result, cupy.ndarray) else numpy.asarray(result)).ravel()
    return numpy.concatenate(([flat.size], cupy.asnumpy(flat[:: flat.size // 4096 | 1]))).astype(numpy.float64)


def is_correct(job: Job, result: Any, expected: Any) -> bool:
    if result[0] != expected[0]:
        return False
    # A sum of n random terms is about √n, but may by chance be far smaller.
    sqrt_count = math.sqrt(job.sizes[0] * job.sizes[1])
    scale = max(
        numpy.linalg.norm(expected[1:]),
        {"sum": sqrt_count, "vdot": sqrt_count, "mean": 1 / sqrt_count}.get(job.kind, 0),
    )
    # A cast's result may be an f32, which warpmat prints with only f32 precision.
    default_tolerance = 0 if job.kind.startswith("arg") else TOLERANCES["f32" if job.kind == "cast" else job.element]
    rounds_pixels = job.is_narrow_filter and job.is_integer
    tolerance = TOLERANCE_OVERRIDES.get("edges" if rounds_pixels else job.kind, default_tolerance)
    return bool(numpy.linalg.norm(result - expected) <= tolerance * scale)


def time_warpmat(worker: Worker, job: Job, expected: Any, timing: TimingConfig) -> float:
    worker.send_command(f"prepare {job}")
    if not is_correct(job, numpy.array(worker.send_command("sample").split(), numpy.float64), expected):
        raise ValueError(f"warpmat's result is wrong: {job}")
    return timing.measure_seconds_per_call(worker.time_calls)


def time_peer(call: Callable[[], Any], timing: TimingConfig) -> float:
    def time_batch(call_count: int) -> float:
        start = time.perf_counter()
        for _ in range(call_count - 1):
            call()
        peers.synchronize(call())
        return time.perf_counter() - start

    return timing.measure_seconds_per_call(time_batch)


def _check_peer(job: Job, call: Callable[[], Any], expected: Any) -> str:
    """The reason to exclude the peer, or an empty string if its result is correct."""
    try:
        peers.synchronize(result := call())
    except (MemoryError, RuntimeError, ValueError) as error:
        return str(error).partition("\n")[0]
    return "" if is_correct(job, sample_result(result), expected) else "its result is wrong"


def measure_job(worker: Worker, job: Job, timing: TimingConfig) -> Measurement:
    if cupy.cuda.runtime.memGetInfo()[0] < MIN_FREE_BYTES:
        worker.send_command("release")
        peers.release_memory()
    is_view = job.operation.endswith("_view")
    if job.operation in EXAMPLES:
        expected, calls = EXAMPLES[job.operation](job)
    else:
        inputs = create_operands(job)
        expected, calls = (
            peers.compute_reference(job, inputs),
            {} if is_view or job.is_narrow_filter else dict(peers.get_peer_calls(job, inputs)),
        )
    expected = sample_result(expected)
    measurement = Measurement(job, time_warpmat(worker, job, expected, timing), {}, [])
    if is_view:
        contiguous_job = replace(job, operation=job.operation.removesuffix("_view"))
        measurement.peer_seconds["whole matrices"] = time_warpmat(worker, contiguous_job, expected, timing)
    if job.is_narrow_filter:
        worker.send_command(f"prepare {replace(job, element='f32')}")
        worker.time_calls(1)
        measurement.peer_seconds["warpmat on f32"] = timing.measure_seconds_per_call(worker.time_calls)
    for name, call in calls.items():
        if reason := _check_peer(job, call, expected):
            print(f"{name} is excluded from {job}: {reason}", file=sys.stderr)
            measurement.excluded_peers.append(name)
        else:
            measurement.peer_seconds[name] = time_peer(call, timing)
    if timing is QUICK_TIMING and (
        close_peers := [
            name
            for name, seconds in measurement.peer_seconds.items()
            if seconds < RETIME_FACTOR * measurement.warpmat_seconds
        ]
    ):
        measurement.warpmat_seconds = FULL_TIMING.measure_seconds_per_call(worker.time_calls)
        measurement.peer_seconds |= {name: time_peer(calls[name], FULL_TIMING) for name in close_peers}
    return measurement
