"""The filters in CuPy, JAX, cuDNN and NPP."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import cupy
import cupyx.scipy.ndimage
import cupyx.scipy.signal
import jax
import torch

from job import Job

# The padding: (top, bottom) rows and (left, right) columns.
Padding = tuple[tuple[int, int], ...]

# Each border mode's name in SciPy, in NumPy's `pad` and in PyTorch's.
BORDER_MODES = {
    "": ("nearest", "edge", "replicate"),
    "_zero": ("constant", "constant", "constant"),
    "_wrap": ("wrap", "wrap", "circular"),
    "_reflect": ("reflect", "symmetric", None),
    "_mirror": ("mirror", "reflect", "reflect"),
}

# Above this tap count, JAX compiles too slowly, cuDNN runs too slowly, and FFT convolution becomes competitive.
MAX_DIRECT_TAPS = 49


def _get_passes(job: Job, taps: Any) -> list[Any]:
    """The filters that the job correlates with, in order."""
    return {"correlate": [taps], "convolve": [taps[::-1, ::-1]], "separable": [taps[:, :1], taps[:1, :]]}[job.kind]


def _get_padding(job: Job, taps: Any) -> Padding:
    return tuple((size // 2, (size - 1) // 2)[:: -1 if job.kind == "convolve" else 1] for size in taps.shape)


def _count_taps(job: Job) -> int:
    height, width = job.sizes[2:]
    return max(height, width) if job.kind == "separable" else height * width


def filter_in_cupy(job: Job, image: Any, taps: Any) -> Any:
    function = cupyx.scipy.ndimage.convolve if job.kind == "convolve" else cupyx.scipy.ndimage.correlate
    for weights in _get_passes(job, taps) if job.kind == "separable" else [taps]:
        image = function(image, weights, mode=BORDER_MODES[job.border][0])
    return image


def create_jax_filter(job: Job) -> Callable[..., Any] | None:
    def sum_shifted_images(image: Any, taps: Any) -> Any:
        rows, cols = image.shape
        for weights in _get_passes(job, taps):
            padded = jax.numpy.pad(image, _get_padding(job, weights), mode=BORDER_MODES[job.border][1])
            offsets = ((i, j) for i in range(weights.shape[0]) for j in range(weights.shape[1]))
            image = sum(weights[i, j] * padded[i : i + rows, j : j + cols] for i, j in offsets)
        return image

    return sum_shifted_images if _count_taps(job) <= MAX_DIRECT_TAPS else None


def get_other_peer_calls(job: Job, image: Any, taps: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    """All peers except CuPy's direct method and JAX. Each gets its filters already flipped."""
    if job.is_integer:
        return
    passes = [(cupy.ascontiguousarray(weights), _get_padding(job, weights)) for weights in _get_passes(job, taps)]
    tensors = [torch.from_dlpack(matrix)[None, None] for matrix in (image, *(weights for weights, _ in passes))]
    _, numpy_mode, torch_mode = BORDER_MODES[job.border]

    def run_cudnn() -> Any:
        result = tensors[0]
        for weights, (_, (vertical, horizontal)) in zip(tensors[1:], passes, strict=True):
            result = torch.nn.functional.conv2d(
                torch.nn.functional.pad(result, (*horizontal, *vertical), torch_mode), weights
            )
        return result

    def run_fft() -> Any:
        result = image
        for weights, padding in passes:
            result = cupyx.scipy.signal.fftconvolve(cupy.pad(result, padding, numpy_mode), weights[::-1, ::-1], "valid")
        return cupy.ascontiguousarray(result)

    # PyTorch requires the padding to be smaller than the image dimension.
    if (
        _count_taps(job) <= MAX_DIRECT_TAPS
        and torch_mode
        and all(job.sizes[2 + axis] // 2 < job.sizes[axis] for axis in (0, 1))
    ):
        yield "cuDNN (PyTorch)", run_cudnn
    if _count_taps(job) > MAX_DIRECT_TAPS:
        yield "CuPy FFT", run_fft
    if (job.element, job.border, len(passes)) == ("f32", "", 1):
        yield "NPP", _create_npp_call(image, *passes[0])


class _IntPair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _StreamContext(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


def _create_npp_call(image: Any, taps: Any, padding: Padding) -> Callable[[], Any]:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    function = ctypes.CDLL(load_nvidia_dynamic_lib("nppif").abs_path).nppiFilterBorder_32f_C1R_Ctx
    properties = cupy.cuda.runtime.getDeviceProperties(0)
    limits = ("multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock", "sharedMemPerBlock")
    context = _StreamContext(
        None, 0, *(properties[name] for name in limits), properties["major"], properties["minor"], 0, 0
    )
    flipped = cupy.ascontiguousarray(taps[::-1, ::-1])  # NPP convolves.
    size, pitch, replicate = _IntPair(*image.shape[::-1]), image.strides[0], 2
    window, anchor = _IntPair(*taps.shape[::-1]), _IntPair(padding[1][1], padding[0][1])

    def call() -> Any:
        out = cupy.empty_like(image)
        source, target, weights = (ctypes.c_void_p(array.data.ptr) for array in (image, out, flipped))
        status = function(
            source, pitch, size, _IntPair(0, 0), target, pitch, size, weights, window, anchor, replicate, context
        )
        if status != 0:
            raise RuntimeError(f"NPP status {status}")
        return out

    return call
