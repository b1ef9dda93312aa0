"""A sample a second: `monitor` with a recording, and `top`, beside the floor and the peers."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack

from .figure import Figure
from .memory import memory_mib
from .rig import FREE_CALLS, GPUS, Rig
from .screens import cpu_ms_per_s, open_screen, read_for

WARM_UP_S, MEASURED_S, COUNTED_S = 20, 60, 20
MONITOR, TOP, FLOOR = "gpuvane monitor -o", "gpuvane top", "floor"
MOST_TOP_MIB = 8


def commands_of(rig: Rig) -> dict[str, list[str]]:
    commands = {
        MONITOR: [rig.gpuvane, "monitor", "--quiet", "--force", "--output", str(rig.scratch / "sampling.gpv")],
        FLOOR: [rig.floor, "monitor"],
        TOP: [rig.gpuvane, "top"],
        "pynvml loop": rig.pynvml_loop(10**6),
        "nvitop": [str(rig.peers / "nvitop"), "--interval", "1"],
        # Given a keyboard, it would stand still until the terminal had answered its queries.
        "gpustat": ["sh", "-c", 'exec "$0" --show-pid --interval 1 </dev/null', str(rig.peers / "gpustat")],
    }
    if nvtop := shutil.which("nvtop"):
        commands["nvtop"] = [nvtop, "--delay", "10"]
    return commands


def driver_calls_per_s(rig: Rig, command: list[str]) -> float:
    """The simulator counts all programs' calls together, so this one runs alone."""
    with open_screen(rig, command) as screen:
        read_for(2.5, [screen])
        before = rig.driver_calls()
        read_for(COUNTED_S, [screen])
        return (rig.driver_calls() - before).total() / COUNTED_S


def compare(rig: Rig, calls: dict[str, float], driver: str) -> Iterator[Figure]:
    commands = commands_of(rig)
    with ExitStack() as stack:
        screens = {}
        for name, command in commands.items():
            screens[name] = stack.enter_context(open_screen(rig, command))
            time.sleep(1 / len(commands))  # or they would all tick at once
        cpu_ms = cpu_ms_per_s(screens, WARM_UP_S, MEASURED_S)
        peaks = {name: memory_mib(screen.process.pid, "VmHWM") for name, screen in screens.items()}

    for name, screen in screens.items():
        if name not in (MONITOR, FLOOR) and not any(str(pid).encode() in screen.output for pid in rig.pids):
            raise RuntimeError(f"{name} listed no process:\n{screen.output[-2000:]!r}")
        yield Figure(f"{name}, CPU", cpu_ms[name], "ms/s", f"{peaks[name]:.1f} MiB; {calls[name]:.0f} driver calls")
    # The goals of `top` are for its own cost, and that of `monitor` against nvtop is for its use of the driver.
    monitor_goal, nvtop_goal, nvitop_goal = (None, 2, 20) if driver == FREE_CALLS else (3, None, None)
    yield Figure("monitor against the floor", cpu_ms[MONITOR] / cpu_ms[FLOOR], "times", at_most=2)
    if "nvtop" in cpu_ms:
        yield Figure("monitor, less than nvtop", cpu_ms["nvtop"] / cpu_ms[MONITOR], "times", at_least=monitor_goal)
        yield Figure("top, less than nvtop", cpu_ms["nvtop"] / cpu_ms[TOP], "times", at_least=nvtop_goal)
    yield Figure("top, less than nvitop", cpu_ms["nvitop"] / cpu_ms[TOP], "times", at_least=nvitop_goal)
    yield Figure("top, peak", peaks[TOP], "MiB", at_most=MOST_TOP_MIB)


def measure(rig: Rig) -> Iterator[Figure | str]:
    calls = {name: driver_calls_per_s(rig, command) for name, command in commands_of(rig).items()}
    if min(calls.values()) < 4 * GPUS:
        raise RuntimeError(f"a program does not read every GPU every second: {calls}")
    if abs(calls[FLOOR] / calls[MONITOR] - 1) > 0.03:
        raise RuntimeError(f"the floor makes {calls[FLOOR]} calls a sample, and monitor {calls[MONITOR]}")
    for driver in rig.each_driver():
        yield f"With {driver}"
        yield from compare(rig, calls, driver)
