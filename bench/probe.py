"""What --probe costs a job, on real PyTorch for the CPU with a STAND-IN for the CUDA allocator."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .figure import Figure
from .rig import Rig

ROOT = Path(__file__).resolve().parents[1]
TORCH_PYTHON = ROOT / ".deps/torch/bin/python"
SECONDS = 20
TYPICAL_STEP_S = 0.2

TIME_STARTS = """
import subprocess, sys, time
for _ in range(20):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", ""])
    print(time.perf_counter() - start)
"""


def monitored(rig: Rig, options: list[str], *command: str) -> str:
    path = f"PYTHONPATH={rig.scratch / 'site-packages'}"
    return rig.run("env", path, rig.gpuvane, "monitor", *options, f"--summary={rig.scratch}/probe.md", "--", *command)


def run_job(rig: Rig, options: list[str], *arguments: str) -> Any:
    return json.loads(monitored(rig, options, str(TORCH_PYTHON), "-P", str(ROOT / "bench/probe_job.py"), *arguments))


def measure(rig: Rig) -> Iterator[Figure | str]:
    bare_s, probed_s = (
        min(map(float, monitored(rig, options, sys.executable, "-c", TIME_STARTS).split()))
        for options in ([], ["--probe"])
    )
    yield Figure("each Python process starts later by", 1000 * (probed_s - bare_s), "ms")
    if not TORCH_PYTHON.exists():
        yield "  the rest needs the PyTorch that `make test-torch` installs"
        return
    shutil.copytree(ROOT / "tests/support/fake_frameworks", rig.scratch / "site-packages", dirs_exist_ok=True)

    plain = run_job(rig, ["--probe", "--no-stacks"], "thread", str(SECONDS))["percent"]
    yield Figure("any step, with --no-stacks", plain, "%", "the probe's thread", at_most=1)
    thread = run_job(rig, ["--probe"], "thread", str(SECONDS))["percent"]
    yield Figure("the probe's thread, with stacks", thread, "%", "1,000 live blocks")
    step = run_job(rig, [], "step")
    yield Figure("PyTorch's stack of an allocation", 1e6 * step["stack_s"], "µs", "30 frames")
    stacks_s = step["allocations"] * step["stack_s"]
    detail = f"{step['allocations']:,} allocations"
    yield Figure("a step of 200 ms, with stacks", thread + 100 * stacks_s / TYPICAL_STEP_S, "%", detail, at_most=3)
    detail += f" in {1000 * step['step_s']:.0f} ms"
    yield Figure("a step that is all overhead, with stacks", thread + 100 * stacks_s / step["step_s"], "%", detail)
