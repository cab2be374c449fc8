"""Generates the same matrices as src/inputs.rs."""

from typing import Any

import cupy

from job import Job

# CuPy holds `bf16` values in `float32`, and is no peer for that type.
DTYPES = {
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "float32",
    "f32": "float32",
    "f64": "float64",
}
PERIOD = 1_048_573

# The operations whose second operand has the shape of the first.
BINARY_OPERATIONS = """
    add subtract multiply divide compound ten_operations minimum maximum equal not_equal less less_equal greater
    greater_equal select and or distance vdot vdot_axis0 vdot_axis1 hconcat vconcat"""


def get_operand_shapes(job: Job) -> list[tuple[int, ...]]:
    rows, cols, *rest = job.sizes
    second_shapes: dict[str, tuple[int, ...]] = dict.fromkeys(BINARY_OPERATIONS.split(), (rows, cols))
    second_shapes |= dict.fromkeys(("matvec_transposed", "add_col", "concatenate"), (rows, 1))
    second_shapes |= dict.fromkeys(("correlate", "convolve", "separable"), tuple(rest))
    second_shapes |= {
        "matvec": (cols, 1),
        "matmul": (cols, *rest),
        "add_row": (1, cols),
        "add_transposed": (cols, rows),
    }
    return [(rows, cols), *([second_shapes[job.kind]] if job.kind in second_shapes else [])]


def create_operands(job: Job) -> list[Any]:
    return [
        _repeat_to_shape(_hash_to_elements(job, _hash_one_period(shape, seed)), shape)
        for seed, shape in enumerate(get_operand_shapes(job), 1)
    ]


def _hash_to_elements(job: Job, hashes: Any) -> Any:
    if job.operation == "upload_bytes":
        return (hashes >> 24).astype(cupy.uint8)
    if job.is_integer:
        # Peers filter integers in floating point, and warpmat rejects an axis sum that overflows `i32`.
        is_small = job.family == "filter" or job.operation.startswith(("sum_axis", "vdot"))
        shift = 28 if is_small else 24 if job.operation.endswith("_bytes") else 0
        return (hashes.view(cupy.int32) >> shift | 1).astype(DTYPES[job.element])
    values = hash_to_uniform(hashes) * {"matmul_tiny": 2.0**-60, "download_bytes": 300.0}.get(job.operation, 1.0)
    values = abs(values) if job.operation in ("sqrt", "ln") else values
    if job.element == "f64":
        return values
    values = values.astype(cupy.float32)
    return _round_to_bf16(values) if job.element == "bf16" else values.astype(DTYPES[job.element])


def _round_to_bf16(values: Any) -> Any:
    bits = values.view(cupy.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(cupy.float32)


def get_filter_weights(job: Job, taps: Any) -> Any:
    return taps / (255 * taps.size) if job.element == "u8" else taps


def generate_hashes(shape: tuple[int, ...], seed: int) -> Any:
    return _repeat_to_shape(_hash_one_period(shape, seed), shape)


def _hash_one_period(shape: tuple[int, ...], seed: int) -> Any:
    state = cupy.arange(min(shape[0] * shape[1], PERIOD), dtype=cupy.uint32) + cupy.uint32(seed * 0x9E3779B9 % 2**32)
    for _ in range(3):
        state = (state ^ state >> 15) * cupy.uint32(0x2C1B3C6D)
    return state


def _repeat_to_shape(period: Any, shape: tuple[int, ...]) -> Any:
    length = shape[0] * shape[1]
    return cupy.tile(period, -(-length // PERIOD))[:length].reshape(shape)


def hash_to_uniform(hashes: Any) -> Any:
    return (hashes.view(cupy.int32) + 0.5) / 2**31
