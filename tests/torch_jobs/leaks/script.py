"""Writes a small training script, into which a leak or a healthy use of memory is planted."""

from __future__ import annotations

from dataclasses import dataclass, field

from torch_jobs.script import MARK, indent

IMPORTS = """\
import collections, copy, functools, os, random, time

import torch
from torch import nn
"""

SEQUENTIAL = """
def make_model():
    return nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, {outputs}))
"""

OWN_MODULE = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(64, 64), nn.Linear(64, 64)
        self.head = nn.Linear(64, {outputs})

    def forward(self, x):
        x = nn.functional.gelu(self.first(x)){mark_of_graph}
        x = x + nn.functional.gelu(self.second(x)){mark_of_graph}
        return self.head(x){mark_of_output}


def make_model():
    return Net()
"""

# The steps keep to a timetable, so that a busy machine does not bend the growth. The script tells what was live after
# each, which lets the harness check that the planting worked.
TRAIN = """
import cuda_on_cpu
import fake_cuda

STEPS, STEP_S = {steps}, {step_s}
{helpers}

def wait_until(moment):
    time.sleep(max(moment - time.monotonic(), 0))


def main():
    cuda_on_cpu.start(scale={scale})
    os.nice(5)  # so that a busy machine delays the steps before it delays the samples
    random.seed({seed})
    fake_cuda.alloc(500)
    torch.empty({cached_mib} * 2**20 // {scale}, dtype=torch.uint8)
    model = make_model()
    optimizer = torch.optim.{optimizer}
{start_up}
    start = time.monotonic()
    for step in range(STEPS):
        fake_cuda.launch(0.8 * STEP_S)
        inputs = torch.randn({batch}, 64){mark_of_inputs}
        output = model(inputs){mark_of_call}
        loss = output.square().mean()
        wait_until(start + (step + random.uniform(0, {busy_share})) * STEP_S)
        loss.backward()
        if step % {accumulation} == 0:
            optimizer.step()
            optimizer.zero_grad()
{per_step}
        print(torch.cuda.memory_allocated() / 2**20, file=LIVE, flush=True)
        wait_until(start + (step + 1) * STEP_S)
{at_end}


with open("live_mib.txt", "w") as LIVE:
    main()
"""


@dataclass
class Script:
    seed: int
    steps: int
    step_s: float
    scale: int  # each byte of a tensor counts as this many
    batch: str
    outputs: int
    optimizer: str
    busy_share: float  # a step's activations are live for up to this much of it
    cached_mib: int = 0  # taken and freed at the start, so that the driver sees no growth
    model_file: str = "train.py"
    has_own_module: bool = False
    accumulation: int = 1

    # What can be planted. The pieces have `model`, and `per_step` also `step`, `inputs`, `output` and `loss`.
    helpers: list[str] = field(default_factory=list)
    start_up: list[str] = field(default_factory=list)
    per_step: list[str] = field(default_factory=list)
    at_end: list[str] = field(default_factory=list)
    keeps_output: bool = False  # the line that makes the model's output is the planted one
    keeps_graph: bool = False  # so is any line of the model's forward pass
    keeps_inputs: bool = False  # and the line that makes each batch

    def render(self) -> tuple[dict[str, str], list[tuple[str, int]]]:
        """Returns the text of each file, and the lines at which the leaked tensors are allocated."""
        values = {
            **vars(self),
            "helpers": "\n".join(self.helpers),
            "start_up": indent("\n".join(self.start_up)),
            "per_step": indent("\n".join(self.per_step), 2),
            "at_end": indent("\n".join(self.at_end)),
            "mark_of_call": MARK * (self.keeps_output and not self.has_own_module),
            "mark_of_output": MARK * (self.keeps_output or self.keeps_graph),
            "mark_of_inputs": MARK * self.keeps_inputs,
            "mark_of_graph": MARK * self.keeps_graph,
        }
        model = (OWN_MODULE if self.has_own_module else SEQUENTIAL).format_map(values)
        files = {self.model_file: IMPORTS + model}
        start = files.get("train.py", f"{IMPORTS}from {self.model_file.removesuffix('.py')} import make_model\n")
        files["train.py"] = start + TRAIN.format_map(values)
        planted = [
            (name, number)
            for name, text in files.items()
            for number, line in enumerate(text.splitlines(), 1)
            if line.endswith(MARK)
        ]
        return {name: text.replace(MARK, "") for name, text in files.items()}, planted
