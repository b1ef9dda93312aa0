"""The resident memory of `monitor`, and whether it stays flat over a million samples."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .figure import Figure
from .rig import GPUS, Rig

MILLION = 1_000_000
SHORT_RUN = 10_000
MOST_RESIDENT_MIB = 6
# A leak of one byte a sample would be over three times this.
MOST_GROWTH_MIB = 0.25


def memory_mib(pid: int, key: str) -> float:
    found = re.search(rf"{key}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


@contextmanager
def churn(rig: Rig) -> Iterator[list[str]]:
    """Jobs come and go on GPU 0, so that there are ever more processes, spikes and idle stretches to remember."""
    jobs: list[str] = []
    stop = threading.Event()

    def run_jobs() -> None:
        while not stop.is_set():
            jobs.append(
                rig.run(
                    *rig.workload(0, "alloc=1G", "compute=20ms", "alloc=30G", "compute=5ms", "free=30G", "idle=20ms")
                )
            )

    thread = threading.Thread(target=run_jobs)
    thread.start()
    try:
        yield jobs
    finally:
        stop.set()
        thread.join()


def follow(rig: Rig, command: list[str], samples: int, lines_per_tenth: int) -> tuple[list[float], float, str]:
    """The resident memory after each tenth of the samples, its peak, and a description of the run."""
    start = time.monotonic()
    with churn(rig) as jobs, rig.start(*command) as process:
        assert process.stdout
        resident = []
        for _ in range(10):
            for _ in range(lines_per_tenth):
                if not process.stdout.readline():
                    raise RuntimeError(f"{command[0]} ended early")
            resident.append(memory_mib(process.pid, "VmRSS"))
        peak = memory_mib(process.pid, "VmHWM")
    return (
        resident,
        peak,
        f"{samples:,} samples in {time.monotonic() - start:.0f} s, while {len(jobs):,} jobs came and went",
    )


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.free_calls():  # no real driver gives a thousand samples a second
        yield from measure_growth(rig)


def measure_growth(rig: Rig) -> Iterator[Figure]:
    samples = MILLION if rig.full else SHORT_RUN
    resident, peak, run = follow(rig, [rig.gpuvane, "monitor", "--interval", "1ms"], samples, GPUS * samples // 10)
    yield Figure("monitor at 1 ms, peak", peak, "MiB", run, at_most=MOST_RESIDENT_MIB)
    program = "monitor"
    if not rig.full:
        program = "soak"
        resident, peak, run = follow(rig, [str(rig.build / "bench/soak"), str(MILLION // 10)], MILLION, 1)
        yield Figure("soak, peak", peak, "MiB", run, at_most=MOST_RESIDENT_MIB)
    curve = " ".join(f"{mib:.2f}" for mib in resident)
    yield Figure(f"{program}, growth after a tenth", max(resident) - resident[0], "MiB", curve, at_most=MOST_GROWTH_MIB)
