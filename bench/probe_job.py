"""The job of bench/probe.py, for a Python with PyTorch: probe_job.py thread SECONDS | probe_job.py step"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cuda_on_cpu
import torch

LIVE_BLOCKS = 1000
STACK_DEPTH = 30


def at_depth(depth: int, work: Callable[[], Any]) -> Any:
    return at_depth(depth - 1, work) if depth else work()


def share_of_thread(seconds: float) -> dict[str, float]:
    """The probe's thread holds the GIL whenever it runs, so its CPU time is what the job can lose."""
    before = set(os.listdir("/proc/self/task"))
    allocator = cuda_on_cpu.start()
    (thread,) = set(os.listdir("/proc/self/task")) - before
    for _ in range(LIVE_BLOCKS):
        at_depth(STACK_DEPTH, lambda: allocator.allocate(2 << 20))
    time.sleep(1)

    def cpu_s() -> float:
        return int(Path(f"/proc/self/task/{thread}/schedstat").read_text().split()[0]) / 1e9

    used, start = cpu_s(), time.monotonic()
    while time.monotonic() < start + seconds:
        pass
    return {"percent": 100 * (cpu_s() - used) / (time.monotonic() - start)}


def least_s(work: Callable[[], Any], times: int) -> float:
    def mean_s() -> float:
        start = time.perf_counter()
        for _ in range(times):
            work()
        return (time.perf_counter() - start) / times

    return min(mean_s() for _ in range(5))


def cost_of_step() -> dict[str, float]:
    """The model is so narrow that its step is all overhead, like that of a job whose GPU waits for Python."""
    layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 12)
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    batch = torch.randn(1, 2, 8)

    def step() -> None:
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    step_s = least_s(step, 5)
    # This is the call that the CUDA allocator makes for each allocation.
    gather = torch._C._profiler.gather_traceback
    stack_s = at_depth(STACK_DEPTH, lambda: least_s(lambda: gather(True, True, False), 2000))
    allocator = cuda_on_cpu.start()
    allocator.record("all")
    step()
    return {"step_s": step_s, "stack_s": stack_s, "allocations": len(allocator.events)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps(share_of_thread(float(sys.argv[2])) if sys.argv[1] == "thread" else cost_of_step()))
