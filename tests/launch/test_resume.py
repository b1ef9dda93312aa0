"""A sweep outlives its launcher; and `jobs`, which looks after sweeps from outside."""

import contextlib
import os
import random
import resource
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

WAITS_FOR_GO = (
    "sh",
    "-c",
    "echo started {i}; until [ -e go{i} ]; do sleep 0.01; done; echo ended {i}; exit $(cat go{i})",
)


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def states(gpuvane):
    return lambda sweep="s": [job["state"] for job in gpuvane.json("jobs", sweep)["jobs"]]


def go(job, status=0):
    Path("draft").write_text(str(status))
    Path("draft").replace(f"go{job}")


def wait_for_start(job):
    wait_until(lambda: (log := Path(f"s/logs/{job}.log")).exists() and "started" in log.read_text())


def kill_at_random_until_done(gpuvane, words, seed, also=lambda draw: None):
    """Gives the number of launchers killed. Each lives longer than the last, so that a slow machine finishes."""
    draw = random.Random(seed)
    for kills in range(1000):
        launcher = gpuvane.start(*words)
        if draw.random() < 0.8:
            launcher.read_line("stderr")
        time.sleep(draw.uniform(0, 0.01 + 0.002 * kills))
        also(draw)
        launcher.signal(signal.SIGKILL)
        launcher.popen.wait()
        assert launcher.popen.returncode in (0, -signal.SIGKILL), launcher.finish().stderr
        if launcher.popen.returncode == 0:
            return kills
    raise AssertionError("the sweep never finished")


def test_killing_the_launcher_at_random_runs_every_job_exactly_once(sim, gpuvane, states):
    sim.load("h100", "h100")
    words = (
        "sweep",
        "--dir",
        "s",
        "--mem",
        "30G",
        "-p",
        "i=1..60",
        "--",
        "sh",
        "-c",
        "sleep 0.0$(({i} % 5)); echo {i} >> ran",
    )
    assert kill_at_random_until_done(gpuvane, words, seed=1) >= 3
    assert Counter(Path("ran").read_text().split()) == {str(i): 1 for i in range(1, 61)}
    assert states() == ["done"] * 60


def test_killing_keepers_too_loses_no_job_and_never_runs_one_twice_at_once(sim, gpuvane, states):
    def kill_a_keeper(draw):
        keepers = [
            held["pid"]
            for held in gpuvane.json("status")["reservations"]
            if held["command"] and "mkdir" in held["command"]
        ]
        with contextlib.suppress(ProcessLookupError):
            if keepers and draw.random() < 0.7:
                os.kill(draw.choice(keepers), signal.SIGKILL)

    script = "mkdir busy{i} || echo {i} >> twice; sleep 0.05; echo {i} >> ran; rmdir busy{i}"
    words = ("sweep", "--dir", "s", "--mem", "20G", "-p", "i=1..30", "--", "sh", "-c", script)
    kill_at_random_until_done(gpuvane, words, seed=2, also=kill_a_keeper)
    assert set(Path("ran").read_text().split()) == {str(i) for i in range(1, 31)}
    assert not Path("twice").exists()
    assert states() == ["done"] * 30


# As `sudo`, `ssh` and many a daemon do, it closes the descriptors that it inherits, and so its lock.
WITHOUT_LOCKS = ("bash", "-c", 'for fd in {3..30}; do eval "exec $fd>&-"; done; echo $PPID > keeper; exec "$@"', "-")


def kill_the_keeper():
    wait_for_start(1)
    keeper = int(Path("keeper").read_text())
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{keeper}/fd/0"))


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        (lambda gpuvane: go(1), ("done", "exited", 0)),
        (lambda gpuvane: go(1, status=7), ("failed", "exited", 7)),
        (lambda gpuvane: gpuvane.run("jobs", "cancel", "s"), ("cancelled", "interrupted", 143)),
    ],
)
def test_a_job_whose_keeper_is_killed_runs_once(gpuvane, end, expected):
    launcher = gpuvane.start("sweep", "--dir", "s", "-p", "i=1", "--", *WITHOUT_LOCKS, *WAITS_FOR_GO)
    kill_the_keeper()
    end(gpuvane)
    launcher.finish()
    (job,) = gpuvane.json("jobs", "s")["jobs"]
    assert (job["state"], job["ending"], job["exit_status"], job["attempts"]) == (*expected, 1)


def test_the_process_that_starts_keepers_may_be_killed(gpuvane):
    command = ("sh", "-c", "cut -d' ' -f4 /proc/$PPID/stat > starter{i}; " + WAITS_FOR_GO[-1])
    launcher = gpuvane.start("sweep", "--dir", "s", "-p", "i=1,2", "--", *command)
    wait_for_start(1)
    starter = int(Path("starter1").read_text())
    assert Path(f"/proc/{starter}/comm").read_text() == "keeper-starter\n"
    os.kill(starter, signal.SIGKILL)
    go(1)
    go(2)
    assert launcher.finish().returncode == 0
    assert [job["attempts"] for job in gpuvane.json("jobs", "s")["jobs"]] == [1, 1]


def test_a_job_without_keeper_or_launcher_is_adopted_and_keeps_its_time_limit(gpuvane, states):
    first = gpuvane.start("sweep", "--dir", "s", "-p", "i=1", "--", *WITHOUT_LOCKS, *WAITS_FOR_GO)
    wait_for_start(1)
    first.kill()
    kill_the_keeper()
    assert states() == ["running"]
    assert "adopted 1 running job" in gpuvane.run("sweep", "--dir", "s", "--job-timeout", "0.1", status=1).stderr
    (job,) = gpuvane.json("jobs", "s")["jobs"]
    assert (job["ending"], job["attempts"]) == ("timed_out", 1)


