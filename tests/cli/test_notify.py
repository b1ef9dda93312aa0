"""Warnings while a job runs, and --notify."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.programs import wait_until

KEEP = "cat >> events"
CRASH = ("sh", "-c", "ulimit -c 0; kill -SEGV $$")


@pytest.fixture(autouse=True)
def in_own_folder(sim, tmp_path, monkeypatch, no_stragglers):
    monkeypatch.chdir(tmp_path)


def events():
    """Those that have been written whole."""
    lines = Path("events").read_text().split("\n")[:-1] if Path("events").exists() else []
    return [json.loads(line) for line in lines]


def kinds():
    return [event["finding"]["kind"] if event["event"] == "finding" else event["event"] for event in events()]


def is_alive(pid_file):
    stat = Path(f"/proc/{Path(pid_file).read_text().strip()}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_critical_finding_is_told_once_while_the_job_runs(sim, gpuvane):
    monitor = gpuvane.start(
        "monitor", "-i", 0.02, "--notify", KEEP, "--", sim.workload_path, "alloc=1G", "print=", "stdin"
    )
    monitor.read_line()
    sim.xid(31, gpu=0)
    assert monitor.read_until(lambda line: "Xid" in line, "stderr").startswith("gpuvane: warning: Xid 31 on GPU 0")
    wait_until(lambda: kinds() == ["xid"])
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 5)
    result = monitor.finish()
    assert result.returncode == 0
    assert "warning: Xid" not in result.stderr
    assert kinds() == ["xid", "end"]


def test_a_death_is_told_before_the_end(gpuvane):
    gpuvane.run("monitor", "--summary", "s.json", "--notify", KEEP, "--", *CRASH, status=139)
    death, end = events()
    assert (death["event"], death["finding"]["signal_name"]) == ("finding", "SIGSEGV")
    assert (end["event"], end["exit_status"], end["command"]) == ("end", 139, "sh -c 'ulimit -c 0; kill -SEGV $$'")
    assert {"schema": 1, **end["summary"]} == json.loads(Path("s.json").read_text())


def test_the_end_is_told_even_if_monitoring_failed(gpuvane):
    gpuvane.run("monitor", "--notify", KEEP, "--", "false", env={"GPUVANE_NVML_LIBRARY": "/absent"}, status=1)
    assert [(event["event"], event["exit_status"], event["summary"]) for event in events()] == [("end", 1, None)]


def test_the_end_is_told_after_ctrl_c(gpuvane):
    monitor = gpuvane.start("monitor", "--notify", KEEP, "--", "sh", "-c", "echo; exec cat")
    monitor.read_line()
    os.killpg(monitor.pid, signal.SIGINT)
    monitor.popen.wait(60)
    assert [(event["event"], event["exit_status"]) for event in events()] == [("end", 130)]


def test_a_monitor_without_a_command_tells_its_end(gpuvane):
    gpuvane.run("monitor", "-n", 1, "--notify", KEEP)
    assert [(event["event"], event["command"], event["exit_status"]) for event in events()] == [("end", None, None)]


def test_a_detached_monitor_lets_go_of_its_streams(gpuvane):
    gpuvane.run("monitor", "--detach", "--notify", f"{KEEP}; exit 5")
    gpuvane.run("stop")
    wait_until(lambda: kinds() == ["end"])


def test_a_command_that_fails_is_reported_and_changes_nothing(gpuvane):
    result = gpuvane.run("monitor", "--notify", "echo chatter; exit 7", "--", "echo", "output")
    assert result.stdout == "output\n"
    assert result.stderr.endswith("chatter\ngpuvane: warning: the --notify command failed with status 7\n")


def test_a_command_that_hangs_stops_neither_sampling_nor_the_exit(sim, gpuvane):
    notify = """grep '"event": "end"' > events || { echo $$ > pid; exec sleep 600; }"""
    monitor = gpuvane.start(
        "monitor", "-i", 0.02, "--notify", notify, "--", sim.workload_path, "alloc=1G", "print=", "stdin"
    )
    monitor.read_line()
    sim.xid(31, gpu=0)
    wait_until(lambda: Path("pid").exists())
    sim.xid(13, gpu=0)
    monitor.read_until(lambda line: "warning: Xid 13" in line, "stderr")
    result = monitor.finish()
    assert result.returncode == 0
    assert result.stderr.count("the --notify command was ended after") == 2
    wait_until(lambda: not is_alive("pid"))
    assert kinds() == ["end"]


def test_the_command_and_its_orphans_are_no_part_of_the_job(sim, gpuvane):
    notify = f"cat > /dev/null; [ -e started ] || ({sim.workload_path} alloc=3G print= hold > started 2>&1 &)"
    command = (sim.workload_path, "alloc=1G", "print=", "stdin")
    monitor = gpuvane.start("monitor", "-i", 0.02, "-o", "r.gpv", "--notify", notify, "--", *command)
    monitor.read_line()
    sim.xid(31, gpu=0)

    def both():
        result = gpuvane.run("report", "r.gpv", "--format", "json", status=None)
        seen = json.loads(result.stdout)["gpus"][0]["processes"] if result.returncode == 0 else []
        return len(seen) == 2 and all(process["command"] for process in seen) and seen

    assert {"alloc=3G" in each["command"]: each["of_command"] for each in wait_until(both)} == {
        True: False,
        False: True,
    }
    assert monitor.finish().returncode == 0


def test_run_starts_a_monitor_only_when_an_option_needs_one(gpuvane):
    assert "Summary" not in gpuvane.run("run", "--no-stacks", "--", "true").stderr
    assert "Summary" in gpuvane.run("run", "--notify", KEEP, "--", *CRASH, status=139).stderr
    assert kinds() == ["died", "end"]


@pytest.mark.parametrize("launcher", ["run", "sweep"])
def test_a_configured_command_is_shown_neither_to_other_users_nor_to_the_job(gpuvane, tmp_path, launcher):
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text(f'[{launcher}]\nnotify = "{KEEP} # SECRET"\n')
    # The job's parent is the monitor's supervisor.
    Path("job").write_text("cat /proc/$PPID/cmdline > seen; env >> seen; ulimit -c 0; kill -SEGV $$")
    gpuvane.run(launcher, "--", "sh", "job", status=139 if launcher == "run" else 1)
    assert kinds() == ["died", "end"]
    assert b"monitor-job" in Path("seen").read_bytes()
    assert b"# SECRET" not in Path("seen").read_bytes()


def test_what_the_command_leaves_behind_does_not_keep_the_reservation(gpuvane):
    result = gpuvane.run("run", "--notify", "sleep 600 & echo $! > pid", "--", "true")
    assert "left in the background was ended" in result.stderr
    wait_until(lambda: gpuvane.json("status")["reservations"] == [])


def test_a_sweep_tells_each_jobs_findings_and_its_own_end(gpuvane, tmp_path):
    script = "ulimit -c 0; [ {n} != 2 ] || kill -SEGV $$"
    gpuvane.run("sweep", "--dir", "s", "--notify", KEEP, "-p", "n=1..3", "--", "sh", "-c", script, status=1)
    death, end = events()
    assert (death["finding"]["kind"], death["job"], death["sweep"]) == ("died", 2, str(tmp_path / "s"))
    assert (end["event"], end["exit_status"], end["counts"]["done"], end["counts"]["failed"]) == ("end", 1, 2, 1)

    # The options are in the journal, and the launcher that `retry` detaches lets go of its streams.
    gpuvane.run("jobs", "retry", "s")
    wait_until(lambda: kinds() == ["died", "end", "died", "end"])


def test_a_sweep_without_these_options_monitors_no_job(gpuvane):
    gpuvane.run("sweep", "--dir", "s", "--", "true")
    assert sorted(os.listdir("s/logs")) == ["1.gpv", "1.log"]  # a monitor would leave a summary too
