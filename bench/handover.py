"""How soon `run` decides and takes a freed card, and what waiting costs."""

import json
import os
import random
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from .figure import Figure
from .rig import FREE_CALLS, Rig

ROUNDS = 9
WAIT_S = 20
# Two such jobs do not fit on the rig's GPU 0.
LARGE = ("--gpus", "0", "--mem", "40G")
ALL_LIMITS = "--polite --share 1 --mem 5G --max-util 90 --max-jobs-per-gpu 9 --max-gpus 8 --leave-free 0".split()  # noqa: SIM905

Process = subprocess.Popen[str]


def spread(name: str, times_s: list[float], most_ms: float | None) -> Figure:
    detail = f"the worst of {len(times_s)}; median {1000 * statistics.median(times_s):.1f}"
    return Figure(name, 1000 * max(times_s), "ms", detail, at_most=most_ms)


def decide(rig: Rig) -> float:
    start = time.perf_counter()
    command = [rig.gpuvane, "run", *ALL_LIMITS, "--timeout", "0", "--", "true"]
    result = subprocess.run(command, env=rig.environment, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 4):  # 4 is a decision too, on a busy machine
        raise RuntimeError(result.stderr)
    return time.perf_counter() - start


def start_ready(rig: Rig, stack: ExitStack, *command: str) -> Process:
    process = stack.enter_context(rig.start(*command, "print=ready", "stdin", stderr=subprocess.DEVNULL))
    if not process.stdout or process.stdout.readline() != "ready\n":
        raise RuntimeError("the holder did not start")
    return process


def reservation(rig: Rig, stack: ExitStack) -> Process:
    return start_ready(rig, stack, rig.gpuvane, "run", *LARGE, "--", *rig.workload(0, "alloc=40G"))


def unwatchable_reservation(rig: Rig, stack: ExitStack) -> Process:
    """With its keeper gone, the job alone holds the reservation, and no waiting launcher knows its pid."""
    holder = reservation(rig, stack)
    [held] = json.loads(rig.run(rig.gpuvane, "status", "--format", "json"))["reservations"]
    os.kill(held["pid"], signal.SIGKILL)
    return holder


def unreserved_process(rig: Rig, stack: ExitStack) -> Process:
    return start_ready(rig, stack, *rig.workload(0, "alloc=40G"))


def start_waiter(rig: Rig, stack: ExitStack, *limits: str) -> Process:
    command = (rig.gpuvane, "run", *LARGE, *limits, "--", "echo", "started")
    waiter = stack.enter_context(rig.start(*command, stderr=subprocess.PIPE))
    if not waiter.stderr or "waiting" not in waiter.stderr.readline():
        raise RuntimeError("the launcher did not wait")
    # Until it polls at its slowest, and then to a random point between two polls.
    time.sleep(random.uniform(1.3, 2.0))
    return waiter


def hand_over(rig: Rig, hold: Callable[[Rig, ExitStack], Process]) -> float:
    """From telling the holder to exit until the next job has printed a line."""
    with ExitStack() as stack:
        holder = hold(rig, stack)
        waiter = start_waiter(rig, stack)
        assert holder.stdin
        assert waiter.stdout
        start = time.perf_counter()
        holder.stdin.close()
        if waiter.stdout.readline() != "started\n":
            raise RuntimeError("the waiting job did not start")
        seconds = time.perf_counter() - start
        waiter.wait()
        return seconds


def cpu_seconds(pid: int) -> float:
    """Of all threads of the process and of its descendants."""
    total = 0.0
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0]) / 1e9
        total += sum(cpu_seconds(int(child)) for child in (task / "children").read_text().split())
    return total


def measure(rig: Rig) -> Iterator[Figure]:
    for driver in rig.each_driver():
        # A realistic driver takes 0.4 s to start, so the goal is for the launcher's own time.
        goal_ms = 400 if driver == FREE_CALLS else None
        yield spread(f"cold decision, {driver}", [decide(rig) for _ in range(ROUNDS)], goal_ms)
    for name, hold, most_ms in (
        ("freed reservation", reservation, 50),
        ("freed, holder not watched", unwatchable_reservation, 500),
        ("freed by an unreserved process", unreserved_process, 1000),
    ):
        yield spread(name, [hand_over(rig, hold) for _ in range(ROUNDS)], most_ms)

    with ExitStack() as stack:
        reservation(rig, stack)
        waiter = start_waiter(rig, stack, *ALL_LIMITS[:3])
        before = cpu_seconds(waiter.pid)
        time.sleep(WAIT_S)
        percent = 100 * (cpu_seconds(waiter.pid) - before) / WAIT_S
    yield Figure(
        "a waiting launcher", percent, "%", f"of a core, over {WAIT_S} s, with the host limits on", at_most=0.2
    )
