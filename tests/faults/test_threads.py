"""A thread cannot be started, as under a container's limit on pids."""

import json
import resource
from pathlib import Path

import pytest

from support.commands import USES

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]
READERS = ("status", "top", "monitor", "export", "doctor", "smi", "intel-gpu-top")


def allowing(shim, threads):
    return {**shim.environment, "GPUVANE_TEST_THREADS": threads}


@pytest.mark.parametrize("use", [use for use in USES if use.words[0] in READERS], ids=str)
def test_with_too_few_threads_it_works_or_says_so(gpuvane, scene, shim, use):
    for threads in range(5):
        result = gpuvane.run(*use.words, env=allowing(shim, threads), status=None)
        if use.runs_a_job:
            assert result.returncode == use.status, result
            Path("ran").unlink()
        elif result.returncode == 0:
            assert use.prints in result.stdout
        else:
            assert (result.returncode, "cannot start a thread" in result.stderr) == (1, True), result
        assert threads > 0 or "cannot start a thread" in result.stderr


def test_without_a_thread_to_listen_for_xid_errors_they_are_unknown(gpuvane, sim, shim):
    sim.load({"model": "h100", "utilization": 40})
    (gpu,) = gpuvane.json("status", "--fields", "utilization_percent,last_xid", env=allowing(shim, 1))["gpus"]
    assert gpu["metrics"] == {"utilization_percent": 40, "last_xid": None}
    assert (gpu["state"], gpu["notes"]["last_xid"]) == ("ok", "error")


def test_a_monitor_needs_no_more_than_two_threads(gpuvane, sim, shim):
    sim.load(*[{"model": "h100", "utilization": 40}] * 4)
    gpuvane.run("monitor", "-q", "-n", 3, "-i", 0.01, "--summary", "live.json", env=allowing(shim, 2))
    summary = json.loads(Path("live.json").read_text())
    assert summary["samples"] == 3
    assert [gpu["stats"]["utilization_percent"]["max"] for gpu in summary["gpus"]] == [40] * 4


def test_a_detached_monitor_that_cannot_sample_fails_its_caller(gpuvane, shim):
    assert "cannot start a thread" in gpuvane.run("monitor", "--detach", env=allowing(shim, 1), status=1).stderr
    assert "no detached monitor" in gpuvane.run("stop", status=1).stderr


@pytest.mark.parametrize("line", ["status --fields last_xid", "monitor -q -n 2 -i 0.01"])
def test_under_a_real_limit_that_has_room_for_three_stacks(gpuvane, sim, line):
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (500_000 << 10,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (1_800_000 << 10,) * 2)

    sim.load(*["h100"] * 4)
    gpuvane.run(*line.split(), preexec_fn=limit)
