"""A thousand submitted jobs that wait, against one."""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .figure import Figure
from .rig import Rig

JOBS = int(os.environ.get("BENCH_SUBMITTED_JOBS", "1000"))
SETTLING_S = 3
WINDOW_S = 20
# A login shell with a conda environment and a few modules has about this much.
PADDING = {f"VARIABLE_{number}": "x" * 100 for number in range(80)}


def own_processes(rig: Rig) -> Iterator[Path]:
    """Those that the submissions have started, which have their environment."""
    marks = {f"HOME={rig.scratch}".encode(), f"VARIABLE_0={PADDING['VARIABLE_0']}".encode()}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if marks <= set((process / "environ").read_bytes().split(b"\0")):
                yield process


def memory_mib(rig: Rig) -> tuple[float, float, int]:
    """The summed PSS, the file in memory that holds the environments and that no PSS includes, and the processes."""
    processes = list(own_processes(rig))
    pss_kib = 0
    files = {}
    for process in processes:
        rollup = (process / "smaps_rollup").read_text().splitlines()
        pss_kib += sum(int(line.split()[1]) for line in rollup if line.startswith("Pss:"))
        for link in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                if str(link.readlink()).startswith("/memfd:"):
                    files[link.stat().st_ino] = link.stat().st_blocks * 512
    return pss_kib / 1024, sum(files.values()) / 2**20, len(processes)


def calls_a_second(rig: Rig) -> float:
    time.sleep(SETTLING_S)
    before = rig.driver_calls().total()
    time.sleep(WINDOW_S)
    return (rig.driver_calls().total() - before) / WINDOW_S


def submit(rig: Rig, number: int) -> None:
    # Each card has 32 GiB in use, so none of these sizes fits, and later jobs are smaller than the first.
    command = [rig.gpuvane, "submit", "--mem", f"{70 - number % 4 * 5}G", "--", "true", str(number)]
    subprocess.run(command, env={**rig.environment, **PADDING}, stdout=subprocess.DEVNULL, check=True)


def measure(rig: Rig) -> Iterator[Figure | str]:
    try:
        submit(rig, 0)
        for_one = calls_a_second(rig)
        began = time.perf_counter()
        for number in range(1, JOBS):
            submit(rig, number)
        yield Figure("a submission", 1000 * (time.perf_counter() - began) / (JOBS - 1), "ms")
        for_all = calls_a_second(rig)
        pss, stored, processes = memory_mib(rig)
        detail = f"{pss:.1f} of PSS in {processes} processes, {stored:.1f} of environments"
        yield Figure(f"memory of {JOBS:,} waiting jobs", pss + stored, "MiB", detail, at_most=100)
        # A window holds about 28 readings, so one more or fewer is 4%.
        detail = f"{for_all:.1f} calls a second, against {for_one:.1f}"
        yield Figure("driver calls against one job", for_all / for_one, "times", detail, at_most=1.1)
        began = time.perf_counter()
        waiting = rig.run(rig.gpuvane, "jobs").count("pending")
        yield Figure("`gpuvane jobs`", 1000 * (time.perf_counter() - began), "ms")
        if waiting != JOBS:
            raise RuntimeError(f"{waiting} jobs wait, and not {JOBS}")
    finally:
        for action in ("cancel", "rm"):
            command = [rig.gpuvane, "jobs", action, "--submitted"]
            subprocess.run(command, env=rig.environment, stderr=subprocess.DEVNULL, check=True)
