"""`gpuvane monitor --detach` and `gpuvane stop`."""

import os
import signal
from pathlib import Path

import pytest

from support.programs import wait_until
from support.simulator import CONTEXT_MIB

SUMMARY = "## GPU Monitoring Summary"


@pytest.fixture
def monitors(tmp_path, sim, gpuvane):
    """The folder of this test's detached monitors, which are stopped when it ends."""
    folder = tmp_path / "state/gpuvane" / os.uname().nodename / "monitors"
    yield folder
    for entry in folder.glob("[!.]*"):
        gpuvane.run("stop", entry.name, status=None)


def test_it_returns_once_sampling_has_begun_and_lets_go_of_our_pipes(monitors, sim, gpuvane):
    read_end, write_end = os.pipe()
    assert gpuvane.run("monitor", "--detach", "--interval", "0.02", pass_fds=[write_end]).stdout == ""
    assert sim.calls()["nvmlDeviceGetUtilizationRates"] >= 1
    os.close(write_end)
    assert os.read(read_end, 1) == b""
    os.close(read_end)

    sim.workload("alloc=12G")
    sim.wait_for_calls("nvmlDeviceGetMemoryInfo", sim.calls()["nvmlDeviceGetMemoryInfo_v2"] + 3)
    summary = gpuvane.run("stop").stdout
    assert summary.startswith(SUMMARY)
    assert f"{12288 + CONTEXT_MIB} MiB" in summary
    assert "no detached monitor" in gpuvane.run("stop", status=1).stderr


def test_names_keep_monitors_apart(monitors, sim, gpuvane):
    sim.load("h100", "h100")
    for name, gpu in (("a", "0"), ("b", "1")):
        gpuvane.run("monitor", "--detach", "--name", name, "--gpus", gpu)
    assert (monitors / "a").stat().st_mode & 0o077 == 0
    assert "already running" in gpuvane.run("monitor", "--detach", "--name", "a", status=2).stderr
    assert "a, b" in gpuvane.run("stop", status=2).stderr
    assert "**GPUs Monitored**: 1\n" in gpuvane.run("stop", "b").stdout
    assert "**GPUs Monitored**: 0\n" in gpuvane.run("stop").stdout


def test_a_name_cannot_leave_the_state_folder(monitors, gpuvane):
    gpuvane.run("monitor", "--detach", "--name", "../up", status=2)
    gpuvane.run("stop", "..", status=2)


def test_a_monitor_that_ended_keeps_its_summary_until_it_is_collected(monitors, gpuvane):
    gpuvane.run("monitor", "--detach", "--count", "2", "--interval", "0.01")
    wait_until((monitors / "default/exit-status").exists)
    gpuvane.run("monitor", "--detach", status=2)
    assert "**Samples Collected**: 2\n" in gpuvane.run("stop").stdout


def test_stop_gives_the_error_of_a_monitor_that_lost_every_card(monitors, sim, gpuvane):
    gpuvane.run("monitor", "--detach", "--interval", "0.01")
    sim.fault("lost")
    wait_until((monitors / "default/exit-status").exists)
    result = gpuvane.run("stop", status=1)
    assert (SUMMARY in result.stdout, "GPU 0 is lost" in result.stderr) == (True, True)


def test_a_failure_to_start_is_the_callers_and_leaves_nothing(monitors, gpuvane):
    assert "there is no GPU 3" in gpuvane.run("monitor", "--detach", "--gpus", "3", status=2).stderr
    assert not (monitors / "default").exists()


def holders_of(path):
    def holds(descriptor):
        try:
            return os.readlink(descriptor) == str(path)
        except OSError:
            return False

    return {int(fd.parts[2]) for pid in Path("/proc").glob("[0-9]*") for fd in descriptors_of(pid) if holds(fd)}


def descriptors_of(process):
    try:
        return list((process / "fd").iterdir())
    except OSError:
        return []


def test_a_killed_monitor_is_reported_and_frees_its_name(monitors, gpuvane):
    for after_the_kill in (("monitor", "--detach"), ("stop",)):
        if not (monitors / "default").exists():
            gpuvane.run("monitor", "--detach")
        (pid,) = holders_of(monitors / "default/mailbox")
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not holders_of(monitors / "default/mailbox"))
        result = gpuvane.run(*after_the_kill, status=int(after_the_kill == ("stop",)))
    assert "was killed" in result.stderr


def test_a_mark_without_a_name_says_how_to_reach_a_detached_monitor(monitors, gpuvane):
    assert gpuvane.run("mark", "train").stderr == ""
    gpuvane.run("monitor", "--detach")
    assert "add --name default" in gpuvane.run("mark", "train").stderr
