"""The share of the time for which each program holds the lock that NVIDIA's driver takes to list processes."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from .figure import Figure
from .rig import GPUS, Rig
from .sampling import FLOOR, MONITOR, TOP, commands_of
from .screens import open_screen, read_for

# A monitor lists every card every 20 s, and a budget that was saved up lasts for 5 s.
WARM_UP_S, MEASURED_S = 8, 40
WAITERS = 60


def locked_percent(rig: Rig, wait: Callable[[], object]) -> float:
    before, start = rig.locked_seconds(), time.monotonic()
    wait()
    return 100 * (rig.locked_seconds() - before) / (time.monotonic() - start)


def of_program(rig: Rig, command: list[str]) -> float:
    with open_screen(rig, command) as screen:
        read_for(WARM_UP_S, [screen])
        return locked_percent(rig, lambda: read_for(MEASURED_S, [screen]))


def of_waiters(rig: Rig, count: int) -> float:
    with ExitStack() as stack:
        for _ in range(count):
            waiter = stack.enter_context(rig.start(rig.gpuvane, "run", "--", "true", stderr=subprocess.PIPE))
            if not waiter.stderr or "waiting" not in waiter.stderr.readline():
                raise RuntimeError("the launcher did not wait")
        time.sleep(WARM_UP_S)
        return locked_percent(rig, lambda: time.sleep(MEASURED_S))


def of_sweep(rig: Rig) -> float:
    job = rig.workload(0, "alloc=30G", "sleep=4")
    command = [rig.gpuvane, "sweep", "--mem", "40G", "-p", f"i=1..{2 * GPUS}", "--", *job, "print={i}"]
    return locked_percent(rig, lambda: subprocess.run(command, env=rig.environment, capture_output=True, check=True))


def measure(rig: Rig) -> Iterator[Figure | str]:
    commands = commands_of(rig)
    yield "With steady memory"
    for name in (MONITOR, TOP, FLOOR, "nvtop", "nvitop"):
        if name in commands:
            yield Figure(name, of_program(rig, commands[name]), "%", at_most=0.5 if name in (MONITOR, TOP) else None)
    yield Figure(f"{WAITERS} waiters", of_waiters(rig, WAITERS), "%")
    yield Figure("a sweep of 16 jobs of 4 s", of_sweep(rig), "%", at_most=10)

    yield "With memory changing on every card"
    with ExitStack() as stack:
        for gpu in range(GPUS):
            stack.enter_context(rig.start(*rig.workload(gpu, "leak=10G,600")))
        for name in (MONITOR, TOP):
            yield Figure(name, of_program(rig, commands[name]), "%", at_most=1.5)
        one, many = of_waiters(rig, 1), of_waiters(rig, WAITERS)
    yield Figure(f"{WAITERS} waiters against one", many / one, "times", f"{many:.2f}% against {one:.2f}%", at_most=2)
