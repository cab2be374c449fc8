"""Runs the kernels with seeded bugs under our checker and compute-sanitizer's tools, and logs the output of each.

Run this in the bundle directory, next to `probe`. It writes checker-logs/, and generates checker.md from those logs.
"""

import argparse
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import probing
import sanitizer_page
from sanitizer_page import LOG_DIRECTORY, TOOLS, parse_outcomes

# A process takes seconds to start under a tool, so each runs many kernels. This is the number of shards per tool.
SHARD_COUNT = 4

# Each running sanitizer takes a connection, of which there are ten by default.
OPTIONS = {"--print-limit": "0", "--report-api-errors": "no", "--show-backtrace": "device", "--max-connections": "64"}
# Checks that are off by default.
TOOL_OPTIONS = {
    "initcheck": {"--initcheck-address-space": "all"},
    "racecheck": {"--racecheck-deadlock-timeout": "3000"},
}


def run_and_log(command: list[str], name: str, deadline: float) -> str:
    """Runs `command`, killing it at `deadline`. Logs and returns its output."""
    log = LOG_DIRECTORY / f"{name}.out"
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT, start_new_session=True)
    try:
        process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
    return sanitizer_page.read_log(log)


def run_shard(tool: str, options: list[str], shard: int, entries: list[str], deadline: float) -> None:
    """A kernel that crashes or hangs terminates its process, and a new process runs the remaining entries."""
    while entries and time.monotonic() < deadline:
        name = f"{tool}-{shard}-{len(entries):02}"
        # A separate log file keeps the tool's reports from interleaving with the program's output.
        sanitizer = ["compute-sanitizer", "--tool", tool, "--log-file", str(LOG_DIRECTORY / f"{name}.log"), *options]
        outcomes = parse_outcomes(
            run_and_log([*sanitizer, probing.PROGRAM, "seeded-bugs", "gpu", *entries], name, deadline)
        )
        # If there is no outcome, the first entry terminated the process.
        entries = entries[max(len(outcomes), 1) :]


def get_supported_options(tool: str, usage: str) -> list[str]:
    """The options for `tool` that this version of compute-sanitizer lists in `usage`."""
    options = OPTIONS | TOOL_OPTIONS.get(tool, {})
    return [word for name, value in options.items() if name in usage for word in [name, value]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=36, help="timeout; remaining kernels are marked `not run`")
    deadline = time.monotonic() + parser.parse_args().seconds

    shutil.rmtree(LOG_DIRECTORY, ignore_errors=True)
    LOG_DIRECTORY.mkdir()
    run_and_log(["compute-sanitizer", "--version"], "version", deadline)
    entries = probing.capture_output(probing.PROGRAM, "seeded-bugs", "list").split()
    (LOG_DIRECTORY / "entries.txt").write_text("\n".join(entries))
    usage = probing.capture_output("compute-sanitizer", "--help")
    options = {tool: get_supported_options(tool, usage) for tool in TOOLS}
    (LOG_DIRECTORY / "options.txt").write_text("\n".join(f"--tool {tool} {' '.join(options[tool])}" for tool in TOOLS))
    with ThreadPoolExecutor(len(TOOLS) * SHARD_COUNT) as pool:
        futures = [
            pool.submit(run_shard, tool, options[tool], shard, entries[shard::SHARD_COUNT], deadline)
            for tool in TOOLS
            for shard in range(SHARD_COUNT)
        ]
        run_and_log([probing.PROGRAM, "seeded-bugs", "check"], "checker", deadline)
        for future in futures:
            future.result()
    sanitizer_page.write_page(LOG_DIRECTORY, Path("checker.md"))


if __name__ == "__main__":
    main()
