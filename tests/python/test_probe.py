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


def test_metrics_have_the_largest_process_of_each_card(script, processes):
    job = script("""\
        import gpuvane, json, subprocess, sys, torch
        with gpuvane.monitor(interval=20, probe=True) as run:
            kept = torch.empty(mib=30)
            subprocess.run([sys.executable, "-c", "import torch; x = torch.empty(mib=50)"], check=True)
        print(json.dumps(run.summary.to_metrics("")))
        """)
    metrics = json.loads(processes.run(*job).stdout)
    assert (metrics["probe/gpu0/max_allocated_mib"], metrics["probe/gpu0/failed_allocations"]) == (50, 0)


def deaths_in(summary):
    return [finding for finding in summary["findings"] if finding["kind"] == "died"]


def test_an_exception_that_ends_the_block_is_explained_to_that_run_alone(script, processes, gpuvane):
    job = script("""\
        import contextlib, gpuvane, torch
        def watch(name, probe=True):
            return gpuvane.monitor(interval=20, output=name, probe=probe)
        with watch("outer.gpv"):
            with contextlib.suppress(torch.OutOfMemoryError), watch("memory.gpv") as run:
                kept = [torch.empty(mib=300) for _ in range(3)]
                torch.empty(mib=200)
            print([finding.kind for finding in run.summary.findings])
            with contextlib.suppress(KeyError), watch("key.gpv"), watch("unprobed.gpv", probe=False):
                {}["label"]
            with contextlib.suppress(KeyboardInterrupt), watch("stopped.gpv"):
                raise KeyboardInterrupt
        watch("open.gpv")
        raise ValueError("bad \\udc80 shape\\nof a batch")
        """)
    result = processes.run(*job, env={"FAKE_TORCH_CAPACITY_MIB": 1000})
    assert (result.returncode, result.stdout) == (1, "['died']\n")
    (memory,), (key,), (uncaught,) = (
        deaths_in(gpuvane.json("report", f"{name}.gpv")) for name in ["memory", "key", "open"]
    )
    assert (memory["cause"], memory["gpu"], memory["exit_status"]) == ("gpu_oom", 0, None)
    assert (memory["where"]["line"], memory["requested_mib"]) == (7, 200)
    assert [(held["line"], held["blocks"], held["mib"]) for held in memory["memory_lines"]] == [(6, 3, 900)]
    assert (key["message"], key["where"]["line"]) == ("An exception ended the run: KeyError: 'label'", 10)
    assert (uncaught["last_error"], uncaught["where"]["line"]) == ("ValueError: bad ? shape", 14)
    for name in ["outer", "unprobed", "stopped"]:
        assert not deaths_in(gpuvane.json("report", f"{name}.gpv")), name


def test_the_ranks_of_a_node_report_to_its_one_run(sim, script, processes, gpuvane):
    sim.load("h100", "h100")
    rank = script("""\
        import contextlib, gpuvane, os, time, torch
        number = int(os.environ["LOCAL_RANK"])
        with contextlib.suppress(RuntimeError), gpuvane.monitor(interval=0.05, output="run.gpv", probe=True):
            kept = torch.empty(mib=100 * (number + 1), device=number)
            print(os.environ["GPUVANE_PROBE"].split(",")[2])
            open(f"entered-{number}", "w").close()
            while not os.path.exists(f"entered-{1 - number}"):
                time.sleep(0.01)
            if number == 1:
                torch.empty(mib=100_000, device=1)
        """)
    launch = """
import json, os, subprocess, sys
ranks = [subprocess.Popen(json.loads(sys.argv[1]), env={**os.environ, "RANK": n, "LOCAL_RANK": n}) for n in "01"]
sys.exit(max([rank.wait() for rank in ranks]))
"""
    env = {"LOCAL_WORLD_SIZE": 2, "FAKE_TORCH_DEVICES": 2}
    result = processes.run(rank[0], "-c", launch, json.dumps(list(map(str, rank))), env=env)
    assert (result.returncode, result.stderr) == (0, "")
    summary = gpuvane.json("report", "run.gpv")
    assert {use["gpu"]: use["max_allocated_mib"] for use in summary["probe"]["allocators"]} == {0: 100, 1: 200}
    assert [(death["cause"], death["gpu"]) for death in deaths_in(summary)] == [("gpu_oom", 1)]
    wait_until(lambda: not Path(result.stdout.split()[0]).exists(), "the socket to be removed")
