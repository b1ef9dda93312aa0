"""A file of each version of each stored format. Later releases must go on reading them, so never change one."""

import fcntl
import os
import re
import shutil
import struct
import time
from pathlib import Path

import pytest

from support.programs import wait_until

FIXTURES = Path(__file__).parent / "fixtures"
CARDS = [{"model": "h100", "uuid": uuid} for uuid in ("GPU-1234", "GPU-5678", "GPU-9abc")]

pytestmark = [pytest.mark.release_only, pytest.mark.usefixtures("no_stragglers")]


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def state(gpuvane):
    folder = Path("state/gpuvane", gpuvane.json("status")["host"])
    folder.mkdir(parents=True, mode=0o700)
    return folder


def test_a_version_1_recording_opens_whole(gpuvane):
    """The fixture was recorded on the simulator, with the steps that its command line shows."""
    summary = gpuvane.json("report", FIXTURES / "recording-v1.gpv")
    assert (summary["host"], summary["command"]["exit_status"]) == ("node1", 0)
    assert [phase["name"] for phase in summary["phases"]][-2:] == ["load", "train"]
    used, mig = summary["gpus"]
    assert (used["name"], used["used_by_command"], mig["used_by_command"]) == ("NVIDIA H100 80GB HBM3", True, False)
    assert (used["stats"]["memory_used_mib"]["max"], used["stats"]["utilization_percent"]["max"]) == (20480, 100)
    assert [finding["xid"] for finding in summary["findings"] if finding["kind"] == "xid"] == [31]


def test_a_version_1_recording_with_a_job_opens_whole(gpuvane):
    """Recorded on the simulator, in a cgroup of 120 MiB. Rank 3 waited for a worker that slept at line 15, printed an
    error, and then took memory until the kernel killed it."""
    path = FIXTURES / "recording-v1-job.gpv"
    assert gpuvane.run("report", path).stderr == ""
    summary = gpuvane.json("report", path)
    job = summary["job"]
    assert (job["memory_limit_mib"], job["allowed_cores"], job["cpu_limit_cores"], job["oom_kills"]) == (
        120,
        2,
        None,
        1,
    )
    assert [(p["pid"], p["name"], p["role"], p["rank"], p["command"]) for p in job["processes"]] == [
        (111, "python3", "rank", 3, "python3 train.py fixture"),
        (114, "pt_data_worker", "loader_worker", 3, "python3 train.py fixture"),
    ]
    findings = {finding["kind"]: finding for finding in summary["findings"]}
    assert findings["starved"]["where"] == {"file": "/tmp/test0/train.py", "line": 15, "function": "fetch"}
    assert (findings["died"]["cause"], findings["died"]["last_error"]) == (
        "host_oom",
        "RuntimeError: the cache is full",
    )


def test_a_journal_keeps_its_added_jobs_and_their_results(gpuvane):
    Path("s").mkdir()
    shutil.copy(FIXTURES / "journal-v1-widened", "s/journal")
    jobs = gpuvane.json("jobs", "s")["jobs"]
    assert [job["command"] for job in jobs] == ["x 1", "x 2", "x 3", "y 3", "y 1"]
    assert [job["state"] for job in jobs[:3]] == ["pending", "cancelled", "failed"]
    assert (jobs[2]["cause"], jobs[2]["last_error"]) == ("unknown", "KeyError: 'lr'")
    assert jobs[2]["metrics"] == {"loss": None, "acc": 1e-9}


def test_a_version_1_recording_with_a_probe_opens_whole(gpuvane):
    """Recorded on the simulator. Line 8 kept a block of 32 MiB ten times a second, until line 9 could not get 900."""
    summary = gpuvane.json("report", FIXTURES / "recording-v1-probe.gpv")
    findings = {finding["kind"]: finding for finding in summary["findings"]}
    leak, died = findings["memory_leak"], findings["died"]
    assert (leak["layer"], leak["where"]) == ("tensors", {"file": "/tmp/test0/train.py", "line": 8, "function": "step"})
    assert leak["memory_lines"][0]["mib"] == 32 * leak["memory_lines"][0]["blocks"]
    assert 0.9 < leak["rate_mib_per_min"] / (32 * 600) < 1
    assert (died["cause"], died["where"]["line"], died["requested_mib"]) == ("gpu_oom", 9, 900)
    assert died["last_error"].startswith("torch.OutOfMemoryError")


def test_a_version_1_recording_of_a_hang_opens_whole(gpuvane):
    """Recorded on the simulator with --end-hung. Rank 1 slept at line 10, while rank 0 waited for it at line 12."""
    summary = gpuvane.json("report", FIXTURES / "recording-v1-hung.gpv")
    (hung,) = [finding for finding in summary["findings"] if finding["kind"] == "hung"]
    assert (summary["command"]["ended_as_hung"], hung["suspect_ranks"]) == (True, [1])
    assert {stack["rank"]: stack["frames"][-1]["line"] for stack in hung["stacks"]} == {0: 12, 1: 10}


