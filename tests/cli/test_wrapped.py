"""`gpuvane monitor -- COMMAND`."""

import json
import os
import pty
import signal
import sys
from pathlib import Path

import pytest

from support.programs import wait_until
from support.simulator import CONTEXT_MIB

SUMMARY = "## GPU Monitoring Summary"

# Prints the signals that it gets, one by one, and exits at SIGUSR2.
SIGNAL_LOGGER = """
import signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(number.name, flush=True)
"""


@pytest.fixture
def summarize(gpuvane, tmp_path):
    def run(*command, options=(), **keywords):
        gpuvane.run("monitor", "-i", "0.02", "--summary", tmp_path / "s.json", *options, "--", *command, **keywords)
        return json.loads((tmp_path / "s.json").read_text())

    return run


def children_of(pid):
    def parent(stat):
        try:
            return int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            return None

    return [int(stat.parent.name) for stat in Path("/proc").glob("[0-9]*/stat") if parent(stat) == pid]


def helper_named(supervisor, name):
    def find():
        return [pid for pid in children_of(supervisor.pid) if Path(f"/proc/{pid}/comm").read_text() == name + "\n"]

    return wait_until(find)[-1]


def test_the_command_keeps_its_streams_and_its_status(sim, gpuvane):
    result = gpuvane.run("monitor", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="in\n", status=7)
    assert result.stdout == "in\n"
    assert result.stderr.startswith("oops\n" + SUMMARY)
    assert "exited with status 7" in result.stderr


