"""Times safe operations, semiring products and cooperative kernels against their peers, and writes custom-speed.md.

Run this in the bundle directory, next to `probe`.
"""

import functools
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import jax
import torch

import probing

BATCH_COUNT = 5
BATCH_SECONDS = 0.02
STEP_COUNT = 96
HISTOGRAM_BLOCK_COUNT = 2048

# Each job of probe/custom.rs, and the shapes of its inputs.
JOBS = {
    "map": [(64, 64), (8192, 8192), (8191, 8193)],
    "reduce": [(64, 64), (8192, 8192), (8191, 8193)],
    "reduce_axis0": [(8192, 8192), (1000003, 7)],
    "reduce_axis1": [(8192, 8192), (1000003, 7)],
    "stencil": [(256, 256), (2048, 2048), (8192, 8192), (3001, 1999)],
    "min_plus": [(256, 256), (4096, 4096)],
    "cdist": [(8192, 64), (4096, 1024)],
    "histogram": [(1, 1 << 26)],
    "n_body": [(67584, 4)],
    "scan": [(65536, 1024)],
}
AXES = {"reduce": None, "reduce_axis0": 0, "reduce_axis1": 1}

PAGE = """# The speed of safe operations and cooperative kernels

The `f32` [operations](../tests/kernels/src/operations.rs) and [kernels](../tests/kernels/src/collectives.rs) of the
tests, beside their peers. `./run user-speed` wrote this page on an {gpu}.

A time is the median of {batches} batches. Each peer's result has the same sum of magnitudes as ours, but for that of
the built-in reduction, which is `vdot`. A ratio is the peer's time over ours.

{table}
"""

Call = Callable[[], Any]


def generate_input(shape: tuple[int, int], factor: int) -> Any:
    indices = cupy.arange(math.prod(shape), dtype=cupy.int64).reshape(shape)
    return (indices * factor % 65521).astype(cupy.float32) / 65536


def diffuse(u: Any, source: Any) -> Any:
    def step(_: int, u: Any) -> Any:
        padded = jax.numpy.pad(u, 1)
        neighbors = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        return u + 0.2 * (neighbors - 4 * u) + source

    return jax.lax.fori_loop(0, STEP_COUNT, step, u, unroll=4)


def prepare_cuda_call(job: str, x: Any) -> Call:
    kernel = cupy.RawKernel(Path(__file__).with_name("custom_kernels.cu").read_text("utf-8"), job)
    if job == "histogram":
        source, out, block_count, count = (
            (x * 256).astype(cupy.uint8),
            cupy.zeros(256, cupy.int32),
            HISTOGRAM_BLOCK_COUNT,
            x.size,
        )
    elif job == "n_body":
        source, out, block_count, count = x, cupy.zeros_like(x), len(x) // 256, len(x)
    else:
        source = (x * 256).astype(cupy.int32)
        out, block_count, count = cupy.zeros_like(source), len(x), 0

    def launch() -> Any:
        kernel((block_count,), (256,), (out, source, cupy.int32(count)))
        return out

    return launch


def prepare_peers(job: str, x: Any, y: Any) -> dict[str, Call]:
    def compile_jax(function: Callable[[Any, Any], Any]) -> Call:
        return functools.partial(jax.jit(function), *[jax.numpy.asarray(operand.get()) for operand in (x, y)])

    if job == "map":
        scale_add = cupy.ElementwiseKernel("float32 x, float32 y", "float32 z", "z = 2 * x + y", "scale_add")
        return {"JAX": compile_jax(lambda x, y: 2 * x + y), "CuPy": lambda: scale_add(x, y)}
    if job in AXES:
        squared_error = cupy.ReductionKernel(
            "float32 x, float32 y", "float32 z", "(x - y) * (x - y)", "a + b", "z = a", "0", "squared_error"
        )
        return {
            "JAX": compile_jax(lambda x, y: ((x - y) ** 2).sum(AXES[job])),
            "CuPy": lambda: squared_error(x, y, axis=AXES[job]),
        }
    if job == "stencil":
        return {"JAX": compile_jax(diffuse)}
    if job == "min_plus":
        return {"JAX": compile_jax(lambda x, y: (x[:, :, None] + y[None]).min(1))}
    if job == "cdist":
        tensors = [torch.as_tensor(operand, device="cuda") for operand in (x, y)]
        return {
            "JAX": compile_jax(lambda x, y: jax.numpy.sqrt(((x[:, None] - y[None]) ** 2).sum(2))),
            "PyTorch": lambda: torch.cdist(*tensors, compute_mode="donot_use_mm_for_euclid_dist"),
        }
    return {"CUDA C": prepare_cuda_call(job, x)}


def time_batch(call: Call, call_count: int) -> float:
    start = time.perf_counter()
    for _ in range(call_count):
        result = call()
    jax.block_until_ready(result)
    cupy.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / call_count


def measure_peer(call: Call) -> tuple[float, float]:
    """The sum of its result's magnitudes, and its seconds per call."""
    checksum = float(abs(cupy.from_dlpack(jax.block_until_ready(call())).astype(cupy.float64)).sum())
    call_count = math.ceil(BATCH_SECONDS / time_batch(call, 2))
    return checksum, statistics.median(time_batch(call, call_count) for _ in range(BATCH_COUNT))


def measure_warpmat(job: str, shape: tuple[int, int]) -> tuple[float, float]:
    """As `measure_peer`."""
    call_count = 20 if math.prod(shape) > 1 << 20 else 200
    output = probing.capture_output(probing.PROGRAM, "custom", job, *shape, BATCH_COUNT, call_count)
    checksum, *seconds = map(float, output.split())
    return checksum, statistics.median(seconds)


def measure_job(job: str, shape: tuple[int, int]) -> list[str]:
    checksum, seconds = measure_warpmat(job, shape)
    peer_seconds = {"built-in": measure_warpmat(f"{job}_built_in", shape)[1]} if job == "map" or job in AXES else {}
    for peer, call in prepare_peers(job, generate_input(shape, 7919), generate_input(shape, 104729)).items():
        peer_checksum, peer_seconds[peer] = measure_peer(call)
        if not math.isclose(checksum, peer_checksum, rel_tol=1e-3):
            raise ValueError(f"the checksum of {job} {shape} is {checksum}, but {peer}'s is {peer_checksum}")
    ratios = ", ".join(f"{peer} {peer_time / seconds:.2f}×" for peer, peer_time in peer_seconds.items())
    cells = [f"`{job}`", f"{shape[0]}×{shape[1]}", f"{seconds * 1e6:.1f}", ratios]
    print(*cells, flush=True)
    return cells


def main() -> None:
    rows = [measure_job(job, shape) for job, shapes in JOBS.items() for shape in shapes]
    table = probing.format_table(["Job", "Inputs", "warpmat, µs", "Ratios"], rows)
    gpu = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    Path("custom-speed.md").write_text(PAGE.format(gpu=gpu, batches=BATCH_COUNT, table=table), "utf-8")


if __name__ == "__main__":
    main()
