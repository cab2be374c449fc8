"""Helpers for the scripts that run `probe` (probe/main.rs), which the bundle places next to this file."""

import subprocess
from pathlib import Path

PROGRAM = str(Path(__file__).resolve().with_name("probe"))


def capture_output(*command: object, timeout: float = 30) -> str:
    """Returns the command's stdout. Raises if it fails or exceeds `timeout` seconds."""
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, timeout=timeout
    ).stdout


def format_table(header: list[str], rows: list[list[str]]) -> str:
    """Formats a Markdown table."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
