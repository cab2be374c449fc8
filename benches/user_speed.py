"""Times the template's two kernels against the same kernels in CUDA C, and writes user-speed.md.

Run this in the bundle directory, next to `probe`.
"""

import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy

import probing

# Output shapes. Each call is long enough to hide Python's launch overhead for the next one.
SHAPES = [(4096, 4096), (8192, 8192), (8191, 8193)]
BATCH_COUNT, CALLS_PER_BATCH = 7, 100

# The kernels of template/src/kernels in idiomatic CUDA C: contiguous rows, `int` indices and a static tile.
SOURCE = """
extern "C" __global__ void axpy(float* y, float a, const float* x, int rows, int cols) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows && col < cols) y[row * cols + col] = a * x[row * cols + col] + y[row * cols + col];
}

extern "C" __global__ void transpose(float* out, const float* source, int rows, int cols) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, top = blockIdx.y * 32, left = blockIdx.x * 32;
    for (int step = 0; step < 4; step++) {
        int row = threadIdx.y + step * 8;
        tile[row][x] = left + row < cols && top + x < rows ? source[(left + row) * rows + top + x] : 0.0f;
    }
    __syncthreads();
    for (int step = 0; step < 4; step++) {
        int row = threadIdx.y + step * 8;
        if (top + row < rows && left + x < cols) out[(top + row) * cols + left + x] = tile[x][row];
    }
}
"""

PAGE = """# The speed of users' kernels

The two kernels of [the template](../template/src/kernels) in `f32`, launched with `Device::launch`, beside the same
kernels in CUDA C, compiled by NVRTC {nvrtc} and launched by CuPy. `./run user-speed` wrote this page on an {gpu}.

Every element of each result is checked first. A time is the median of {batches} batches of {calls} calls. On compute
capability 9.0 warpmat uses programmatic dependent launch, which saves a microsecond or two a call.

{table}
"""


def prepare_cuda_call(name: str, rows: int, cols: int) -> Callable[[], Any]:
    """Validates the CUDA C kernel on the inputs of probe/speed.rs, and returns a callable that launches it."""
    kernel = cupy.RawKernel(SOURCE, name)
    source = (cupy.arange(rows * cols) % 65521).astype(cupy.float32)
    out = cupy.ones((rows, cols), cupy.float32)
    operands: tuple[Any, ...]
    if name == "axpy":
        tile, block, operands = 16, (16, 16), (out, cupy.float32(2), source)
        expected = 2 * source.reshape(rows, cols) + 1
    else:
        tile, block, operands = 32, (32, 8), (out, source)
        expected = source.reshape(cols, rows).T
    grid, args = (math.ceil(cols / tile), math.ceil(rows / tile)), (*operands, cupy.int32(rows), cupy.int32(cols))
    kernel(grid, block, args)
    if not cupy.array_equal(out, expected):
        raise ValueError(f"the result of {name} in CUDA C is wrong")
    return lambda: kernel(grid, block, args)


def time_batch(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    for _ in range(CALLS_PER_BATCH):
        call()
    cupy.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / CALLS_PER_BATCH


def measure_kernel(name: str, rows: int, cols: int) -> list[str]:
    rust_seconds = statistics.median(
        map(
            float,
            probing.capture_output(probing.PROGRAM, "speed", name, rows, cols, BATCH_COUNT, CALLS_PER_BATCH).split(),
        )
    )
    call = prepare_cuda_call(name, rows, cols)
    cuda_seconds = statistics.median(time_batch(call) for _ in range(BATCH_COUNT))
    cells = [
        f"`{name}`",
        f"{rows}×{cols}",
        f"{rust_seconds * 1e6:.1f}",
        f"{cuda_seconds * 1e6:.1f}",
        f"{rust_seconds / cuda_seconds - 1:+.1%}",
    ]
    print(*cells, flush=True)
    return cells


def main() -> None:
    metadata = {
        "gpu": cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "nvrtc": ".".join(map(str, cupy.cuda.nvrtc.getVersion())),
    }
    rows = [measure_kernel(name, *shape) for name in ["axpy", "transpose"] for shape in SHAPES]
    table = probing.format_table(["Kernel", "Output", "Rust, µs", "CUDA C, µs", "Rust's extra time"], rows)
    Path("user-speed.md").write_text(
        PAGE.format(batches=BATCH_COUNT, calls=CALLS_PER_BATCH, table=table, **metadata), "utf-8"
    )


if __name__ == "__main__":
    main()
