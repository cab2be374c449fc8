"""Plots the sweep as a scatter chart, with one point per case."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

import sweep
from job import FAMILIES
from results import Measurement


def draw_chart(measurements: list[Measurement], path: Path) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for family, marker in zip(FAMILIES, "os^Dv*", strict=True):
        family_measurements = [row for row in measurements if row.job.family == family]
        times, ratios = (
            [row.warpmat_seconds * 1e6 for row in family_measurements],
            [row.compute_ratio() for row in family_measurements],
        )
        axes.scatter(times, ratios, s=14, marker=marker, linewidths=0, alpha=0.7, label=family)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.axhline(sweep.TARGET_RATIO, color="black", linewidth=0.8, linestyle=":", label=f"aim: {sweep.TARGET_RATIO:g}")
    axes.set(xscale="log", yscale="log", xlabel="warpmat's time, µs", ylabel="best peer's time / warpmat's")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
    axes.legend(loc="upper right")
    # Keep text as text rather than paths, and make the output deterministic.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "warpmat"}):
        figure.savefig(path, metadata={"Date": None})
