"""Formats a benchmark run as a Markdown page."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import chart
import sweep
from job import FAMILIES, Job
from results import Measurement, Results, ScalingResult

# Time limits in seconds: for the first add with a cold and a warm JIT cache, and for any call on the emulator.
FIRST_ADD_LIMITS = (0.5, 0.05)
EMULATOR_LIMIT = 2.0

COLUMNS = "Job | Type | Size | warpmat, µs> | Best peer | µs> | Ratio> | Aim> | Other peers, µs"


def format_table(columns: str, rows: Iterable[Iterable[object]]) -> str:
    """A column whose heading ends in `>` is aligned to the right."""
    headings = columns.split(" | ")
    separators = "|".join("--:" if heading.endswith(">") else "---" for heading in headings)
    return "\n".join(
        [
            _format_table_row(heading.removesuffix(">") for heading in headings),
            f"|{separators}|",
            *map(_format_table_row, rows),
        ]
    )


def _format_table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _format_microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-3 else 0}f}"


def _bold_if(condition: bool, text: str) -> str:
    return f"**{text}**" if condition else text


def _format_job(job: Job) -> list[str]:
    parts = [job.sizes[:2], job.sizes[2:]] if len(job.sizes) == 4 else [job.sizes]
    return [job.operation, job.element, ", ".join("×".join(map(str, part)) for part in parts)]


def _format_cells(row: Measurement) -> list[str]:
    job, peers_by_time = row.job, sorted(row.peer_seconds.items(), key=lambda peer: peer[1])
    target = "" if job.target_ratio is None else "exempt" if row.is_exempt else f"{job.target_ratio:g}"
    target += f"× {job.baseline_peer}: {row.compute_ratio(job.baseline_peer):.3f}" if job.baseline_peer else ""
    others = [f"{name} {_format_microseconds(seconds)}" for name, seconds in peers_by_time[1:]]
    others += [f"{name} left out" for name in row.excluded_peers]
    best_peer = (
        [row.best_peer, _format_microseconds(row.peer_seconds[row.best_peer]), f"{row.compute_ratio():.2f}"]
        if peers_by_time
        else [""] * 3
    )
    return [
        *_format_job(job),
        _format_microseconds(row.warpmat_seconds),
        *best_peer,
        _bold_if(row.misses_target, target),
        ", ".join(others),
    ]


def format_measurement(row: Measurement) -> str:
    return _format_table_row(_format_cells(row))


def _format_mean_ratio(measurements: list[Measurement], library: str) -> str:
    """The geometric mean, in which each operation has the same weight."""
    ratios = defaultdict(list)
    for row in measurements:
        if ratio := row.compute_ratio(library):
            ratios[row.job.kind].append(ratio)
    return f"{statistics.geometric_mean(map(statistics.geometric_mean, ratios.values())):.2f}" if ratios else ""


def _format_summary(measurements: list[Measurement]) -> str:
    groups = {family: [row for row in measurements if row.job.family == family] for family in FAMILIES} | {
        "**all**": measurements
    }

    def format_group(name: str, group: list[Measurement]) -> list[object]:
        lowest = min((row.compute_ratio() or 0 for row in group if not row.is_exempt), default=0)
        means = (_format_mean_ratio(group, library) for library in ("", "PyTorch", "CuPy"))
        return [name, len(group), sum(row.misses_target for row in group), f"{lowest:.2f}", *means]

    columns = f"Family | Cases> | Under {sweep.TARGET_RATIO:g}> | Lowest> | Mean, best peer> | PyTorch> | CuPy>"
    return format_table(columns, (format_group(name, group) for name, group in groups.items() if group))


def _format_first_call(job: Job, *times: float) -> list[str]:
    limits = FIRST_ADD_LIMITS if job.operation == "add" else (float("inf"),) * 2
    cells = (_bold_if(seconds > limit, f"{seconds * 1e3:,.1f}") for seconds, limit in zip(times, limits, strict=True))
    return [*_format_job(job), *cells]


def _format_scaling(scaling: ScalingResult) -> list[str]:
    def estimate_work(job: Job) -> int:
        return job.operand_bytes * (job.sizes[2] if job.kind == "matmul" else 1)

    (base_job, scaled_job), (seconds, scaled_seconds), (peak_bytes, scaled_peak_bytes) = (
        scaling.jobs,
        scaling.seconds,
        scaling.peak_bytes,
    )
    factors = (
        estimate_work(scaled_job) / estimate_work(base_job),
        scaled_seconds / seconds,
        scaled_peak_bytes / peak_bytes if peak_bytes else None,
    )
    return [
        *_format_job(scaled_job),
        *("" if factor is None else f"{factor:.1f}" for factor in factors),
        f"{scaled_peak_bytes / 1e6:,.2f}",
    ]


def write_report(results: Results, page: Path) -> None:
    worst_first = sorted(results.sweep_measurements, key=lambda row: row.compute_ratio() or 0)
    slowest_first = sorted(results.emulator_times, key=lambda job_time: -job_time[1])
    chart_path = page.with_suffix(".svg")
    chart.draw_chart(results.sweep_measurements, chart_path)
    text = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    text = text.format(
        **results.metadata,
        chart=chart_path.name,
        fixed_table=format_table(COLUMNS, map(_format_cells, results.fixed_measurements)),
        summary=_format_summary(results.sweep_measurements),
        worst=format_table(COLUMNS, map(_format_cells, worst_first[:20])),
        rest=format_table(COLUMNS, map(_format_cells, worst_first[20:])),
        first_calls=format_table(
            "Job | Type | Size | Cold, ms> | Warm, ms>", (_format_first_call(*call) for call in results.first_calls)
        ),
        scaling=format_table(
            "Job | Type | Size | Work, ×> | Time, ×> | Memory, ×> | Memory, MB>", map(_format_scaling, results.scaling)
        ),
        emulated_count=len(slowest_first),
        emulated_over=sum(seconds > EMULATOR_LIMIT for _, seconds in slowest_first),
        emulator_limit=f"{EMULATOR_LIMIT:g}",
        emulated=format_table(
            "Job | Type | Size | ms>",
            ([*_format_job(job), f"{seconds * 1e3:,.0f}"] for job, seconds in slowest_first[:8]),
        ),
    )
    page.write_text(text, encoding="utf-8")
