"""Trivial jobs on 8 slots, with their submission, beside task-spooler and GNU parallel."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

from .figure import Figure
from .rig import FREE_CALLS, Rig

JOBS = 200
MANY_JOBS = 10_000
ROUNDS = 7

# Each keeps a log for each job and a record of how it ended. They get the number of jobs as $1.
SCRIPTS = {
    "gpuvane": '"$0" sweep --dir s --mem 1G --max-parallel 8 --no-record -p i=1..$1 -- true {i}',
    "gpuvane, recording": '"$0" sweep --dir s --mem 1G --max-parallel 8 -p i=1..$1 -- true {i}',
    "tsp": "export TS_SOCKET=socket TMPDIR=.; tsp -S 8; for i in $(seq $1); do tsp true $i; done;"
    " while tsp -l | grep -qE ' (queued|running) '; do :; done; tsp -K",
    "parallel": "seq $1 | parallel --will-cite -j8 --joblog log --results logs true",
}


def time_queue(rig: Rig, program: str, jobs: int) -> float:
    with tempfile.TemporaryDirectory(dir=rig.scratch) as folder:
        start = time.perf_counter()
        subprocess.run(
            ["bash", "-ec", SCRIPTS[program], rig.gpuvane, str(jobs)],
            env=rig.environment,
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - start


def compare(rig: Rig, driver: str) -> Iterator[Figure]:
    programs = [name for name in SCRIPTS if name.startswith("gpuvane") or shutil.which(name)]
    rounds = [[time_queue(rig, program, JOBS) for program in programs] for _ in range(ROUNDS)]
    medians = {}
    for program, times in zip(programs, zip(*rounds, strict=True), strict=True):
        medians[program] = statistics.median(times)
        yield Figure(f"{program}, {JOBS} jobs", medians[program], "s", f"{min(times):.2f} to {max(times):.2f}")

    ours = medians["gpuvane"]
    recorded = medians["gpuvane, recording"]
    yield Figure("cost of recording a job", 1000 * (recorded - ours) / JOBS, "ms", f"{recorded / ours:.2f} times")
    for program in ("tsp", "parallel"):
        if program in medians:
            yield Figure(
                f"time against {program}",
                ours / medians[program],
                "times",
                at_most=1.0 if driver == FREE_CALLS else None,
            )
    if driver != FREE_CALLS:
        return
    each_ms = 1000 * time_queue(rig, "gpuvane", MANY_JOBS) / MANY_JOBS
    detail = f"{each_ms:.2f} ms a job, against {1000 * ours / JOBS:.2f}"
    yield Figure(f"cost per job at {MANY_JOBS:,}", each_ms / (1000 * ours / JOBS), "times", detail, at_most=1.25)


def measure(rig: Rig) -> Iterator[Figure | str]:
    # The peers never ask the driver, so the goals are for the sweep's own cost.
    for driver in rig.each_driver():
        yield f"With {driver}"
        yield from compare(rig, driver)
