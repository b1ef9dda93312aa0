"""How late and how coarse a card's readings are, and what starting NVML and holding a context cost."""

import itertools
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .nvml import Nvml
from .programs import Load, load_on
from .users import run_in_child

# Longer than the one second over which power is averaged, so that every reading settles.
PHASE_S = 2.0
POLL_S = 0.002
LEVELS = ("utilization_percent", "power_w", "power_instant_w")


@dataclass(frozen=True)
class Sensor:
    field: str
    step_ms: float | None  # the median time between changes; None if it changed fewer than three times
    settles_ms: float | None  # from the end of a full load until it has fallen by 90%; None for a counter


@dataclass(frozen=True)
class Costs:
    start_ms: float  # nvmlInit and the first handle, while no process uses the card
    context_mib: float | None


Trace = list[tuple[float, float]]


def step_ms(trace: Trace) -> float | None:
    changes = [moment for (_, before), (moment, after) in itertools.pairwise(trace) if after != before]
    gaps = [later - earlier for earlier, later in itertools.pairwise(changes)]
    return 1e3 * statistics.median(gaps) if len(gaps) >= 2 else None


def settles_ms(trace: Trace, stopped: float) -> float | None:
    busy = [value for moment, value in trace if moment < stopped]
    if not busy or busy[-1] <= trace[-1][1]:
        return None
    threshold = trace[-1][1] + 0.1 * (busy[-1] - trace[-1][1])
    return 1e3 * next(moment - stopped for moment, value in trace if moment >= stopped and value <= threshold)


def follow_sensors(pynvml: Any, index: int, load: Load) -> list[Sensor]:
    """Polls each reading while the load starts and stops."""

    def follow() -> list[Sensor]:
        nvml = Nvml(pynvml)
        readers = nvml.readers(nvml.gpus()[index])
        traces: dict[str, Trace] = {field: [] for field in (*LEVELS, "energy_j")}
        for step in ("load=0", "load=100", "load=0"):
            load.do(step)
            began = time.monotonic()
            while time.monotonic() < began + PHASE_S:
                for field, trace in traces.items():
                    if isinstance(value := nvml.attempt(readers[field]), float | int):
                        trace.append((time.monotonic(), value))
                time.sleep(POLL_S)
        return [
            Sensor(field, step_ms(trace), settles_ms(trace, began) if field in LEVELS else None)
            for field, trace in traces.items()
        ]

    return run_in_child(follow)


def measure_costs(pynvml: Any, index: int, uuid: str, context_command: Sequence[str]) -> Costs:
    def start_ms() -> float:
        began = time.perf_counter()
        pynvml.nvmlInit()
        pynvml.nvmlDeviceGetHandleByIndex(index)
        return 1e3 * (time.perf_counter() - began)

    def used_mib() -> Any:
        nvml = Nvml(pynvml)
        return nvml.attempt(nvml.readers(nvml.gpus()[index])["memory_used_mib"])

    starts = [run_in_child(start_ms) for _ in range(3)]
    before = run_in_child(used_mib)
    with load_on(uuid, context_command) as context:
        context.do("alloc=2")
        after = run_in_child(used_mib)
    return Costs(statistics.median(starts), None if before is None else after - before - 2)
