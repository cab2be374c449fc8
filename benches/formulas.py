"""Each operation in NumPy's API, which CuPy, JAX and for the most part PyTorch share. `xp` is the array module."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch


def cast(xp: Any, a: Any, dtype: Any) -> Any:
    return a.to(dtype) if xp is torch else a.astype(dtype)


def _is_integer(xp: Any, a: Any) -> bool:
    return bool(a.dtype in (xp.uint8, xp.int32, xp.int64))


def _get_array_options(xp: Any, a: Any) -> dict[str, Any]:
    """The keyword arguments that create an array with the dtype and device of `a`."""
    return {"dtype": a.dtype} | ({"device": a.device} if xp is torch else {})


def _call_by_name(name: str, xp: Any, *operands: Any) -> Any:
    return getattr(xp, name)(*operands)


def _compare(name: str, xp: Any, a: Any, b: Any) -> Any:
    """warpmat returns `i32`, which PyTorch and CuPy write in the same kernel if they are given `out`."""
    if hasattr(a, "at"):
        return getattr(xp, name)(a, b).astype(xp.int32)
    out = xp.empty(a.shape, **_get_array_options(xp, a) | {"dtype": xp.int32})
    return getattr(xp, "eq" if (xp, name) == (torch, "equal") else name)(a, b, out=out)


def _vdot(xp: Any, a: Any, b: Any, axis: int | None = None) -> Any:
    if _is_integer(xp, a):
        return xp.sum(cast(xp, a, xp.int64) * b, axis=axis)
    return xp.vdot(a.ravel(), b.ravel()) if axis is None else xp.sum(a * b, axis=axis)


REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": lambda xp, a, **axis: xp.sum(a, **axis),
    "vdot": _vdot,
    "min": lambda xp, a, **axis: xp.amin(a, **axis),
    "max": lambda xp, a, **axis: xp.amax(a, **axis),
    "argmin": lambda xp, a, **axis: xp.argmin(a, **axis),
    "argmax": lambda xp, a, **axis: xp.argmax(a, **axis),
    "mean": lambda xp, a, **axis: xp.mean(a, **axis),
    "norm": lambda xp, a, **axis: xp.linalg.norm(a, **axis),
}

# The operations that return one scalar to the host.
SCALAR_OPERATIONS = (*REDUCTIONS, "distance", "get")

SAME_NAME_OPERATIONS = "add subtract multiply divide abs minimum maximum sqrt exp tanh round floor ceil matmul"
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")

FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: partial(_call_by_name, name) for name in SAME_NAME_OPERATIONS.split()},
    **{name: partial(_compare, name) for name in COMPARISONS},
    **REDUCTIONS,
    **{f"{name}_axis{axis}": partial(formula, axis=axis) for name, formula in REDUCTIONS.items() for axis in (0, 1)},
    "negate": lambda xp, a: -a,
    "scale": lambda xp, a: a * 3,
    "add_row": lambda xp, a, b: a + b,
    "add_col": lambda xp, a, b: a + b,
    "add_transposed": lambda xp, a, b: a + b.T,
    "compound": lambda xp, a, b: (a + b) * 2 - a * b,
    "ten_operations": lambda xp, a, b: xp.maximum(abs((a + b) * 2 - a * b), b) * a + (a - 3) * b,
    "clamp": lambda xp, a: xp.clip(a, 0, 3),
    "select": lambda xp, a, b: xp.where(a > 0, a, b),
    "cast": lambda xp, a: cast(xp, a, xp.float64 if a.dtype in (xp.int32, xp.float32) else xp.float32),
    "and": lambda xp, a, b: a & b,
    "or": lambda xp, a, b: a | b,
    "ln": lambda xp, a: xp.log(a),
    "fill": lambda xp, a: xp.full_like(a, 3),
    "identity": lambda xp, a: xp.eye(math.isqrt(math.prod(a.shape)), **_get_array_options(xp, a)),
    "clone": lambda xp, a: a.clone() if xp is torch else a.copy(),
    "get": lambda xp, a: a[a.shape[0] // 2, a.shape[1] // 2],
    "distance": lambda xp, a, b: xp.linalg.norm(a - b),
    "transpose": lambda xp, a: a.T,
    "flip_horizontal": lambda xp, a: xp.fliplr(a),
    "flip_vertical": lambda xp, a: xp.flipud(a),
    "rotate90": lambda xp, a: xp.rot90(a, 1),
    "rotate180": lambda xp, a: xp.rot90(a, 2),
    "rotate270": lambda xp, a: xp.rot90(a, 3),
    "hconcat": lambda xp, a, b: xp.hstack((a, b)),
    "vconcat": lambda xp, a, b: xp.vstack((a, b)),
    "concatenate": lambda xp, a, b: xp.hstack((b, a, b)),
    "matvec": lambda xp, a, b: a @ b,
    "matvec_transposed": lambda xp, a, b: a.T @ b,
}
