"""How long a reservation lasts, and how jobs take turns."""

import contextlib
import fcntl
import os
import signal
import struct
import sys
from pathlib import Path

import pytest

from support.programs import wait_until
from support.simulator import CONTEXT_MIB


@contextlib.contextmanager
def reservation_of_another_user(uuid, mib):
    """Version 1, from docs/stored-formats.md: later releases must go on reading it."""
    key = 0xCBF29CE484222325
    for byte in uuid.encode():
        key = (key ^ byte) * 0x100000001B3 % 2**64
    directory = os.open(os.environ["GPUVANE_LEASE_DIR"], os.O_RDONLY)
    for field, first, second in [(0, 54321, 0), (2, 1_800_000_000, 0), (9, 1, 1), (16, key >> 32, mib)]:
        start = 1 << 60 | 77 << 42 | field << 33 | first
        fcntl.fcntl(directory, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, start, second + 1, 0))
    yield
    os.close(directory)


@pytest.mark.quick_driver
def test_a_reservation_covers_the_time_before_the_job_allocates_and_is_not_counted_twice_after(pick, job, reservations):
    launcher = job("--mem", 50000)
    assert (pick("--mem", 31080), pick("--mem", 31081)) == ("0", None)
    launcher.write("alloc=45000\nprint=done\n")
    launcher.read_line()
    assert (pick("--mem", 31080), pick("--mem", 31081)) == ("0", None)
    [held] = reservations()
    assert (held["gpu"], held["claim_mib"], held["unallocated_mib"]) == (0, 50000, 5000)
    assert held["command"].startswith("workload ")
    launcher.finish()
    assert reservations() == []


def test_a_job_that_takes_more_or_another_card_is_warned_and_lives(sim, gpuvane, job, pick):
    sim.load("h100", "h100")
    launcher = job("--mem", "10G", "--no-mask", steps=["alloc=30G", "device=1", "alloc=1G"])
    warnings = [launcher.read_until(lambda line: "warning" in line, "stderr") for _ in range(2)]
    assert sorted(warnings) == [
        f"gpuvane: warning: the job uses {30720 + CONTEXT_MIB} MiB on GPU 0, more than the 10240 MiB that it reserved",
        "gpuvane: warning: the job uses GPU 1, which it was not given; does it set its own visible devices?",
    ]
    assert pick("--gpus", 0, "--mem", "55G") is None
    result = launcher.finish()
    assert (result.returncode, result.stderr) == (0, "")


# The grandchild has a session of its own and none of its parent's descriptors, like a daemon.
LEAVES_A_CHILD = """
import subprocess, sys
child = subprocess.Popen([sys.argv[1], "alloc=10G", "hold"], start_new_session=True, stdout=-3, stderr=-3)
print(child.pid)
"""


def test_a_reservation_follows_the_whole_process_tree(sim, gpuvane, reservations):
    result = gpuvane.run("run", "--mem", "20G", "--", sys.executable, "-c", LEAVES_A_CHILD, sim.workload_path)
    assert "left processes behind" in result.stderr
    wait_until(lambda: [held["unallocated_mib"] for held in reservations()] == [10240 - CONTEXT_MIB])
    os.kill(int(result.stdout), signal.SIGKILL)
    wait_until(lambda: reservations() == [])


def test_a_reservation_lasts_as_long_as_the_job_whoever_else_is_killed(gpuvane, job, reservations):
    launcher = job()
    keeper = reservations()[0]["pid"]
    [process] = (Path(f"/proc/{keeper}/task/{keeper}/children")).read_text().split()
    launcher.signal(signal.SIGKILL)
    os.kill(keeper, signal.SIGKILL)
    launcher.write("print=alive\n")
    assert launcher.read_line() == "alive"
    assert len(reservations()) == 1
    os.kill(int(process), signal.SIGKILL)
    wait_until(lambda: reservations() == [])


def test_the_exit_status_comes_through_even_if_the_keeper_is_killed(job, reservations):
    launcher = job()
    os.kill(reservations()[0]["pid"], signal.SIGKILL)
    assert launcher.finish("exit=7\n").returncode == 7


def test_a_waiter_says_who_holds_the_card_and_again_when_that_changes(sim, gpuvane, job):
    holder = job(steps=["alloc=1G"])
    launcher = gpuvane.start("run", "--", "echo", "{gpu}")
    assert launcher.read_line("stderr") == "gpuvane: waiting for an idle GPU"
    assert launcher.read_line("stderr").startswith("  GPU 0: reserved by ")
    other = sim.workload("alloc=30G")
    holder.finish()
    launcher.read_until(lambda line: "MiB in use" in line and f"pid {other.pid}:" in line, "stderr")
    other.kill()
    result = launcher.finish()
    assert (result.stdout, result.stderr.splitlines()[-1]) == ("0\n", "gpuvane: running on GPU 0")


def test_a_timeout_exits_4_having_said_it_once(job, gpuvane):
    job()
    result = gpuvane.run("run", "--timeout", "0.7", "--", "true", status=4)
    assert result.stderr.count("gpuvane: waiting for") == 1
    assert "gave up after 0.7 s of waiting for an idle GPU" in result.stderr