def test_the_command_inherits_no_signal_setting_or_descriptor_of_ours(sim, gpuvane, processes):
    command = ["sh", "-c", "ls /proc/self/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    assert gpuvane.run("monitor", "--", *command).stdout == processes.run(*command).stdout


def test_death_by_a_signal_and_failure_to_start_give_a_shells_statuses(sim, gpuvane, tmp_path):
    gpuvane.run("monitor", "--", "sh", "-c", "kill -9 $$", status=137)
    assert "no-such-program" in gpuvane.run("monitor", "--", "no-such-program", status=127).stderr
    gpuvane.run("monitor", "--", tmp_path, status=126)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(sim, gpuvane, send):
    monitor = gpuvane.start("monitor", "--", sys.executable, "-c", SIGNAL_LOGGER)
    monitor.read_line()
    helper_named(monitor, "signal-witness")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        send(monitor.pid, number)
        assert monitor.read_line() == number.name
    monitor.signal(signal.SIGUSR2)
    result = monitor.finish()
    assert (result.returncode, result.stdout, SUMMARY in result.stderr) == (0, "", True)


def test_the_command_has_the_terminal_and_gets_ctrl_c_once(sim, gpuvane, processes):
    master, slave = pty.openpty()
    script = "import os; assert os.tcgetpgrp(0) == os.getpgrp()\n" + SIGNAL_LOGGER
    take_terminal = lambda: os.close(os.open(os.ttyname(0), os.O_RDWR))  # noqa: E731
    monitor = gpuvane.start("monitor", "--", sys.executable, "-c", script, stdin=slave, preexec_fn=take_terminal)
    monitor.read_line()
    helper_named(monitor, "signal-witness")
    os.write(master, b"\x03")
    assert monitor.read_line() == "SIGINT"
    monitor.signal(signal.SIGUSR2)
    assert monitor.finish().stdout == ""
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("trouble", ["no driver", "hung driver", "lost card", "wrong card", "bad summary path"])
def test_the_command_runs_whatever_happens_to_monitoring(sim, gpuvane, trouble):
    options = {"wrong card": ["--gpus", "5"], "bad summary path": ["--summary", "/absent/s.md"]}.get(trouble, [])
    if trouble == "lost card":
        sim.fault("lost")
    elif trouble.endswith("driver"):
        sim.fault("hang" if trouble == "hung driver" else "error", function="nvmlInit")
    result = gpuvane.run("monitor", *options, "--", "echo", "ran")
    assert result.stdout == "ran\n"
    assert "warning" in result.stderr


def test_the_command_outlives_a_crash_of_the_monitor(sim, gpuvane):
    monitor = gpuvane.start("monitor", "--", "sh", "-c", "read line; exit 5")
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates")
    helper_named(monitor, "signal-witness")
    os.kill(helper_named(monitor, "gpuvane"), signal.SIGKILL)
    result = monitor.finish("\n")
    assert (result.returncode, "monitor died" in result.stderr) == (5, True)


def test_a_limit_ends_sampling_but_not_the_command(sim, summarize):
    summary = summarize("sleep", "0.5", options=("--count", "2"))
    assert summary["samples"] == 2
    assert summary["command"]["run_time_s"] >= 0.5


def test_the_commands_use_is_told_from_other_processes(sim, summarize):
    sim.load("h100", "h100")
    other_process = sim.workload("alloc=30G", "load=20", "device=1", "alloc=5G")
    work = sim.workload_path
    # The second worker is orphaned at once, as a daemon would be.
    script = f"({work} alloc=1G sleep=1.5 &); {work} alloc=10G load=50 sleep=1.5; true"
    shared, other = summarize("sh", "-c", script)["gpus"]
    assert (shared["used_by_command"], other["used_by_command"]) == (True, False)
    assert shared["command"]["max_memory_used_mib"] == 11 * 1024 + 2 * CONTEXT_MIB
    assert shared["others"] == {"max_memory_used_mib": 30 * 1024 + CONTEXT_MIB, "mean_utilization_percent": 20}
    assert [p["pid"] for p in shared["processes"] if not p["of_command"]] == [other_process.pid]


def test_events_cover_only_the_cards_that_the_command_used(sim, gpuvane, tmp_path):
    sim.load("h100", "h100")
    options = ("-i", "0.02", "--summary", tmp_path / "s.json")
    monitor = gpuvane.start("monitor", *options, "--", sim.workload_path, "alloc=1G", "print=up", "stdin")
    monitor.read_line()
    sim.wait_for_calls("nvmlDeviceRegisterEvents", 2)
    sim.xid(13, gpu=0)
    sim.xid(31, gpu=1)
    monitor.finish("sleep=1.5\n")
    findings = json.loads((tmp_path / "s.json").read_text())["findings"]
    assert [(finding["kind"], finding["gpu"]) for finding in findings] == [("xid", 0)]


def test_with_foreign_pids_attribution_is_impossible_not_zero(sim, gpuvane):
    sim.load({"model": "h100", "process": [{"pid": 4999999, "memory_mib": 8192}]})
    summary = gpuvane.run("monitor", "--", "true").stderr
    assert "Attribution was impossible on GPU 0" in summary
    assert "Its Max Mem" not in summary


@pytest.mark.parametrize(
    ("mask", "expected"),
    [("2,0", [0, 2]), ("1,9,2", [1]), ("GPU-feed", [2]), (None, [0, 1, 2])],
)
def test_it_watches_the_cards_that_the_command_can_see(sim, summarize, mask, expected):
    sim.load("h100", "h100", {"model": "h100", "uuid": "GPU-feedc0de"})
    summary = summarize("true", env={"CUDA_VISIBLE_DEVICES": mask} if mask else {})
    assert [gpu["index"] for gpu in summary["gpus"]] == expected


def test_a_mig_instance_stands_for_its_card(sim, gpuvane, summarize):
    sim.load("h100", "h200-mig")
    instance = gpuvane.json("status")["gpus"][1]["instances"][2]["uuid"]
    assert [gpu["index"] for gpu in summarize("true", env={"CUDA_VISIBLE_DEVICES": instance})["gpus"]] == [1]


def test_among_unlike_cards_it_follows_the_command_if_cuda_numbers_them_otherwise(sim, summarize):
    sim.load("geforce", "l40s", "h100")
    command = ("env", "CUDA_VISIBLE_DEVICES=2", sim.workload_path, "alloc=1G", "sleep=1")
    gpus = summarize(*command, env={"CUDA_VISIBLE_DEVICES": "0"})["gpus"]
    assert [(gpu["index"], gpu["used_by_command"]) for gpu in gpus] == [(0, False), (2, True)]


def test_an_empty_mask_hides_every_card(sim, gpuvane):
    result = gpuvane.run("monitor", "--", "echo", "ran", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (result.stdout, "shows the command no GPU" in result.stderr) == ("ran\n", True)
