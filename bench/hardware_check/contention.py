"""Which NVML calls make other processes wait, and how long gpuvane's monitor makes a job's allocations wait."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .nvml import Nvml
from .programs import TIMEOUT_S, CheckError, Gpuvane, Load
from .users import run_in_child

PROCESS_LIST = "process list"
CALLS = ("utilization_percent", "memory_used_mib", "power_w", "energy_j", "throttle_reasons", PROCESS_LIST)
MONITOR_RATES_HZ = (1, 10)


@dataclass(frozen=True)
class Contention:
    """Times in one process, while another does what `beside` says."""

    beside: str
    allocation_mean_us: float  # allocating and freeing 64 MiB, with a round trip through two pipes
    allocation_max_us: float
    memory_query_mean_us: float
    process_list_mean_us: float


def nvml_call(pynvml: Any, index: int, name: str) -> Callable[[], object]:
    nvml = Nvml(pynvml)
    gpu = nvml.gpus()[index]
    calls = {**nvml.readers(gpu), PROCESS_LIST: lambda: pynvml.nvmlDeviceGetComputeRunningProcesses_v2(gpu)}
    return lambda: nvml.attempt(calls[name])


def times_us(call: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        began = time.perf_counter()
        call()
        times.append(1e6 * (time.perf_counter() - began))
        time.sleep(0.001)  # lets the other process have the lock, which need not be a fair one
    return times


@contextmanager
def repeating(pynvml: Any, index: int, name: str) -> Iterator[None]:
    """Has another process make one call over and over."""
    context = multiprocessing.get_context("fork")
    ready = context.Event()

    def repeat() -> None:
        call = nvml_call(pynvml, index, name)
        ready.set()
        while True:
            call()
            time.sleep(0)

    process = context.Process(target=repeat, daemon=True)
    process.start()
    try:
        if not ready.wait(TIMEOUT_S):
            raise CheckError(f"the process that repeats {name} did not start")
        yield
    finally:
        process.kill()
        process.join()


def measure_contention(
    pynvml: Any, index: int, gpuvane: Gpuvane, context: Load, scratch: Path, *, seconds: float
) -> list[Contention]:
    def time_queries() -> list[float]:
        calls = [nvml_call(pynvml, index, name) for name in ("memory_used_mib", PROCESS_LIST)]
        return [statistics.mean(times_us(call, seconds / 10)) for call in calls]

    def measure(beside: str, neighbour: AbstractContextManager[None], duration_s: float) -> Contention:
        with neighbour:
            allocations = times_us(lambda: context.do("alloc=64", "free=64"), duration_s)
            memory_query, process_list = run_in_child(time_queries)
        return Contention(beside, statistics.mean(allocations), max(allocations), memory_query, process_list)

    log = scratch / "contention.jsonl"
    return [
        measure("nothing", nullcontext(), seconds),
        *(measure(f"a loop of {name}", repeating(pynvml, index, name), seconds / 4) for name in CALLS),
        *(
            measure(f"gpuvane monitor at {rate} Hz", gpuvane.monitoring(log, "--interval", str(1 / rate)), seconds)
            for rate in MONITOR_RATES_HZ
        ),
    ]
