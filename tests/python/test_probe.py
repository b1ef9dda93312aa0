"""gpuvane.monitor(probe=True), with a stand-in for PyTorch."""

import json
import os
from pathlib import Path

import pytest

from support.fake_frameworks import install_fake_frameworks
from support.programs import wait_until

pytestmark = [pytest.mark.quick_driver, pytest.mark.usefixtures("no_stragglers")]


@pytest.fixture(autouse=True)
def frameworks(sim, package_on_path, tmp_path, monkeypatch):
    install_fake_frameworks(tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", f"{os.environ['PYTHONPATH']}:{tmp_path / 'site-packages'}")
    monkeypatch.chdir(tmp_path)


def test_it_reads_this_process_and_its_children_and_leaves_all_as_it_was(script, processes, gpuvane):
    result = processes.run(
        *script("""\
        import gpuvane, os, subprocess, sys, torch
        early = torch.empty(mib=20)
        before = dict(os.environ)
        for name in ["first.gpv", "second.gpv"]:
            with gpuvane.monitor(interval=20, output=name, probe=True):
                socket = os.environ["GPUVANE_PROBE"].split(",")[2]
                kept = torch.empty(mib=30)
                subprocess.run([sys.executable, "-c", "import torch; x = torch.empty(mib=50)"], check=True)
            del kept
            print(dict(os.environ) == before, torch.allocator.history, os.path.exists(socket))
        with gpuvane.monitor(probe=True):
            torch.cuda.memory._record_memory_history()
        print(torch.allocator.history, len(torch.allocator.observers))
        """)
    )
    assert (result.stdout, result.stderr) == ("True None False\n" * 2 + "all 1\n", "")
    for name in ["first.gpv", "second.gpv"]:
        probe = gpuvane.json("report", name)["probe"]
        assert probe["problems"] == []
        assert len({use["pid"] for use in probe["allocators"] if use["gpu"] == 0}) == 2


def test_the_ranks_of_a_node_report_to_its_one_run(sim, script, processes, gpuvane):
    sim.load("h100", "h100")
    rank = script("""\
        import gpuvane, os, torch
        number = int(os.environ["LOCAL_RANK"])
        with gpuvane.monitor(interval=0.05, output="run.gpv", probe=True):
            kept = torch.empty(mib=100 * (number + 1), device=number)
            print(os.environ["GPUVANE_PROBE"].split(",")[2])
        """)
    launch = """
import json, os, subprocess, sys
ranks = [subprocess.Popen(json.loads(sys.argv[1]), env={**os.environ, "RANK": n, "LOCAL_RANK": n}) for n in "01"]
sys.exit(max([rank.wait() for rank in ranks]))
"""
    env = {"LOCAL_WORLD_SIZE": 2, "FAKE_TORCH_DEVICES": 2}
    result = processes.run(rank[0], "-c", launch, json.dumps(list(map(str, rank))), env=env)
    assert (result.returncode, result.stderr) == (0, "")
    allocators = gpuvane.json("report", "run.gpv")["probe"]["allocators"]
    assert {use["gpu"]: use["max_allocated_mib"] for use in allocators} == {0: 100, 1: 200}
    wait_until(lambda: not Path(result.stdout.split()[0]).exists(), "the socket to be removed")
