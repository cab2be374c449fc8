"""A benchmark job: an operation, with the element type and sizes of its inputs."""

from dataclasses import dataclass
from pathlib import Path

# The types in which the sweep covers every operation.
TYPES = ("i32", "f32", "f64")

# The operations of each family that the sweep covers.
FAMILIES = {
    "element-wise": """
        add subtract multiply divide negate scale add_row add_col add_transposed compound ten_operations abs minimum
        maximum clamp equal not_equal less less_equal greater greater_equal select cast and or sqrt exp ln tanh round
        floor ceil fill identity clone""",
    "reduction": " ".join(
        name + axis
        for name in ("sum", "vdot", "min", "max", "argmin", "argmax", "mean", "norm")
        for axis in ("", "_axis0", "_axis1")
    ),
    "geometry": "transpose flip_horizontal flip_vertical rotate90 rotate180 rotate270 hconcat vconcat concatenate",
    "product": "matvec matvec_transposed matmul",
    "filter": "correlate convolve separable",
    "transfer": """
        upload upload_into upload_pinned upload_bytes download download_into download_pinned download_bytes round_trip
        get""",
}
FAMILY_BY_OPERATION = {operation: family for family, operations in FAMILIES.items() for operation in operations.split()}

# The border suffixes of a filter's name. Without a suffix, the border is replicated.
BORDERS = ("", "_zero", "_wrap", "_reflect", "_mirror")


def get_element_bytes(element: str) -> int:
    return int(element.lstrip("bfiu")) // 8


@dataclass(frozen=True)
class Job:
    """`target_ratio` is the required speedup over `baseline_peer`, or over the fastest peer if that is empty."""

    operation: str
    element: str
    sizes: tuple[int, ...]
    target_ratio: float | None = None
    baseline_peer: str = ""

    def __str__(self) -> str:
        return f"{self.operation} {self.element} {'x'.join(map(str, self.sizes))}"

    @property
    def kind(self) -> str:
        """The base operation, without variant suffixes such as `_view`."""
        prefix = self.operation.partition("_")[0]
        return (
            prefix
            if prefix == "matmul" or FAMILY_BY_OPERATION.get(prefix) == "filter"
            else self.operation.removesuffix("_view")
        )

    @property
    def family(self) -> str:
        return FAMILY_BY_OPERATION.get(self.kind, "")

    @property
    def border(self) -> str:
        return self.operation.removesuffix("_view").removeprefix(self.kind)

    @property
    def is_integer(self) -> bool:
        return self.element[0] in "iu"

    @property
    def is_integer_division(self) -> bool:
        return self.kind == "divide" and self.is_integer

    @property
    def element_bytes(self) -> int:
        return get_element_bytes(self.element)

    @property
    def is_narrow_filter(self) -> bool:
        """Its target is relative to warpmat's own filter on `f32`, so it has no peers."""
        return self.family == "filter" and self.element_bytes < 4

    @property
    def operand_bytes(self) -> int:
        """The size of the first operand."""
        return self.sizes[0] * self.sizes[1] * self.element_bytes


def read_jobs() -> list[Job]:
    """Parses jobs.txt."""
    lines = Path(__file__).with_name("jobs.txt").read_text(encoding="utf-8").splitlines()
    return [
        Job(
            operation,
            element,
            tuple(map(int, sizes.split("x"))),
            None if target_ratio == "-" else float(target_ratio),
            *baseline_peer,
        )
        for operation, element, sizes, target_ratio, *baseline_peer in (
            line.split() for line in lines if line and line[0] != "#"
        )
    ]
