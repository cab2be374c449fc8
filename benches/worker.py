"""The client of the warpmat worker process."""

import os
import subprocess
from pathlib import Path
from typing import Self


class Worker:
    """Runs worker.rs with extra environment `variables`. The default `executable` is `worker` next to this file."""

    def __init__(self, executable: Path | None = None, /, **variables: str) -> None:
        program, pipe = (executable or Path(__file__).with_name("worker")).resolve(), subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=os.environ | variables)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send_command(self, command: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(command, file=self.process.stdin, flush=True)
        response: str = self.process.stdout.readline()
        if not response:
            raise ChildProcessError(f"the worker failed on `{command}`")
        return response.strip()

    def time_calls(self, call_count: int) -> float:
        return float(self.send_command(f"time {call_count}"))

    def get_gpu_name(self) -> str:
        """The GPU model, parsed from a device name such as `cuda:0 (NVIDIA H100)`."""
        device = self.send_command("prepare fill f32 1x1")
        return device.partition("(")[2].removesuffix(")") or device
