"""Copies between the host and the GPU, in PyTorch and CuPy."""

from collections.abc import Callable, Iterator
from typing import Any

import cupy
import cupyx
import numpy
import torch

from inputs import DTYPES
from job import Job


def _to_bytes(matrix: Any) -> Any:
    return (matrix if matrix.dtype == cupy.int32 else cupy.rint(matrix)).clip(0, 255).astype(cupy.uint8)


def compute_reference(job: Job, matrix: Any) -> Any:
    if job.kind == "download_bytes":
        # warpmat rounds ties away from zero.
        return cupy.floor(matrix.astype(cupy.float64) + 0.5).clip(0, 255)
    return matrix * 3 if job.kind == "round_trip" else matrix


def get_peer_calls(job: Job, matrix: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    host = (cupyx.empty_pinned if job.kind.endswith("_pinned") else numpy.empty)(matrix.shape, matrix.dtype)
    matrix.get(out=host)
    tensor, host_tensor, dtype = torch.from_dlpack(matrix), torch.from_numpy(host), DTYPES[job.element]
    torch_dtype = getattr(torch, numpy.dtype(dtype).name)

    def upload_into_cupy() -> Any:
        # A copy from pinned memory is asynchronous, whereas warpmat has finished reading its source when it returns.
        matrix.set(host)
        cupy.cuda.Stream.null.synchronize()
        return matrix

    calls: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "upload": (host_tensor.cuda, lambda: cupy.asarray(host)),
        "upload_bytes": (lambda: host_tensor.cuda().to(torch_dtype), lambda: cupy.asarray(host).astype(dtype)),
        "upload_into": (lambda: tensor.copy_(host_tensor), upload_into_cupy),
        "download": (tensor.cpu, matrix.get),
        "download_bytes": (lambda: tensor.round().clip(0, 255).byte().cpu(), lambda: _to_bytes(matrix).get()),
        "download_into": (lambda: host_tensor.copy_(tensor), lambda: matrix.get(out=host)),
        "round_trip": (lambda: (host_tensor.cuda() * 3).cpu(), lambda: (cupy.asarray(host) * 3).get()),
    }
    yield from zip(("PyTorch", "CuPy"), calls[job.kind.replace("_pinned", "_into")], strict=True)
