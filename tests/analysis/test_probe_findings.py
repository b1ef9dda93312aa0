"""Real Python jobs with a stand-in for the allocator under `monitor --probe`, and the reports of their recordings."""

import json
import sys
import textwrap
from pathlib import Path

import pytest

from support.fake_frameworks import install_fake_frameworks

# It keeps every other one of 40 blocks, so that half of what it has reserved is free but in pieces of 100 MiB.
FRAGMENTING = """
    import time, torch
    torch.empty(mib=4000)
    blocks = [torch.empty(mib=100) for _ in range(40)]  # holds
    del blocks[::2]
    time.sleep(0.5)
    torch.empty(mib=1500)  # asks
"""


@pytest.fixture
def probed(sim, gpuvane, tmp_path, monkeypatch):
    """Runs a script, and returns its summary and a function that finds a line by its comment."""
    monkeypatch.chdir(tmp_path)
    sim.load("h100", "h100")
    sim.install_fake_cuda()
    install_fake_frameworks(sim.scenario_path.parent / "site-packages")

    def run(code, status, name="train.py"):
        lines = textwrap.dedent(code).splitlines()
        (tmp_path / name).write_text("\n".join(lines))
        command = ["env", "CUDA_VISIBLE_DEVICES=1", "FAKE_TORCH_CAPACITY_MIB=5000", sys.executable, name]
        gpuvane.run(
            "monitor", "--probe", "-i", 0.1, "--summary", "s.json", "-o", "run.gpv", "--", *command, status=status
        )
        summary = json.loads(Path("s.json").read_text())
        assert gpuvane.json("report", "run.gpv") == summary
        return summary, lambda mark: 1 + next(i for i, text in enumerate(lines) if text.endswith(f"# {mark}"))

    return run


def deaths(summary):
    return [finding for finding in summary["findings"] if finding["kind"] == "died"]


def test_running_out_of_memory_is_explained_in_every_format(probed, gpuvane):
    summary, line = probed(FRAGMENTING, 1, name="x<i>train.py")
    (died,) = deaths(summary)
    assert (died["cause"], died["gpu"], died["where"]["line"]) == ("gpu_oom", 1, line("asks"))
    assert (died["requested_mib"], died["fragmented_mib"], died["fragmentation"]) == (1500, 2000, True)
    assert [(held["line"], held["blocks"], held["mib"]) for held in died["memory_lines"]] == [(line("holds"), 20, 2000)]
    (allocator,) = summary["probe"]["allocators"]
    assert (allocator["gpu"], allocator["max_reserved_mib"], allocator["retries"]) == (1, 4000, 1)

    markdown = gpuvane.run("report", "run.gpv").stdout
    assert "holds 2000 MiB in 20 blocks" in markdown
    assert "Max Fragmented" in markdown
    html = gpuvane.run("report", "run.gpv", "--format", "html").stdout
    assert "expandable_segments:True" in html
    assert "x<i>" not in markdown + html

    assert gpuvane.json("report", "run.gpv", "--gpus", 0)["probe"]["allocators"] == []
    assert gpuvane.json("report", "run.gpv", "run.gpv")["probe"]["allocators"][0]["failed_allocations"] == 2


def test_an_error_that_was_caught_is_no_death_and_one_that_was_not_is_the_last_error(probed):
    code = """
        import torch
        try:
            torch.empty(mib=9000)
        except torch.OutOfMemoryError:
            pass
        {}["label"]  # fails
    """
    summary, line = probed(code, 1)
    (died,) = deaths(summary)
    assert (died["cause"], died["last_error"], died["where"]["line"]) == ("unknown", "KeyError: 'label'", line("fails"))
    assert summary["probe"]["allocators"][0]["failed_allocations"] == 1


def test_a_job_that_kept_the_probe_out_is_told_so_plainly(sim, gpuvane):
    printed = gpuvane.run("monitor", "--probe", "-q", "--", sys.executable, "-I", "-c", "pass").stderr
    assert '- The probe did not load in "' in printed
    assert "python -I ignores PYTHONPATH." in printed


def test_without_the_probe_a_lack_of_memory_leads_to_it(sim, gpuvane, processes, tmp_path):
    sim.install_fake_cuda()
    code = "import fake_cuda, time; fake_cuda.alloc(2000); time.sleep(0.5); exit('CUDA out of memory')"
    monitor = [gpuvane.path, "monitor", "-q", "-i", "0.05", "--", sys.executable, "-c", code]
    processes.run("sh", "-c", '"$@" 2>"$0"', tmp_path / "errors", *monitor)
    assert "`gpuvane monitor --probe` names the lines" in (tmp_path / "errors").read_text()


def test_where_the_probe_could_not_load_is_told_also_in_an_excerpt(gpuvane):
    path = Path(__file__).parents[1] / "compatibility/fixtures/recording-v1-probe.gpv"
    (problem,) = gpuvane.json("report", path)["probe"]["problems"]
    assert gpuvane.json("report", path, "--from", 12)["probe"]["problems"] == [problem]
    assert "Probe: " in gpuvane.run("report", path).stdout


def test_the_charts_have_the_allocator_and_the_line(gpuvane):
    path = Path(__file__).parents[1] / "compatibility/fixtures/recording-v1-probe.gpv"
    svg = gpuvane.run("report", path, "--format", "svg").stdout
    for text in ["Allocated and reserved", "Live tensors by line", "train.py:8 in step"]:
        assert text in svg
