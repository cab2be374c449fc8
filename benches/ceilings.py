"""Times the book's kernel variants with `course`, measures the ceiling of each series, and writes times.txt.

Run this in the bundle directory, next to `course`. Commit the file to the repository's `course` directory.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.benchmark import Timer

import probing


def time_call(call: Callable[[], Any]) -> float:
    return float(Timer("call()", globals={"call": call}).blocked_autorange(min_run_time=0.1).median)


def time_copy(byte_count: int) -> float:
    source = torch.ones(byte_count // 4, device="cuda")
    target = torch.empty_like(source)
    return time_call(lambda: target.copy_(source))


def time_sgemm(size: int) -> float:
    """Uses the same value range as the kernel variants, since a GPU's clock rate depends on its power draw."""
    a, b = torch.randint(-9, 10, (2, size, size), device="cuda").float()
    return time_call(lambda: a @ b)


def time_ten_int8_gemms(size: int) -> float:
    """Ten int8 products. cuBLAS is fastest when both operands are K-major."""
    a, b = torch.randint(-128, 128, (2, size, size), dtype=torch.int8, device="cuda")
    return 10 * time_call(lambda: torch._int_mm(a, b.T))


def resolve_ceiling(line: str) -> str:
    match line.split():
        case [series, "ceiling", kind, size]:
            ceilings = {"copy": time_copy, "sgemm": time_sgemm, "ten_int8_gemms": time_ten_int8_gemms}
            return f"{series} ceiling {ceilings[kind](int(size)):.4e}"
    return line


def main() -> None:
    lines = probing.capture_output(Path(__file__).resolve().with_name("course"), "time", timeout=300).splitlines()
    Path("times.txt").write_text("\n".join([torch.cuda.get_device_name(), *map(resolve_ceiling, lines), ""]), "utf-8")


if __name__ == "__main__":
    main()
