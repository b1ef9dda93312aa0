"""The keys and columns of what describes jobs, benchmarks, the history and other hosts.

See test_interface.py for how promises are kept and added.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest
from compatibility.test_interface import check_promises, keys_of

from support.programs import wait_until

FIXTURES = Path(__file__).parent / "fixtures"
HUNG = FIXTURES / "recording-v1-hung.gpv"
THAT_NIGHT = ("--from", "2026-03-01 22:00", "--to", "2026-03-02 02:00")
# Under Yama, only an ancestor could read its stack without PR_SET_PTRACER_ANY.
LETS_ANYONE_READ_IT = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0); print(); input()"

pytestmark = [pytest.mark.release_only, pytest.mark.usefixtures("no_stragglers")]


@pytest.fixture(autouse=True)
def state(sim, gpuvane, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("state/gpuvane", gpuvane.json("status")["host"])
    folder.mkdir(parents=True, mode=0o700)
    shutil.copytree(FIXTURES / "history-v1", folder / "history").chmod(0o700)
    shutil.copytree(FIXTURES / "submitted-v1", folder / "jobs").chmod(0o700)


def keys_in(documents):
    return [key for name, document in documents.items() for key in keys_of(document, f"{name}: ")]


def without(document, *keys):
    """Leaves out the contents of these keys, which are promised elsewhere or are only words."""
    return {key: None if key in keys else value for key, value in document.items()}


def test_what_is_made_from_stored_files(gpuvane):
    samples = gpuvane.run("report", HUNG, "--format", "jsonl").stdout.splitlines()
    copies = [shutil.copy(HUNG, f"{number}.gpv") for number in range(4)]
    facts = keys_in(
        {
            "report of a job": without(gpuvane.json("report", HUNG), "findings"),
            "report of a probe": {"probe": gpuvane.json("report", FIXTURES / "recording-v1-probe.gpv")["probe"]},
            "report of a sample": {"job": json.loads(samples[-2])["job"]},
            "report --brief": gpuvane.json("report", "--brief", HUNG),
            "compare of groups": gpuvane.json("compare", *copies[:2], "vs", *copies[2:]),
            "usage": gpuvane.json("usage", "--timeline", *THAT_NIGHT),
            "jobs --submitted": gpuvane.json("jobs", "--submitted"),
        }
    )
    for words in (["usage", *THAT_NIGHT], ["jobs", "--submitted"]):
        columns = gpuvane.run(*words, "--format", "csv").stdout.splitlines()[0].split(",")
        facts += [f"{words[0]}: column {number:02} is {name}" for number, name in enumerate(columns, 1)]
    check_promises("stored-outputs.txt", facts)


@pytest.mark.parametrize("check", ["host_memory_leak", "few_sms", "max_host_memory>10G"])
def test_checks_that_need_a_job_or_profiling_fields(gpuvane, check):
    gpuvane.run("report", HUNG, "--fail-on", check)


def test_what_is_made_from_live_runs(sim, gpuvane, processes):
    """Which values are known depends on the machine and its load, so only the keys are promised."""
    sleeper = processes.start(sys.executable, "-uc", LETS_ANYONE_READ_IT)
    sleeper.read_line()
    gpuvane.run("monitor", "--notify", "cat >> events", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", status=139)
    finding, end = map(json.loads, Path("events").read_text().splitlines())
    gpuvane.run("history", "start")
    wait_until(lambda: gpuvane.json("history", "status")["last_sample"])
    Path("ssh").write_text(
        f'#!/bin/sh\ncase "$*" in *absent*) exit 255;; esac\nfor last; do :; done\n'
        f'PATH={gpuvane.path.parent}:$PATH exec sh -c "$last"\n'
    )
    hosts = gpuvane.json("status", "--hosts", "here,absent", "--host-timeout", 50, env={"GPUVANE_SSH": "sh ssh"})
    bench = gpuvane.json("bench", "--runs", 2, "--metric", "loss=(.+)", "--max-util", 100, "echo 1", "echo 2")
    commands = [without(command, "spread") for command in bench["commands"]]
    documents = {
        "stacks": gpuvane.json("stacks", sleeper.pid, sim.workload("alloc=1G").pid, status=1),
        "--notify of a finding": without(finding, "finding"),
        "--notify of the end": without(end, "summary"),
        "history status": gpuvane.json("history", "status"),
        "status --hosts": {**hosts, "gpus": [without(gpu, "metrics", "notes") for gpu in hosts["gpus"]]},
        "bench": without({**bench, "commands": commands}, "notes", "spoilt_by"),
    }
    check_promises("live-outputs.txt", [key.split(" = ")[0] for key in keys_in(documents)])
