"""What a sweep costs with 400 jobs at once, against 40."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .figure import Figure
from .rig import Rig

FEW, MANY = 40, 400
JOB = ("alloc=50M", "sleep=10")


def cpu_seconds(rig: Rig, jobs: int, *options: str) -> tuple[float, float]:
    """Of the launcher alone, and with its driver's process, the keepers and the jobs."""
    with tempfile.TemporaryDirectory(dir=rig.scratch) as folder:
        limits = ["--mem", "512M", "--max-util", "100"]
        command = [rig.gpuvane, "sweep", "--dir", folder, *limits, *options, "-p", f"i=1..{jobs}", "--"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*command, *rig.workload(0, *JOB)], env=rig.environment, stdout=quiet, stderr=quiet
        ) as launcher:
            os.waitid(os.P_PID, launcher.pid, os.WEXITED | os.WNOWAIT)
            ticks = [int(field) for field in Path(f"/proc/{launcher.pid}/stat").read_text().split()[13:17]]
        if launcher.returncode != 0:
            raise RuntimeError(f"the sweep of {jobs} jobs failed")
    return sum(ticks[:2]) / os.sysconf("SC_CLK_TCK"), sum(ticks) / os.sysconf("SC_CLK_TCK")


def measure(rig: Rig) -> Iterator[Figure | str]:
    with rig.free_calls():
        for title, options in (("Recorded", ()), ("With --no-record", ("--no-record",))):
            yield title
            few, many = cpu_seconds(rig, FEW, *options), cpu_seconds(rig, MANY, *options)
            for name, less, more in zip(("the launcher", "all processes"), few, many, strict=True):
                yield Figure(f"CPU of {name}", more / less, "times", f"{more:.2f} s against {less:.2f}", at_most=10)
