"""The examples in CuPy and PyTorch, with the same algorithms as warpmat's, and the reference result of each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import cupyx.scipy.ndimage
import numpy
import torch

from inputs import generate_hashes, hash_to_uniform
from job import Job

# The reference result, and each peer's call.
PreparedExample = tuple[Any, dict[str, Callable[[], Any]]]

GAUSSIAN = (1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0)
SOBEL = ((-1.0, 0.0, 1.0), (-2.0, 0.0, 2.0), (-1.0, 0.0, 1.0))
MIN_GRADIENT = 256.0**2
F32_MIN_POSITIVE = 2.0**-126


def upload(xp: Any, array: Any) -> Any:
    return torch.from_numpy(array).cuda() if xp is torch else cupy.asarray(array)


def download(array: Any) -> Any:
    return array.cpu().numpy() if isinstance(array, torch.Tensor) else array.get()


def prepare_edges(job: Job) -> PreparedExample:
    image = (generate_hashes(job.sizes, 1) >> 24).astype(cupy.uint8).get()

    def run_cupy(dtype: Any) -> Any:
        gaussian, sobel = cupy.asarray(GAUSSIAN, dtype), cupy.asarray(SOBEL, dtype)
        blurred = cupy.asarray(image).astype(dtype)
        for axis in (0, 1):
            blurred = cupyx.scipy.ndimage.correlate1d(blurred, gaussian, axis, mode="mirror")
        magnitude = cupy.hypot(
            *(cupyx.scipy.ndimage.correlate(blurred, taps, mode="mirror") for taps in (sobel, sobel.T))
        )
        return cupy.rint(magnitude * (255 / cupy.maximum(magnitude.max(), MIN_GRADIENT))).astype(cupy.uint8).get()

    def run_torch() -> Any:
        functional = torch.nn.functional
        gaussian, sobel = torch.tensor(GAUSSIAN).cuda(), torch.tensor(SOBEL).cuda()
        padded = functional.pad(upload(torch, image).float()[None, None], (4,) * 4, mode="reflect")
        blurred = functional.conv2d(functional.conv2d(padded, gaussian.view(1, 1, 9, 1)), gaussian.view(1, 1, 1, 9))
        sobel_filters = torch.stack((sobel, sobel.T))[:, None]
        magnitude = torch.hypot(*functional.conv2d(functional.pad(blurred, (1,) * 4, mode="reflect"), sobel_filters)[0])
        return download((magnitude * (255 / magnitude.max().clamp(min=MIN_GRADIENT))).round().byte())

    return cupy.asarray(run_cupy(cupy.float64)), {"CuPy": partial(run_cupy, cupy.float32), "PyTorch": run_torch}


def solve_conjugate_gradients(xp: Any, x: Any, y: Any) -> Any:
    penalty, r = len(x) / 100, x.T @ y
    w, p, rr = xp.zeros_like(r), r + 0, r @ r
    initial_rr = float(rr)
    for step in range(1, 1001):
        q = x.T @ (x @ p)
        q += penalty * p
        alpha = rr / (p @ q).clip(F32_MIN_POSITIVE)
        w += alpha * p
        r -= alpha * q
        rr, previous_rr = r @ r, rr
        p = r + rr / previous_rr.clip(F32_MIN_POSITIVE) * p
        if step % 10 == 0 and (float(rr) / initial_rr) ** 0.5 <= 1e-6:
            break
    return download(w)


def prepare_ridge(job: Job) -> PreparedExample:
    rows, cols = job.sizes
    x, y = (
        hash_to_uniform(generate_hashes(job.sizes, 1)).astype(cupy.float32),
        hash_to_uniform(generate_hashes((rows, 1), 2)).astype(cupy.float32).ravel(),
    )
    x_f64, host = x.astype(cupy.float64), (x.get(), y.get())
    reference = cupy.linalg.solve(x_f64.T @ x_f64 + rows / 100 * cupy.eye(cols), x_f64.T @ y)

    def create_call(xp: Any) -> Callable[[], Any]:
        if job.operation == "ridge_resident":
            return partial(solve_conjugate_gradients, xp, *(upload(xp, array) for array in host))
        return lambda: solve_conjugate_gradients(xp, *(upload(xp, array) for array in host))

    return reference, {"CuPy": create_call(cupy), "PyTorch": create_call(torch)}


def prepare_life(job: Job) -> PreparedExample:
    """The peers store each cell in one byte, a quarter of warpmat's `i32`."""
    initial_cells = (generate_hashes(job.sizes[:2], 1) >> 31).astype(cupy.uint8).get()

    def run_with_filter() -> Any:
        cells, weights = cupy.asarray(initial_cells), cupy.asarray([[2, 2, 2], [2, 1, 2], [2, 2, 2]], cupy.uint8)
        for _ in range(job.sizes[2]):
            # For scores below 5, the unsigned subtraction wraps.
            cells = (cupyx.scipy.ndimage.correlate(cells, weights, mode="wrap") - 5 < 3).view(cupy.uint8)
        return cells.get()

    def run_with_roll(xp: Any) -> Any:
        cells = upload(xp, initial_cells)
        for _ in range(job.sizes[2]):
            column = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
            neighbours = column + xp.roll(column, 1, 1) + xp.roll(column, -1, 1) - cells
            cells = ((neighbours | cells) == 3).view(xp.uint8)
        return download(cells)

    return cupy.asarray(run_with_roll(cupy)), {"CuPy": run_with_filter, "PyTorch": partial(run_with_roll, torch)}


def prepare_walks(job: Job) -> PreparedExample:
    """PyTorch has no integer matmul, and CuPy's is slow, so both use f64, which is exact here."""
    host_adjacency = ((generate_hashes(job.sizes[:2], 1) >> 8) % job.sizes[1] < 8).astype(cupy.uint8).get()

    def count_walks(xp: Any, dtype: Any) -> Any:
        adjacency = xp.asarray(upload(xp, host_adjacency), dtype=dtype)
        degree, counts, length = int(adjacency.sum(0).max()), adjacency, 1
        while length < job.sizes[2] and int(counts.max()) * degree <= numpy.iinfo(numpy.int32).max:
            counts, length = counts @ adjacency, length + 1
        return download(xp.asarray(counts, dtype=xp.int32))

    calls: dict[str, Callable[[], Any]] = {
        "CuPy": partial(count_walks, cupy, cupy.float64),
        "PyTorch": partial(count_walks, torch, torch.float64),
    }
    return cupy.asarray(count_walks(cupy, cupy.int64)), calls


EXAMPLES = {
    "edges": prepare_edges,
    "ridge": prepare_ridge,
    "ridge_resident": prepare_ridge,
    "life": prepare_life,
    "walks": prepare_walks,
}
