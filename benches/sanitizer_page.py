"""Writes the page of which tool detects which seeded bug, from the logs of sanitizers.py. It needs no GPU."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import probing

LOG_DIRECTORY = Path("checker-logs")
TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]

PAGE = """# Who catches what

Each kernel of [`seeded_bugs`](../tests/kernels/src/seeded_bugs) has a bug, and a fixed version.
This page sets [our checker](emulator.md#the-checker) beside NVIDIA's compute-sanitizer {version}.
`./run sanitizers` wrote it on {device}.

Of {count} bugs, the checker reports {checker_count}, and at least one of the four tools reports {sanitizer_count}.

{table}

| Cell | Meaning |
|---|---|
| error, warning | The tool printed a report that names the kernel. It names no line, since the PTX records none. |
| – | The kernel ended, and there was no report. |
| crashed | The driver reported a fault, which ends the context. |
| hung | The kernel had not ended after some seconds. |
| tool failed | The tool reported an internal error. |
| not run | The process failed, or ran out of time, before the kernel had an outcome. |

The tools see what the compiler made of a kernel, in one run. Each kernel's memory comes straight from `cuMemAlloc`,
since a pool can hide an overrun or an unwritten read. Their options were:

```text
{options}
```

## The fixed versions

{fixed_versions}
"""


def read_log(file: Path) -> str:
    return file.read_text("utf-8", errors="replace")


def parse_outcomes(text: str) -> dict[str, str]:
    """The outcome that probe/seeded_bugs.rs printed for each entry."""
    return dict(re.findall(r"^outcome (\w+) (\w+)", text, re.MULTILINE))


@dataclass
class ToolLog:
    """The parsed output of one tool's processes."""

    outcomes: dict[str, str]
    reports: list[str]

    @staticmethod
    def load(log_directory: Path, name: str) -> "ToolLog":
        def read_logs(extension: str) -> str:
            return "\n".join(map(read_log, sorted(log_directory.glob(f"{name}-*.{extension}"))))

        # Each line starts with equals signs, and all but the first of a report are indented.
        return ToolLog(parse_outcomes(read_logs("out")), re.split(r"^=+ (?=\S)", read_logs("log"), flags=re.MULTILINE))

    def get_verdict(self, entry: str) -> str:
        """Empty if no report names the entry."""
        reports = [report for report in self.reports if re.search(rf"\b{entry}\b", report)]
        if any("Internal Sanitizer Error" in report for report in reports):
            return "tool failed"
        is_warning = [report.lower().startswith("warning") for report in reports]
        return "" if not reports else "warning" if all(is_warning) else "error"

    def format_cell(self, entry: str) -> str:
        outcome = self.outcomes.get(entry, "not run")
        return ", ".join(word for word in [self.get_verdict(entry), outcome] if word not in ["", "ended"]) or "–"


def write_page(log_directory: Path, page: Path) -> None:
    """Writes the page, and then fails if any kernel was not run or a tool failed."""
    tools = [ToolLog.load(log_directory, name) for name in TOOLS]
    checker, entries = (
        parse_outcomes(read_log(log_directory / "checker.out")),
        read_log(log_directory / "entries.txt").split(),
    )
    bugs = [entry for entry in entries if entry.endswith("_bug")]

    def format_row(entry: str) -> list[str]:
        checker_cell = {None: "not run", "none": "–"}.get(checker.get(entry), f"`{checker.get(entry)}`")
        return [f"`{entry.removesuffix('_bug')}`", checker_cell, *(tool.format_cell(entry) for tool in tools)]

    header = ["Kernel", "Checker", *TOOLS]
    flagged = [cells for entry in entries if entry not in bugs and set((cells := format_row(entry))[1:]) != {"–"}]
    all_logs = "\n".join(read_log(file) for file in sorted(log_directory.iterdir()))

    def find_first_match(pattern: str) -> str:
        return str(next(iter(re.findall(pattern, all_logs, re.MULTILINE)), "(unknown)"))

    text = PAGE.format(
        version=find_first_match(r"^Version (\S+)"),
        device=find_first_match(r"^device \S+ \((.*)\)"),
        count=len(bugs),
        checker_count=sum(checker.get(entry, "none") != "none" for entry in bugs),
        sanitizer_count=sum(any(tool.get_verdict(entry) in ["error", "warning"] for tool in tools) for entry in bugs),
        table=probing.format_table(header, list(map(format_row, bugs))),
        options=read_log(log_directory / "options.txt"),
        fixed_versions=f"All end with no report, but for these:\n\n{probing.format_table(header, flagged)}"
        if flagged
        else "Every fixed version completes, with no report from the checker or from any tool.",
    )
    page.write_text(text, "utf-8")
    print(text)
    failures = set(re.findall(r"Internal Sanitizer Error.*|.*not supported.*", all_logs))
    if failures or any("not run" in cell for entry in entries for cell in format_row(entry)):
        raise SystemExit("\n".join([f"{page} is incomplete: see {log_directory}", *sorted(failures)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="the log directory written by sanitizers.py")
    parser.add_argument("page", type=Path, help="the file to write")
    args = parser.parse_args()
    write_page(args.logs, args.page)
