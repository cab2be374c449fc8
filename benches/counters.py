"""Compares the profiler's counters with Nsight Compute's, for the kernels of tests/kernels/src/patterns.rs.

Run this in the bundle directory, next to `probe`. It writes counter-logs/, and generates counters.md from those logs.
"""

import argparse
import csv
import re
from pathlib import Path

import probing

TOLERANCE = 0.05

# Nsight Compute's metric for each of our (address space, counter) pairs, without the suffix `ld.sum` or `st.sum`.
METRICS = {
    ("global", "requests"): "l1tex__t_requests_pipe_lsu_mem_global_op_",
    ("global", "sectors"): "l1tex__t_sectors_pipe_lsu_mem_global_op_",
    ("shared", "requests"): "smsp__inst_executed_op_shared_",
    ("shared", "wavefronts"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_",
    ("shared", "conflicts"): "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_",
}
ACCESS_LABELS = {"ld": "Load", "st": "Store"}

PAGE = """# The profiler beside Nsight Compute

Each kernel of [`patterns.rs`](../tests/kernels/src/patterns.rs) has one pattern of access. A cell gives the count of
[our profiler](profiler.md) and then Nsight Compute's, in bold if they differ by over {tolerance:.0%}.
`./run counters` wrote this page on {device}.

All counts agree for {agreeing} of {count} kernels. `merged` is meant to differ, since
[ptxas merges its loads](profiler.md#limits).

## Global memory

{global_table}

## Shared memory

{shared_table}

## Metrics

{metrics}
"""

# Keyed by (kernel, metric).
Counts = dict[tuple[str, str], int]


def collect_counters(log_directory: Path) -> None:
    """Runs one ncu process, which replays each kernel until it has collected every metric."""
    log_directory.mkdir(exist_ok=True)
    metrics = ",".join(f"{prefix}{access}.sum" for prefix in METRICS.values() for access in ACCESS_LABELS)
    options = ["--csv", "--print-units", "base", "--clock-control", "none", "--log-file", log_directory / "ncu.csv"]
    profiler_output = probing.capture_output(
        "ncu", *options, "--metrics", metrics, probing.PROGRAM, "patterns", timeout=90
    )
    (log_directory / "profiler.txt").write_text(profiler_output, "utf-8")


def parse_profiler_counts(text: str) -> Counts:
    """Parses the output of probe/patterns.rs."""
    return {
        (kernel, f"{METRICS[space, counter]}{access}.sum"): int(value)
        for kernel, space, access, values in re.findall(r"^counts (\w+) (\w+) (\w+) (.*)", text, re.MULTILINE)
        for counter, value in zip(["requests", "sectors", "wavefronts", "conflicts"], values.split(), strict=True)
        if (space, counter) in METRICS
    }


def parse_ncu_counts(text: str) -> Counts:
    """Parses ncu's log, which interleaves messages with CSV rows. Metrics that ncu could not read are omitted."""
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    values = {(row["Kernel Name"], row["Metric Name"]): row["Metric Value"].replace(",", "") for row in rows}
    return {key: round(float(value)) for key, value in values.items() if value[:1].isdigit()}


def write_page(log_directory: Path, page: Path) -> None:
    """Writes the page, and then fails if ncu's log lacks a counter."""
    profiler_output = (log_directory / "profiler.txt").read_text("utf-8")
    profiler_counts, ncu_counts = (
        parse_profiler_counts(profiler_output),
        parse_ncu_counts((log_directory / "ncu.csv").read_text("utf-8")),
    )
    kernels = list(dict.fromkeys(kernel for kernel, _ in profiler_counts))
    mismatches = {
        key
        for key in profiler_counts
        if key not in ncu_counts or abs(profiler_counts[key] - ncu_counts[key]) > TOLERANCE * ncu_counts[key]
    }

    def format_cell(key: tuple[str, str]) -> str:
        pair = f"{profiler_counts[key]} / {ncu_counts.get(key, 'missing')}"
        return f"**{pair}**" if key in mismatches else pair

    def format_space_table(space: str) -> str:
        columns = {
            f"{label} {counter}": f"{prefix}{access}.sum"
            for access, label in ACCESS_LABELS.items()
            for (metric_space, counter), prefix in METRICS.items()
            if metric_space == space
        }
        rows = {kernel: [(kernel, metric) for metric in columns.values()] for kernel in kernels}
        nonzero_rows = {
            kernel: keys
            for kernel, keys in rows.items()
            if any(profiler_counts[key] or ncu_counts.get(key) for key in keys)
        }
        return probing.format_table(
            ["Kernel", *columns], [[f"`{kernel}`", *map(format_cell, keys)] for kernel, keys in nonzero_rows.items()]
        )

    metrics = [[" ".join(counter), f"`{prefix}{{ld,st}}.sum`"] for counter, prefix in METRICS.items()]
    text = PAGE.format(
        tolerance=TOLERANCE,
        device=re.findall(r"^device (.*)", profiler_output, re.MULTILINE)[0],
        agreeing=len(set(kernels) - {kernel for kernel, _ in mismatches}),
        count=len(kernels),
        global_table=format_space_table("global"),
        shared_table=format_space_table("shared"),
        metrics=probing.format_table(["Count", "Metric"], metrics),
    )
    page.write_text(text, "utf-8")
    print(text)
    if profiler_counts.keys() - ncu_counts.keys():
        raise SystemExit(f"{page} is incomplete: see {log_directory / 'ncu.csv'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, default=Path("counter-logs"), help="the directory of raw logs")
    parser.add_argument("--page", type=Path, default=Path("counters.md"), help="the file to write")
    parser.add_argument("--saved", action="store_true", help="reuse the existing logs; needs no GPU")
    args = parser.parse_args()
    if not args.saved:
        collect_counters(args.logs)
    write_page(args.logs, args.page)
