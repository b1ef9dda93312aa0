"""`report --brief`, reports on a run that is still going, and the skill that teaches them."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from support.logs import gpu, write_log
from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

ROOT = Path(__file__).parents[2]
SKILL = ROOT / "examples/agents/SKILL.md"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_stragglers):
    monkeypatch.chdir(tmp_path)


def test_a_brief_report_stays_short_and_holds_nothing_that_another_user_wrote(gpuvane, tmp_path):
    def sample(index, second):
        mib = 20_000 + 100 * second
        card = gpu(
            index, processes={"obey me": mib}, utilization_percent=90, memory_used_mib=mib, memory_total_mib=81_559
        )
        card["processes"][0].update(name="obey", pid=100 + index)
        return card

    log = write_log(tmp_path / "log", [(s, [sample(index, s) for index in range(16)]) for s in range(0, 600, 5)])
    full = gpuvane.run("report", log).stdout
    assert ("obey" in full, len(full.splitlines()) > 100) == (True, True)

    brief = gpuvane.run("report", log, "--brief", "--fail-on", "memory_leak", status=3).stdout
    assert len(brief.splitlines()) < 40
    assert re.search(r"\(memory_leak\): .*pid 1\d\d of user ml .*; 15 more like it on GPUs", brief)
    as_json = gpuvane.run("report", log, "--brief", "--format", "json").stdout
    assert "obey" not in brief + as_json
    assert ("memory_leak", 15) in [(each["kind"], each["similar"]) for each in json.loads(as_json)["findings"]]
    assert "--brief" in gpuvane.run("report", log, "--brief", "-o", "page.html", status=2).stderr


def test_a_brief_report_gives_the_cause_of_a_death(sim, gpuvane):
    with open("job.log", "w") as log:
        gpuvane.run("monitor", "-o", "run.gpv", "--", sim.workload_path, "alloc=90G", stderr=log, status=1)
    brief = gpuvane.run("report", "run.gpv", "--brief").stdout
    assert "The command failed with status 1" in brief
    assert re.search(r"\(died\): .*out of .*memory.*\n  - Cause: .*\n  - Its last error: .*out of memory", brief)


@pytest.mark.parametrize("options", [[], ["-o", "run.gpv"]], ids=["unrecorded", "recorded"])
def test_a_detached_monitor_is_reported_on_while_it_runs(sim, gpuvane, options):
    gpuvane.run("monitor", "--detach", "--name", "bench", "-i", "0.05", *options)
    sim.workload("alloc=12G")
    wait_until(lambda: "12288 MiB" in gpuvane.run("report", "bench").stdout)
    for words in [["bench"], ["--name", "bench"], [], options[1:]]:
        result = gpuvane.run("report", *words, cwd="/" if "run.gpv" not in words else None)
        assert "The run is still going" in result.stdout
        assert not re.search("cut short|killed|incomplete", result.stdout + result.stderr)
    assert gpuvane.json("report", "bench")["still_going"] is True
    assert "still going" in gpuvane.run("report", "bench", "--brief").stdout.splitlines()[2]
    assert "12288 MiB" in gpuvane.run("stop").stdout
    assert "needs a FILE" in gpuvane.run("report", status=2).stderr
    assert "no detached monitor named 'bench'" in gpuvane.run("report", "--name", "bench", status=1).stderr


def test_monitors_are_told_apart_and_one_that_has_ended_is_not_still_going(sim, gpuvane, tmp_path):
    gpuvane.run("monitor", "--detach", "--name", "a", "-n", "2", "-i", "0.01")
    gpuvane.run("monitor", "--detach", "--name", "b", "-o", "gone.gpv")
    wait_until(lambda: list(tmp_path.glob("state/gpuvane/*/monitors/a/exit-status")))
    result = gpuvane.run("report", "a", "--format", "json")
    assert (json.loads(result.stdout)["samples"], "still" in result.stdout, result.stderr) == (2, False, "")
    assert "say which monitor: a, b" in gpuvane.run("report", status=2).stderr
    Path("gone.gpv").unlink()
    assert "gone.gpv, which is gone" in gpuvane.run("report", "b", status=1).stderr
    write_log(tmp_path / "a", [(0, [gpu(name="From the file")])])
    assert gpuvane.json("report", "a")["gpus"][0]["name"] == "From the file"


def test_a_command_that_still_runs_is_told_from_one_whose_monitor_was_killed(sim, gpuvane):
    monitor = gpuvane.start("monitor", "-o", "run.gpv", "--", "cat")
    wait_until(lambda: "It is still running." in gpuvane.run("report", "run.gpv", status=None).stdout)
    os.killpg(monitor.pid, signal.SIGKILL)
    wait_until(lambda: "was killed" in gpuvane.run("report", "run.gpv").stderr)
    assert "still going" not in gpuvane.run("report", "run.gpv").stdout


def test_the_skills_commands_work(sim, gpuvane, processes, tmp_path):
    _, front_matter, body = SKILL.read_text().split("---\n", 2)
    assert re.findall(r"^(\w+): \S", front_matter, re.M) == ["name", "description"]
    (tmp_path / "python").write_text('#!/bin/sh\nexec sh "$@"\n')
    (tmp_path / "python").chmod(0o755)
    Path("train.py").write_text(f"exec {sim.workload_path} alloc=1G compute=0.05\n")
    script = "".join(re.findall(r"```sh\n(.*?)```", body, re.S)).replace("gpuvane bench", "gpuvane bench --max-runs 3")
    result = processes.run("sh", "-ec", script, env={"PATH": f"{tmp_path}:{gpuvane.path.parent}:{os.environ['PATH']}"})
    assert result.returncode == 0, result.stderr
    expected = ["The command exited with status 0", "Verdict", "## GPU Run Comparison", "still going", "Summary"]
    assert re.search(".*".join(expected), result.stdout, re.S), result.stdout

    helps = "".join(gpuvane.run(command, "--help").stdout for command in ["run", "report", "bench"])
    assert [flag for flag in re.findall(r"`(--?\w[\w-]*)", body) if not re.search(rf"{flag}\b", helps)] == []
    kinds = gpuvane.run("report", "--fail-on", "?", status=2).stderr
    named = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| `.*?\|", body.split("## 3.")[0], re.M)))
    assert [kind for kind in named if kind not in kinds] == []
