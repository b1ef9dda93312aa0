"""One look at the GPUs, from process start to exit, beside the floor and the peers."""

import os
import re
import shutil
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .figure import Figure
from .rig import Rig

ROUNDS = 15
OURS, FLOOR = "gpuvane status", "floor"


class Run(NamedTuple):
    wall_ms: float
    cpu_ms: float


def time_once(rig: Rig, command: list[str]) -> Run:
    path, environment = rig.scratch / "status.txt", rig.environment
    with path.open("w") as out:
        start = time.perf_counter()
        pid = os.posix_spawn(command[0], command, environment, file_actions=[(os.POSIX_SPAWN_DUP2, out.fileno(), 1)])
        _, status, usage = os.wait4(pid, 0)
        wall_s = time.perf_counter() - start
    shown = set(map(int, re.findall(r"\d+", path.read_text())))
    if status != 0 or not shown.issuperset(rig.pids):
        raise RuntimeError(f"{command[0]} failed or left out processes:\n{path.read_text()}")
    return Run(wall_s * 1000, (usage.ru_utime + usage.ru_stime) * 1000)


def calls_of(rig: Rig, command: list[str]) -> Counter[str]:
    before = rig.driver_calls()
    time_once(rig, command)
    return rig.driver_calls() - before


def compare(rig: Rig, commands: dict[str, list[str]]) -> Iterator[Figure]:
    # Taking turns exposes all to the same noise. Counting the calls warms the caches.
    calls = {name: calls_of(rig, command) for name, command in commands.items()}
    if calls[FLOOR] != calls[OURS]:
        raise RuntimeError(f"the floor calls {calls[FLOOR]}, but gpuvane {calls[OURS]}")
    rounds = [[time_once(rig, command) for command in commands.values()] for _ in range(ROUNDS)]

    wall_ms = {}
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        walls, cpus = zip(*runs, strict=True)
        wall_ms[name] = statistics.median(walls)
        detail = f"{min(walls):.1f} to {max(walls):.1f}; CPU {statistics.median(cpus):.1f} ms"
        yield Figure(name, wall_ms[name], "ms", f"{detail}; {calls[name].total()} driver calls")

    yield Figure("status against the floor", wall_ms[OURS] / wall_ms[FLOOR], "times", at_most=2)


def measure(rig: Rig) -> Iterator[Figure | str]:
    commands = {
        OURS: [rig.gpuvane, "status"],
        "pynvml loop": rig.pynvml_loop(1),
        "gpustat --show-pid": [str(rig.peers / "gpustat"), "--show-pid"],
        FLOOR: [rig.floor, "status"],
        "nvitop --once": [str(rig.peers / "nvitop"), "--once"],
    }
    if nvtop := shutil.which("nvtop"):
        commands["nvtop -s"] = [nvtop, "-s"]
    for driver in rig.each_driver():
        yield f"With {driver}"
        yield from compare(rig, commands)