def test_a_version_1_recording_of_a_host_leak_opens_whole(gpuvane):
    """Recorded on the simulator. The job kept 4 MiB more in each of 150 steps, which took a little over 0.2 s each."""
    (leak,) = gpuvane.json("report", FIXTURES / "recording-v1-host-leak.gpv")["findings"]
    assert leak["kind"] == "host_memory_leak"
    assert 0.9 < leak["rate_mib_per_min"] / (4 * 300) < 1


def test_version_1_submitted_jobs_are_listed_and_their_ids_go_on(sim, gpuvane, state):
    shutil.copytree(FIXTURES / "submitted-v1", state / "jobs").chmod(0o700)
    jobs = gpuvane.json("jobs", "--submitted")["jobs"]
    assert [(job["id"], job["name"], job["state"], job["after"], job["priority"]) for job in jobs] == [
        ("j1", "first", "done", [], 0),
        ("j2", "second", "failed", ["j1"], 3),
        ("j3", "third", "cancelled", ["j2"], 0),
    ]
    assert (jobs[0]["metrics"], jobs[1]["last_error"]) == ({"loss": 0.5}, "KeyError: x")
    assert jobs[2]["reason"] == "it was to follow j2, which failed"
    assert gpuvane.run("jobs", "logs", "first").stdout == "loss 0.5\n"
    assert gpuvane.run("submit", "--no-record", "--after", "j1", "--", "true").stdout == "j4\n"
    gpuvane.run("jobs", "wait", "j4")


def test_a_journal_of_version_1_is_read_whole_and_resumed(gpuvane):
    Path("s").mkdir()
    shutil.copy(FIXTURES / "journal-v1", "s/journal")
    jobs = gpuvane.json("jobs", "s")["jobs"]
    assert [(job["state"], job["ending"], job["exit_status"], job["attempts"]) for job in jobs] == [
        ("done", "exited", 0, 1),
        ("failed", "timed_out", 143, 2),
        ("failed", "out_of_memory", 1, 1),
        ("cancelled", None, None, 0),
        ("pending", None, None, 0),
        ("pending", None, None, 1),
    ]
    first = {
        "params": {"lr": "1e-3", "note": "a b@c"},
        "gpus": [0, 1],
        "start": "2027-01-15T08:00:01.500Z",
        "duration_s": 62.25,
        "peak_memory_mib": 9000,
        "utilization_percent": 87.5,
        "energy_j": 31000,
    }
    assert {key: jobs[0][key] for key in first} == first

    resumed = gpuvane.json("sweep", "--dir", "s", status=1)["jobs"]
    assert [(job["attempts"], job["claim_mib"]) for job in resumed] == [
        (1, 10240),
        (2, 10240),
        (2, 20480),
        (0, None),
        (1, 10240),
        (2, 10240),
    ]
    assert Path("s/logs/5.log").read_text() == "1e-4 100%\n"


def test_a_version_1_sweep_file_gives_its_jobs_and_options(sim, gpuvane):
    jobs = gpuvane.json("sweep", FIXTURES / "sweep-v1.toml")["jobs"]
    assert [tuple(job["params"].values()) for job in jobs] == [
        (seed, lr, "a,b") for seed in "01" for lr in ("0.001", "1.0")
    ]
    assert {job["claim_mib"] for job in jobs} == {10240}


def test_a_version_1_configuration_gives_defaults_and_flags_win(sim, gpuvane):
    sim.load(*CARDS)
    Path("config/gpuvane").mkdir(parents=True)
    shutil.copy(FIXTURES / "config-v1.toml", "config/gpuvane/config.toml")
    assert "**Samples Collected**: 2\n**GPUs Monitored**: 0, 2\n" in gpuvane.run("monitor").stdout
    assert gpuvane.run("monitor", "--count", "1").stdout.startswith("## GPU Monitoring Summary")
    assert gpuvane.run("monitor", "--quiet=false").stdout.startswith("TIME")
    assert gpuvane.run().stdout.startswith("{")


def test_a_version_1_configuration_gives_limits_and_hosts(sim, gpuvane):
    sim.load(*CARDS)
    Path("config/gpuvane").mkdir(parents=True)
    shutil.copy(FIXTURES / "config-v1-limits.toml", "config/gpuvane/config.toml")
    assert gpuvane.run("pick", "--hold", 0).stdout == "1\n"
    hosts = gpuvane.json("status", env={"GPUVANE_SSH": "false"}, status=1)["hosts"]
    assert [host["name"] for host in hosts] == ["gpu1", "ann@gpu2"]


