"""Each job in PyTorch, CuPy, JAX and cuBLAS, and its reference result.

Like warpmat, every peer allocates a new contiguous result, and copies a scalar result to the host.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

# Otherwise JAX preallocates most of the device memory, and never releases it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.3")

import cupy
import cupy.cublas
import jax
import torch

import filter_peers
import transfer_peers
from formulas import FORMULAS, SCALAR_OPERATIONS
from inputs import DTYPES, create_operands, get_filter_weights, get_operand_shapes
from job import Job

torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")

PeerCalls = Iterator[tuple[str, Callable[[], Any]]]


def _is_transfer(job: Job) -> bool:
    return job.family == "transfer" and job.kind not in FORMULAS


def compute_reference(job: Job, inputs: list[Any]) -> Any:
    """The reference result: in f64 for floats, and exact for integers."""
    if _is_transfer(job):
        return transfer_peers.compute_reference(job, *inputs)
    is_exact = job.is_integer and job.family != "filter" and not job.is_integer_division
    if not (is_exact or job.kind == "cast" or job.family == "geometry"):
        inputs = [matrix.astype(cupy.float64, copy=False) for matrix in inputs]
    if job.family == "filter":
        result = filter_peers.filter_in_cupy(job, inputs[0], get_filter_weights(job, inputs[1]))
        return result.round() if job.element == "u8" else result
    result = FORMULAS[job.kind](cupy, *inputs)
    return cupy.trunc(result) if job.is_integer_division else result


def get_peer_calls(job: Job, inputs: list[Any]) -> PeerCalls:
    """Yields each peer that supports the job, with a callable that runs it once."""
    if _is_transfer(job):
        yield from transfer_peers.get_peer_calls(job, *inputs)
        return
    if job.family == "filter":
        yield "CuPy", partial(filter_peers.filter_in_cupy, job, *inputs)
        yield from filter_peers.get_other_peer_calls(job, *inputs)
    else:
        calls = _get_array_library_calls(job, inputs)
        yield from ((name, call) for name, call in calls if (name, job.element) != ("CuPy", "bf16"))
    if program := _compile_jax_program(job):
        call = partial(program, *(jax.numpy.from_dlpack(matrix).astype(_get_jax_dtype(job)) for matrix in inputs))
        yield "JAX", (lambda: call().item()) if job.kind in SCALAR_OPERATIONS else call


def _get_array_library_calls(job: Job, inputs: list[Any]) -> PeerCalls:
    tensors = [torch.from_dlpack(matrix) for matrix in inputs]
    if job.element == "bf16":
        tensors = [tensor.to(torch.bfloat16) for tensor in tensors]
    run_torch, run_cupy = partial(FORMULAS[job.kind], torch, *tensors), partial(FORMULAS[job.kind], cupy, *inputs)
    if job.is_integer_division:
        yield "PyTorch", lambda: torch.div(*tensors, rounding_mode="trunc")
    elif job.kind in SCALAR_OPERATIONS:
        yield "PyTorch", lambda: run_torch().item()
        yield "CuPy", lambda: run_cupy().item()
    elif job.kind.startswith(("transpose", "flip", "rotate")):
        # These return views, and a single-row view counts as contiguous, so force a copy.
        yield (
            "PyTorch",
            lambda: (
                run_torch().clone(memory_format=torch.contiguous_format)
                if job.kind == "transpose"
                else run_torch().contiguous()
            ),
        )
        yield "CuPy", lambda: run_cupy().copy(order="C")
    else:
        if job.family != "product" or job.element != "i32":
            yield "cuBLAS (PyTorch)" if job.family == "product" else "PyTorch", lambda: run_torch().contiguous()
        yield "CuPy", lambda: cupy.ascontiguousarray(run_cupy())
    if job.kind == "transpose" and job.element in ("f32", "f64"):
        yield "cuBLAS geam", partial(_geam_transpose, *inputs)


def _get_jax_dtype(job: Job) -> Any:
    return jax.numpy.bfloat16 if job.element == "bf16" else DTYPES[job.element]


@cache
def _compile_jax_program(job: Job) -> Any:
    if job.kind == "matmul" or _is_transfer(job):  # JAX would call cuBLAS too, or be 10× slower than CuPy.
        return None
    if job.is_narrow_filter:
        return None
    if job.family == "filter":
        function = filter_peers.create_jax_filter(job)
    else:
        function = jax.lax.div if job.is_integer_division else partial(FORMULAS[job.kind], jax.numpy)
    arguments = (jax.ShapeDtypeStruct(shape, _get_jax_dtype(job)) for shape in get_operand_shapes(job))
    return function and jax.jit(function, keep_unused=True).lower(*arguments).compile()


def _compile_in_cupy(job: Job) -> None:
    small_job = replace(job, sizes=(67, 69, *(job.sizes[2:] if job.family == "filter" else [71] * len(job.sizes[2:]))))
    inputs = create_operands(small_job)
    compute_reference(small_job, inputs)
    if job.family == "filter":
        filter_peers.filter_in_cupy(small_job, *inputs)
    elif job.kind in FORMULAS:
        cupy.ascontiguousarray(FORMULAS[job.kind](cupy, *inputs))


def precompile_kernels(jobs: list[Job]) -> None:
    """JAX compiles for each shape, and CuPy for each type and filter. Precompiles both on all cores.

    CuPy compiles one kernel at a time per process, and caches them on disk. JAX autotunes on the GPU, so it runs
    second. A job that fails here fails again when it is measured, and is reported then.
    """
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        wait_for(processes.submit(_compile_in_cupy, job) for job in jobs)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        wait_for(threads.submit(_compile_jax_program, job) for job in jobs)


def release_memory() -> None:
    cupy.fft.config.get_plan_cache().clear()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def _geam_transpose(matrix: Any) -> Any:
    # cuBLAS is column-major, so it sees the transpose of each of these row-major matrices.
    out = cupy.empty(matrix.shape[::-1], matrix.dtype)
    cupy.cublas.geam("T", "T", 1.0, matrix.T, 0.0, matrix.T, out=out.T)
    return out


def synchronize(result: Any) -> None:
    """Blocks until the call that returned `result`, and all earlier calls, have completed."""
    if isinstance(result, jax.Array):
        result.block_until_ready()
    cupy.cuda.runtime.deviceSynchronize()


def get_versions() -> str:
    """The versions of the peer libraries and of the CUDA driver."""
    cuda = cupy.cuda.runtime.driverGetVersion()
    libraries = f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, JAX {jax.__version__}"
    return f"{libraries}, CUDA {cuda // 1000}.{cuda % 1000 // 10}"
