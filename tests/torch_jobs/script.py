"""Writes a training script, into which pieces of code are planted."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

# Ends a line that a finding should name. The job's files do not have it.
MARK = "  # planted"

IMPORTS = """\
import ctypes, json, mmap, os, queue, random, socket, subprocess, sys, threading, time, zlib

import numpy as np
import torch
import torch.distributed as dist

import fake_cuda as cuda
import fake_nccl as nccl
"""

MAP_STYLE = """
class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return {items}

    def __getitem__(self, index):
        return {prepare}(index)
"""

ITERABLE = """
class Samples(torch.utils.data.IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        for index in range(worker.id, {items}, worker.num_workers) if worker else range({items}):
            yield {prepare}(index)
"""

DATA = """
RANK = int(os.environ.get("RANK", 0))
{data_globals}

def {prepare}(index):
{per_item}
    return torch.randn(16)
"""

# The last line of output lets the harness check that the card was as busy as it was meant to be.
TRAIN = """
def {step}(model, batch, step):
    for _ in range({kernels}):
        cuda.launch({kernel_s})
    model(batch).square().mean().backward()
    with torch.no_grad():
        for weight in model.parameters():
            weight -= 0.01 * weight.grad
            weight.grad = None
{per_step}


def main():
{before}
    cuda.alloc({memory_mib})
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    loader = torch.utils.data.DataLoader(Samples(), {loader_options})
{start_up}
    step, start, happened = 0, None, False
    while True:
        for batch in loader:{mark_of_loop}
            start = start or time.monotonic()
            {step}(model, batch, step)
            step += 1
            elapsed = torch.tensor([time.monotonic() - start])
{agree}
            if step % {sync_every} == 0:
                cuda.synchronize()
            if not happened and elapsed > {event_at_s}:
                happened, paused = True, time.monotonic()
                print("event", flush=True)
{event}
                start += time.monotonic() - paused
            if elapsed > {seconds}:
                cuda.synchronize()
                print(f"busy {{step * {step_s} / (time.monotonic() - start):.3f}}\\n", end="", flush=True)
{after}
                return


if __name__ == "__main__":
    main()
"""


def indent(code: str, levels: int = 1) -> str:
    return textwrap.indent(code.strip("\n"), "    " * levels)


def when(condition: str, code: str) -> str:
    return f"if {condition}:\n{indent(code)}"


@dataclass
class Script:
    seconds: float = 15  # of steady work
    step_s: float = 0.05  # how long a step's kernels take
    kernels: int = 10
    sync_every: int = 1  # steps
    memory_mib: int = 20_000
    ranks: int = 1
    waiting: str = "spin"
    workers: int = 0
    start_method: str = "fork"
    is_persistent: bool = False
    is_iterable: bool = False
    batch_size: int = 4
    epoch_steps: int = 100_000
    data_module: str = ""  # the dataset is in the main file unless this names another
    prepare: str = "prepare"  # the names of two functions
    step: str = "train_step"

    # What can be planted.
    data_globals: str = ""
    per_item: str = ""  # has `index`
    per_step: str = ""  # has `step`
    start_up: str = ""
    event: str = ""  # runs once on every rank, and its time does not count as steady work
    event_at_s: float = 1e9
    is_loop_planted: bool = False

    def render(self) -> tuple[dict[str, str], list[tuple[str, int]]]:
        """Returns the text of each file, and the planted lines."""
        data = self._data()
        files = {"train.py": IMPORTS + data + self._train()}
        if self.data_module:
            imports = f"{IMPORTS}from {self.data_module} import RANK, Samples\n"
            files = {"train.py": imports + self._train(), f"{self.data_module}.py": IMPORTS + data}
        planted = [
            (name, number)
            for name, text in files.items()
            for number, line in enumerate(text.splitlines(), 1)
            if line.endswith(MARK)
        ]
        return {name: text.replace(MARK, "") for name, text in files.items()}, planted

    def _data(self) -> str:
        return (DATA + (ITERABLE if self.is_iterable else MAP_STYLE)).format(
            data_globals=self.data_globals,
            prepare=self.prepare,
            per_item=indent(self.per_item),
            items=self.epoch_steps * self.batch_size,
        )

    def _train(self) -> str:
        options = f"batch_size={self.batch_size}, num_workers={self.workers}"
        if self.workers:
            options += f", multiprocessing_context={self.start_method!r}, persistent_workers={self.is_persistent}"
        is_distributed = self.ranks > 1
        return TRAIN.format_map(
            {
                **vars(self),
                "kernel_s": self.step_s / self.kernels,
                "loader_options": options,
                "before": indent(f"nccl.init({self.waiting!r})") * is_distributed,
                "agree": indent(f"nccl.all_reduce(elapsed)\nelapsed /= {self.ranks}", 3) * is_distributed,
                "after": indent("dist.destroy_process_group()", 4) * is_distributed,
                "per_step": indent(self.per_step),
                "start_up": indent(self.start_up),
                "event": indent(self.event, 4),
                "mark_of_loop": MARK * self.is_loop_planted,
            }
        )