def test_a_version_1_history_is_added_up(gpuvane, state):
    """Made by tests/history/play_history.cc: an hour on each side of midnight, of which the first was thinned. Alice
    worked at 500 W throughout, and Bob held the other card idle for 90 minutes."""
    shutil.copytree(FIXTURES / "history-v1", state / "history").chmod(0o700)
    window = ("--from", "2026-03-01 22:00", "--to", "2026-03-02 02:00")
    usage = gpuvane.json("usage", *window)
    assert usage["observed_percent"] == pytest.approx(50)
    assert [(user["user"], user["gpu_hours"], user["idle_gpu_hours"], user["energy_j"]) for user in usage["users"]] == [
        ("alice", pytest.approx(2), 0, pytest.approx(3.6e6)),
        ("bob", pytest.approx(1.5), pytest.approx(1.5), pytest.approx(540e3)),
    ]
    summary = gpuvane.json("report", "--history", *window)
    assert (summary["duration_s"], "gaps" in summary) == (7200, False)


def ledger_v1(name="ledger-v1"):
    """Worked out from docs/stored-formats.md. Field 9 is one that a later version might add."""
    lines = (FIXTURES / name).read_text().splitlines()[1:]
    return [[int(number, 0) for number in line.split()] for line in lines]


def test_a_claim_in_a_version_1_ledger_is_honoured(sim, gpuvane):
    def picked(*gates):
        return gpuvane.run("pick", "--timeout", 0, "--hold", 0, *gates, status=None).stdout

    sim.load(*CARDS[:2])
    directory = os.open(".", os.O_RDONLY)
    for start, length in ledger_v1():
        fcntl.fcntl(directory, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, start, length, 0))
    assert (picked("--mem", 21080), picked("--mem", 21081)) == ("0\n", "")
    assert [(r["user"], r["pid"], r["since"], r["claim_mib"]) for r in gpuvane.json("status")["reservations"]] == [
        ("54321", None, "2027-01-15T08:00:00.000Z", 60000),
        ("54321", None, "2027-01-15T08:00:00.000Z", None),
    ]
    os.close(directory)
    assert picked() == "0\n"


def test_version_1_queue_entries_take_their_turns(sim, gpuvane):
    """Uid 54321 has reservations, so 54322 passes it, but not the entry that is overdue."""
    sim.load(*CARDS)
    entries = ledger_v1("ledger-v1-queue")
    ids = {start >> 42 << 42 for start, _ in entries}

    def waiters_with_fresh_times():
        """An entry expires after 8 s at most, so a slow machine may need a second look."""
        directory = os.open(".", os.O_RDONLY)
        for start, length in [*ledger_v1(), *entries, *((entry | 2 << 33 | int(time.time()), 8) for entry in ids)]:
            fcntl.fcntl(directory, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, start, length, 0))
        waiters = gpuvane.json("status")["waiters"]
        os.close(directory)
        return waiters

    waiters = wait_until(waiters_with_fresh_times)
    assert [waiter["claim_mib"] for waiter in waiters] == [1000, 3000, 2000]


def test_a_new_claim_is_one_that_version_1_understands(sim, gpuvane):
    """Users of one machine have different releases."""

    def without_id(start):
        return start & ~((1 << 18) - 1 << 42)

    sim.load(CARDS[0])
    gpuvane.start("run", "--mem", 60000, "--", "sh", "-c", "echo; cat").read_line()
    held = re.findall(rf":{os.stat('.').st_ino} (\d+) (\d+)$", Path("/proc/locks").read_text(), re.M)
    locks = {(without_id(int(first)), int(last) - int(first) + 1) for first, last in held}
    card, length = ledger_v1()[3]
    assert {(1 << 60 | os.getuid(), 1), (without_id(card), length)} <= locks


def test_round_robin_goes_on_after_the_card_that_version_1_noted(sim, gpuvane, state):
    sim.load(*CARDS)
    shutil.copy(FIXTURES / "last-gpu-v1", state / "last-gpu")
    assert gpuvane.run("pick", "--policy", "round-robin", "--hold", 0).stdout == "1\n"


def test_the_summary_that_a_version_1_monitor_left_is_collected(gpuvane, state):
    (state / "monitors").mkdir(mode=0o700)
    shutil.copytree(FIXTURES / "monitor-v1", state / "monitors/bench").chmod(0o700)
    result = gpuvane.run("stop", "bench", status=3)
    assert result.stdout.endswith("**Duration**: 2 seconds\n")
    assert result.stderr == "gpuvane: a check tripped\n"
