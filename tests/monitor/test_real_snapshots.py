"""The probe's sums by line, on snapshots that PyTorch wrote on real cards.

The probe reads a snapshot's blocks. What is expected comes from its other half, the log of allocations and frees.
The snapshots are in the captures' `pytorch-snapshots`, or in the folder that GPUVANE_SNAPSHOTS names.
"""

import importlib.util
import os
import pickle
from collections import defaultdict
from pathlib import Path

import pytest

from support.probe_listener import PROBE_SOURCE

pytestmark = pytest.mark.release_only

NAMED_FOLDER = os.environ.get("GPUVANE_SNAPSHOTS")  # a test does not see such variables


class DataOnly(pickle.Unpickler):
    def find_class(self, module, name):
        raise pickle.UnpicklingError(f"{module}.{name} is no plain data")


def replay(events):
    """The sizes that were asked for by the allocations which are still live, by line."""
    live = {}
    for event in events:
        if event["action"] == "alloc":
            live[event["addr"]] = event
        elif event["action"] == "free_requested":
            live.pop(event["addr"], None)
    sizes = defaultdict(list)
    for event in live.values():
        own = [f for f in event["frames"] if f["filename"].endswith(".py") and "/lib/python3" not in f["filename"]]
        if own:
            sizes[own[0]["filename"], own[0]["line"], own[0]["name"]].append(event["size"])
    return sizes


def test_the_lines_are_those_of_the_log(captures):
    folder = Path(NAMED_FOLDER or captures / "pytorch-snapshots")
    if not folder.is_dir():
        pytest.skip("no snapshots; set GPUVANE_SNAPSHOTS")
    spec = importlib.util.spec_from_file_location("lines", PROBE_SOURCE / "_gpuvane_probe/lines.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    compared = 0
    for path in sorted(folder.glob("*.pickle")):
        with path.open("rb") as file:
            snapshot = DataOnly(file).load()
        lines = module.live_lines(snapshot["segments"], module.UserCode())[0]
        expected = replay(snapshot["device_traces"][0])
        assert {place: blocks for place, _, blocks in lines} == {at: len(sizes) for at, sizes in expected.items()}, path
        for place, size, _ in lines:
            # A block is rounded up to 512 bytes, and one over 1 MiB keeps a remainder of up to 1 MiB.
            least = sum(-(-asked // 512) * 512 for asked in expected[place])
            assert least <= size <= least + sum(1 << 20 for asked in expected[place] if asked > 1 << 20), path
        assert sum(size for _, size, _ in lines) <= sum(segment["allocated_size"] for segment in snapshot["segments"])
        compared += len(lines)
    assert compared
