"""The Python package: its import, a read of the latest values, and a monitor in the background."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from .figure import Figure
from .rig import Rig

PROBE = Path(__file__).with_name("python_probe.py")
IMPORT_ROUNDS = 21
MONITOR_ROUNDS = 3


def probe(rig: Rig, *arguments: str) -> dict[str, float]:
    """In a new process of the peers' Python."""
    # nvitop would log, once, that the simulator lacks a call.
    variables = f"PYTHONPATH={rig.build / 'python'}", "LOGLEVEL=CRITICAL"
    printed = rig.run("env", *variables, str(rig.peers / "python"), "-P", str(PROBE), *arguments)
    figures: dict[str, float] = json.loads(printed)
    return figures


def medians(rig: Rig, rounds: int, kind: str, *subjects: str) -> list[float]:
    """The subjects take turns, so that all meet the same noise."""
    taken = [[probe(rig, kind, subject)["value"] for subject in subjects] for _ in range(rounds)]
    return [statistics.median(values) for values in zip(*taken, strict=True)]


def measure(rig: Rig) -> Iterator[Figure]:
    ours, nvitop = medians(rig, IMPORT_ROUNDS, "import", "gpuvane", "nvitop")
    yield Figure("import gpuvane", ours, "ms", f"nvitop {nvitop:.1f} ms")
    yield Figure("  as a share of nvitop's", 100 * ours / nvitop, "%", at_most=25)

    with rig.free_calls():  # or pynvml's time would be nearly all the driver's
        reads = probe(rig, "read")
    pynvml = reads.pop("pynvml")
    yield Figure("5 fields of 8 GPUs through pynvml", pynvml, "µs")
    for name, microseconds in reads.items():
        goal = None if name == "snapshot" else 1  # which asks the driver, on other threads
        yield Figure(
            f"  faster through {name}", pynvml / microseconds, "times", f"{microseconds:.1f} µs", at_least=goal
        )

    slowdown = probe(rig, "slowdown")
    detail = f"± {slowdown['error']:.2f} (95%), {slowdown['pairs']:.0f} pairs"
    yield Figure("a loop beside a 10 Hz monitor", slowdown["value"], "% more", detail, at_most=1)

    ours, nvitop = medians(rig, MONITOR_ROUNDS, "cpu", "gpuvane", "nvitop")
    yield Figure("CPU of that monitor", ours, "ms/s", f"nvitop's collector {nvitop:.1f} ms/s")
    yield Figure("  less than nvitop's collector", nvitop / ours, "times", at_least=20)
