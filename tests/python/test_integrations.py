"""Metrics for loggers, the notebook's table and the pytest plugin. The callbacks are tested in tests/training."""

import re
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest

import gpuvane as gv
from support.fake_frameworks import install_fake_frameworks
from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

LOG = """\
timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]
2026/03/01 10:00:00.000, 0, 10 %, 100 MiB, 100 W
2026/03/01 10:00:00.000, 3, [N/A], 200 MiB, [N/A]
2026/03/01 10:00:02.000, 0, 30 %, 300 MiB, 100 W
2026/03/01 10:00:02.000, 3, [N/A], 400 MiB, [N/A]
"""


def test_metrics_are_the_summarys_figures_without_the_unknown_ones(tmp_path):
    (tmp_path / "gpu.csv").write_text(LOG)
    assert gv.load(tmp_path / "gpu.csv").summary.to_metrics(prefix="") == {
        "duration_s": 2,
        "samples": 2,
        "gpu0/energy_j": 200,
        "gpu0/mean_utilization_percent": 20,
        "gpu0/max_utilization_percent": 30,
        "gpu0/mean_memory_used_mib": 200,
        "gpu0/max_memory_used_mib": 300,
        "gpu0/mean_power_w": 100,
        "gpu0/max_power_w": 100,
        "gpu3/mean_memory_used_mib": 300,
        "gpu3/max_memory_used_mib": 400,
        "findings/critical": 0,
        "findings/warning": 0,
    }


def test_any_phase_gets_a_key_of_its_own_that_every_logger_takes(sim):
    names = ["a b", "a/b", "a_b_2", "../..", "評価", "x" * 256, "x" * 255, "a:b(c)%"]
    with gv.monitor(interval=0.01) as run, gv.watch("last_xid", 0.01) as watch:
        for name in names:
            run.phase(name)
        sim.xid(79)
        wait_until(lambda: watch.latest().gpus[0].last_xid == 79)
        sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 4)
    metrics = run.summary.to_metrics()
    assert sum(key.endswith("/times") for key in metrics) == len(run.summary.phases) >= len(names)
    assert all(re.fullmatch(r"gpuvane(/\w+)+", key, re.ASCII) and len(key) <= 250 for key in metrics)
    assert not {str(folder) for key in metrics for folder in Path(key).parents} & set(metrics)
    assert {type(value) for value in metrics.values()} == {float}
    assert (metrics["gpuvane/findings/xid"], metrics["gpuvane/findings/critical"]) == (1, 1)


def test_a_snapshot_is_a_table_in_which_a_command_stays_text(sim, tmp_path):
    sim.load("h100", "h200-mig")
    hostile = "<img src=x onerror=alert(1)>&"
    sim.workload_path, program = tmp_path / hostile, sim.workload_path
    sim.workload_path.symlink_to(program)
    job = sim.workload("alloc=2G", "load=40", visible=0)
    page = ElementTree.fromstring(gv.snapshot()._repr_html_())
    tables = {}
    for table in page.iter("table"):
        head, *rows = [[cell.text for cell in row] for row in table.iter("tr")]
        tables[table.find("caption").text.split()[0]] = [dict(zip(head, row, strict=True)) for row in rows]
    whole, divided = tables["GPUs"]
    assert (whole["gpu"], whole["memory_used_mib"], whole["utilization_percent"]) == ("0", "2048", "40")
    assert divided["utilization_percent"] == "unknown (not supported)"
    assert {instance["gpu"] for instance in tables["Instances"]} == {"1"}
    (process,) = [process for process in tables["Processes"] if process["pid"] == str(job.pid)]
    assert hostile in process["command"]
    assert page.find(".//img") is None


def test_importing_gpuvane_loads_no_framework_and_registers_no_plugin(processes):
    listing = "import sys, gpuvane; print(*sys.modules)"
    loaded = set(processes.run(sys.executable, "-c", listing).stdout.split())
    assert "gpuvane" in loaded
    assert not loaded & {"pytest", "torch", "lightning", "transformers", "gpuvane._node_client", "gpuvane._training"}
    assert "pytest11" not in (Path(__file__).parents[2] / "pyproject.toml").read_text()


USERS_TESTS = """
    import os, fake_cuda, pytest, torch

    @pytest.mark.gpuvane("max_memory>4G")
    def test_under():
        fake_cuda.alloc(1024)

    @pytest.mark.gpuvane("max_memory>4G")
    def test_over():
        fake_cuda.alloc(8192)

    @pytest.mark.gpuvane("max_memory>4G")
    def test_own_failure():
        raise KeyError("mine")

    @pytest.mark.gpuvane("max_memroy>4G")
    def test_misspelt():
        pass

    def test_brief(gpu_monitor):
        gpu_monitor.phase("anything")

    @pytest.mark.gpuvane("xid", probe=True)
    def test_probed():
        assert os.environ["GPUVANE_PROBE"]

    @pytest.mark.gpuvane(probe=True)
    def test_too_large():
        kept = torch.empty(mib=300)
        torch.empty(mib=100_000)

    def test_unwatched():
        assert "GPUVANE_PROBE" not in os.environ
        assert not __import__("gpuvane")._monitor._running
"""


def test_the_plugin_fails_a_test_that_passes_its_ceiling(sim, processes, tmp_path, monkeypatch):
    sim.install_fake_cuda()
    install_fake_frameworks(sim.scenario_path.parent / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(Path(gv.__file__).parents[1]), prepend=":")
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["gpuvane.pytest_plugin"]\n')
    (tmp_path / "test_mine.py").write_text(textwrap.dedent(USERS_TESTS))
    printed = processes.run(sys.executable, "-m", "pytest", "-v", "--strict-markers", cwd=tmp_path).stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+) ", printed)) == {
        "under": "PASSED",
        "over": "FAILED",
        "own_failure": "FAILED",
        "misspelt": "FAILED",
        "brief": "PASSED",
        "probed": "PASSED",
        "too_large": "FAILED",
        "unwatched": "PASSED",
    }, printed
    for words in ["The check 'max_memory>4G' tripped", "KeyError: 'mine'", "max_memroy", "too short to judge"]:
        assert words in printed
    assert re.search(r"Live tensors: 300 MiB from \S+test_mine.py:\d+ in test_too_large", printed)
    assert printed.count("Captured gpuvane call") == 1
    assert "traceback entries are hidden" not in printed
