"""A month of history of 8 busy GPUs, `usage` over it, and what the recorder costs."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path

from .figure import Figure
from .rig import GPUS, PROCESSES_PER_GPU, Rig

DAYS, DAY_S = 31, 86_400
INTERVAL_S = 60  # the recorder's default
ROUNDS = 3
SETTLING_SHARE = 0.1  # of an interval, for the first sample and the upkeep that follows it


def busy_month(start: int, days: int) -> str:
    """The worst case: every reading changes in every sample, and loads are so often 0 that thinning saves little."""
    lines = ["restless"]
    for number in range(GPUS * PROCESSES_PER_GPU):
        user = ("alice", "bob", "carol", "dave", "erin")[number % 5]
        lines.append(f"hold {start} {start + days * DAY_S} {number % GPUS} {user} {1000 + number} 8000 20")
    return "\n".join([*lines, f"run {start} {start + days * DAY_S} {INTERVAL_S} {GPUS}", ""])


def history_status(rig: Rig) -> dict[str, object]:
    return dict(json.loads(rig.run(rig.gpuvane, "history", "status", "--format", "json")))


def measure_month(rig: Rig, days: int = DAYS) -> Iterator[Figure]:
    folder = Path(str(history_status(rig)["directory"]))
    start = int(time.time()) - days * DAY_S
    player = rig.build / "tests/history/play_history"
    subprocess.run([player, folder], input=busy_month(start, days), text=True, check=True)
    sizes = [path.stat().st_size / 1e6 for path in sorted(folder.glob("*.gpv"))]
    detail = f"a recent day {sizes[-2]:.2f} MB, an old one {sizes[1]:.2f} MB"
    yield Figure(f"{days} days on the disk", sum(sizes), "MB", detail, at_most=100)

    def timed(*command: str) -> tuple[float, str]:
        began = time.perf_counter()
        output = rig.run(rig.gpuvane, *command, "--from", datetime.fromtimestamp(start, timezone.utc).isoformat())
        return time.perf_counter() - began, output

    seconds, output = min(timed("usage", "--format", "json") for _ in range(ROUNDS))
    hours = sum(user["gpu_hours"] for user in json.loads(output)["users"])
    if abs(hours - GPUS * days * 24) > 0.01:
        raise RuntimeError(f"usage counted {hours} GPU-hours")
    report_s, _ = timed("report", "--history")
    yield Figure("usage over them", seconds, "s", f"report --history: {report_s:.2f} s", at_most=2)


def driver_process(rig: Rig) -> int:
    """It is nobody's child, so it is known by its name and by the rig's home."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = f"HOME={rig.scratch}".encode() in (folder / "environ").read_bytes().split(b"\0")
            if is_ours and (folder / "cmdline").read_bytes().startswith(b"gpuvane-driver"):
                return int(folder.name)
    raise RuntimeError("the recorder has no driver process")


def cpu_seconds(pids: list[int]) -> float:
    """Of all their threads, from the clocks that clock_getcpuclockid(3) would name."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def measure_recorder(rig: Rig, interval_s: float = INTERVAL_S) -> Iterator[Figure]:
    samples = 5 if rig.full else 1
    with ExitStack() as stack:
        for gpu in range(GPUS):
            stack.enter_context(rig.start(*rig.workload(gpu, "leak=10G,600")))
        start = (rig.gpuvane, "history", "start", "--foreground", "--interval", str(interval_s))
        recorder = stack.enter_context(rig.start(*start, stderr=subprocess.PIPE))
        if not recorder.stderr or "recording" not in recorder.stderr.readline():
            raise RuntimeError("the recorder did not start")
        pids = [recorder.pid, driver_process(rig)]
        time.sleep(SETTLING_SHARE * interval_s)
        cpu_before, locked_before, began = cpu_seconds(pids), rig.locked_seconds(), time.monotonic()
        time.sleep(samples * interval_s)
        cpu, locked = cpu_seconds(pids) - cpu_before, rig.locked_seconds() - locked_before
        seconds = time.monotonic() - began
    detail = f"{1000 * cpu / samples:.1f} ms a sample, with its driver process"
    yield Figure("the recorder, of a core", 100 * cpu / seconds, "%", detail, at_most=0.1)
    yield Figure("the driver's lock", 100 * locked / seconds, "%", "with memory changing on every card", at_most=1)


def measure(rig: Rig) -> Iterator[Figure]:
    yield from measure_month(rig)
    yield from measure_recorder(rig)