def test_running_jobs_are_adopted_and_a_second_launcher_is_refused(gpuvane, states):
    words = ("sweep", "--dir", "s", "-p", "i=1,2", "--", *WAITS_FOR_GO)
    first = gpuvane.start(*words)
    wait_for_start(1)
    assert "another launcher" in gpuvane.run(*words, status=2).stderr
    first.kill()
    assert states() == ["running", "pending"]
    second = gpuvane.start(*words)
    second.read_until(lambda line: "adopted 1 running job" in line, "stderr")
    go(1, status=5)
    go(2)
    assert second.finish().returncode == 1
    assert [(job["exit_status"], job["attempts"]) for job in gpuvane.json("jobs", "s")["jobs"]] == [(5, 1), (0, 1)]


def test_without_a_dir_the_same_sweep_in_the_same_place_resumes(gpuvane):
    words = ("sweep", "--", "sh", "-c", "echo >> ../ran")
    for place in ("here", "here", "there"):
        Path(place).mkdir(exist_ok=True)
        gpuvane.run(*words, cwd=place)
    assert Path("ran").read_text() == "\n\n"
    assert [(s["state"], s["counts"]["done"]) for s in gpuvane.json("jobs")["sweeps"]] == [("finished", 1)] * 2


def test_a_directory_holds_one_sweep(gpuvane):
    gpuvane.run("sweep", "--dir", "s", "--", "true")
    journal = Path("s/journal").read_text()
    assert (
        "different sweep, with the command `true`" in gpuvane.run("sweep", "--dir", "s", "--", "false", status=2).stderr
    )
    assert Path("s/journal").read_text() == journal


def test_a_detached_sweep_survives_a_hangup_and_can_be_followed_and_waited_for(gpuvane, processes, states):
    shell = processes.start(
        "sh",
        "-c",
        '"$@"; echo $?; read -r _',
        "sh",
        gpuvane.path,
        "sweep",
        "--detach",
        "--dir",
        "s",
        "-p",
        "i=1,2",
        "--",
        *WAITS_FOR_GO,
    )
    assert shell.read_line() == "0"
    os.killpg(shell.pid, signal.SIGHUP)
    shell.finish()
    assert [sweep["state"] for sweep in gpuvane.json("jobs")["sweeps"]] == ["running"]
    gpuvane.run("jobs", "wait", "--timeout", 0, status=4)

    one, every = gpuvane.start("jobs", "logs", "-f", 2), gpuvane.start("jobs", "logs", "-f", "s")
    every.read_until(lambda line: line == "started 1")
    go(1)
    assert one.read_line() == "started 2"
    go(2)
    assert one.finish().stdout == "ended 2\n"
    assert every.finish().stdout == "ended 1\n==> job 2 <==\nstarted 2\nended 2\n"
    gpuvane.run("jobs", "wait", "s")
    assert "2 done" in Path("s/launcher.log").read_text()


def test_jobs_are_cancelled_and_retried_with_or_without_a_launcher(gpuvane, states):
    launcher = gpuvane.start("sweep", "--dir", "s", "--mem", "50G", "-p", "i=1..4", "--", *WAITS_FOR_GO)
    wait_for_start(1)
    gpuvane.run("jobs", "cancel", "1-2")
    wait_for_start(3)
    assert states() == ["cancelled", "cancelled", "running", "pending"]
    gpuvane.run("jobs", "retry", 2)
    go(2, status=1)
    go(3)
    wait_for_start(4)
    launcher.kill()
    gpuvane.run("jobs", "cancel", "s")
    gpuvane.run("jobs", "wait", status=1)
    assert states() == ["cancelled", "failed", "done", "cancelled"]

    for job in (1, 2, 4):
        go(job)
    gpuvane.run("jobs", "retry", os.path.abspath("s"), cwd="/")
    jobs = gpuvane.json("jobs", "wait")["jobs"]
    assert [(job["state"], job["attempts"], job["claim_mib"]) for job in jobs] == [
        ("done", n, 51200) for n in (2, 2, 1, 2)
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nope"], "no sweep 'nope'"),
        (["logs", "s", "3"], "which are 1-2"),
        (["cancel"], "say which sweep"),
        (["wait", "--dir", "x"], "no sweep 'x'"),
    ],
)
def test_jobs_names_what_is_wrong(gpuvane, words, cause):
    for folder in ("s", "t"):
        gpuvane.run("sweep", "--dir", folder, "-p", "i=1,2", "--", "echo", "{i}")
    assert cause in gpuvane.run("jobs", *words, status=2).stderr


def test_a_full_disk_stops_the_launching_and_loses_nothing(gpuvane, states):
    words = ("sweep", "--dir", "s", "-p", "i=1,2", "--", "sh", "-c", "echo {i} >> ran")
    for limit in (20, 100):  # within the plan, and within the launcher's own record
        result = gpuvane.run(
            *words, status=1, preexec_fn=lambda size=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        )
        assert "cannot write" in result.stderr
    gpuvane.run(*words)
    assert Path("ran").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@gpuvane-sweep\t2\n", "newer gpuvane"),
        ("notes\n", "not a sweep's journal"),
        ("@gpuvane-sweep\t1\n@command\ttrue\n@jobs\t2\n", "damaged"),
    ],
)
def test_a_journal_that_cannot_be_used_is_left_as_it_is(gpuvane, text, cause):
    Path("s").mkdir()
    Path("s/journal").write_text(text)
    assert cause in gpuvane.run("sweep", "--dir", "s", "--", "true", status=2).stderr
    assert Path("s/journal").read_text() == text