@pytest.mark.quick_driver
def test_status_shows_reservations_and_waiters(gpuvane, job, waiter):
    job("--mem", "60G", steps=["alloc=20G"])
    waiter("--mem", "30G")
    waiter()
    status = gpuvane.json("status")
    assert [(w["claim_mib"], w["gpus"], w["command"]) for w in status["waiters"]] == [
        (30720, [0], "echo {gpu}"),
        (None, [0], "echo {gpu}"),
    ]
    text = gpuvane.run("status").stdout
    assert "reserved 61440 MiB (40960 unused) by " in text
    assert text.index("30720 MiB on one GPU wanted by") < text.index("an idle GPU wanted by")


def test_small_jobs_do_not_starve_a_large_one(sim, job, waiter, pick):
    sim.load("h100", "h100")
    small = [job("--mem", "10G", "--gpus", gpu) for gpu in (0, 1, 1)]
    large = waiter("--mem", "75G")
    # The emptier card is kept for the large job, and the other stays in use.
    assert pick("--mem", "10G", "--gpus", 0) is None
    assert pick("--mem", "10G") == "1"
    small[0].finish()
    assert large.finish().stdout == "0\n"


def test_waiters_start_in_the_order_in_which_they_came(job, waiter, tmp_path):
    holder = job()
    waiters = [waiter(command=("sh", "-c", f"echo {n} >> {tmp_path}/order")) for n in range(4)]
    holder.finish()
    for launcher in waiters:
        launcher.finish()
    assert (tmp_path / "order").read_text().split() == ["0", "1", "2", "3"]


def test_a_job_that_waits_for_an_unreserved_process_keeps_nobody_out(sim, waiter, pick):
    sim.workload("alloc=40G")
    waiter("--mem", "70G")
    assert pick("--mem", "10G") == "0"


def test_a_stopped_waiter_blocks_nobody_and_loses_its_position(gpuvane, job, waiter, tmp_path):
    def expiry_times():
        """The kernel's own list of the locks, with the times at which the waiters' expire."""
        inode = f":{os.stat(os.environ['GPUVANE_LEASE_DIR']).st_ino} "
        ranges = [line.split()[-2:] for line in Path("/proc/locks").read_text().splitlines() if inode in line]
        return [int(end) % 2**33 for start, end in ranges if int(start) >> 59 & 1 and int(start) >> 33 & 511 == 2]

    holder = job()
    stopped = waiter(command=("sh", "-c", f"echo stopped >> {tmp_path}/order"))
    stopped.signal(signal.SIGSTOP)
    waiter(command=("sh", "-c", f"echo running >> {tmp_path}/order"))
    wait_until(lambda: max(expiry_times()) - min(expiry_times()) > 4)
    stopped.signal(signal.SIGCONT)
    wait_until(lambda: ["running" in w["command"] for w in gpuvane.json("status")["waiters"]] == [True, False])
    holder.finish()
    stopped.finish()
    assert (tmp_path / "order").read_text().split() == ["running", "stopped"]


def test_a_stopped_waiter_reserves_nothing(job, waiter, gpuvane, reservations):
    holder = job()
    stopped = waiter()
    stopped.signal(signal.SIGSTOP)
    wait_until(lambda: Path(f"/proc/{stopped.pid}/stat").read_text().split()[2] == "T")
    wait_until(lambda: gpuvane.json("status")["waiters"] == [])
    holder.finish()
    gpuvane.run("run", "--timeout", 30, "--", "true")
    stopped.signal(signal.SIGCONT)
    assert stopped.finish().stdout == "0\n"


def test_ctrl_c_while_waiting_leaves_nothing(gpuvane, job, waiter):
    job()
    launcher = waiter()
    os.killpg(launcher.pid, signal.SIGINT)
    assert launcher.finish().returncode == -signal.SIGINT
    assert gpuvane.json("status")["waiters"] == []


def test_a_launcher_inside_a_job_hands_out_the_jobs_own_cards(sim, gpuvane):
    sim.load({"model": "h100", "memory_mib": 9000}, "h100")
    inner = (gpuvane.path, "run", "--timeout", 30, "--", "printenv", "CUDA_VISIBLE_DEVICES")
    assert gpuvane.run("run", "--", *inner).stdout == "1\n"


def test_a_launcher_inside_a_job_does_not_queue_behind_those_who_wait_for_that_job(sim, gpuvane, waiter):
    outer = gpuvane.start("run", "--", "sh", "-c", 'echo; read -r _; "$0" run --timeout 0 -- echo inner', gpuvane.path)
    outer.read_line()
    waiter()
    assert outer.finish("\n").stdout == "inner\n"


def test_a_waiter_at_its_max_gpus_keeps_no_further_card_from_others(sim, job, waiter, pick, reservations):
    sim.load("h100", {"model": "h100", "uuid": "GPU-1234"})
    job("--gpus", 0)
    with reservation_of_another_user("GPU-1234", 5000):
        assert [held["gpu"] for held in reservations()] == [0, 1]
        waiter("--max-gpus", 1)
        assert pick("--mem", "5G") == "1"


def test_a_ledger_that_cannot_be_read_starts_nothing(sim, gpuvane, tmp_path):
    result = gpuvane.run("run", "--", "true", env={"GPUVANE_LEASE_DIR": tmp_path / "absent"}, status=1)
    assert "GPUVANE_LEASE_DIR" in result.stderr
    directory = os.open(os.environ["GPUVANE_LEASE_DIR"], os.O_RDONLY)
    fcntl.lockf(directory, fcntl.LOCK_SH)
    assert "another program has locked" in gpuvane.run("run", "--", "true", status=1).stderr
    gpuvane.run("status")
    os.close(directory)
