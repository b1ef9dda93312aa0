"""`gpuvane submit`, and `gpuvane jobs` on submitted jobs."""

import csv
import json
import os
import resource
import signal
from pathlib import Path

import pytest

from support.programs import wait_until
from support.submitted import helpers, kill, queue_and_twin, submit_and_kill

quick = pytest.mark.quick_driver
UNTIL_GO = "echo started; until [ -e go ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def submit(gpuvane):
    def run(line, *options, **more):
        return gpuvane.run("submit", "--no-record", *options, "--", "sh", "-c", line, **more).stdout.strip()

    return run


@pytest.fixture
def row(gpuvane):
    return lambda job: gpuvane.json("jobs", job)["jobs"][0]


@pytest.fixture
def started(gpuvane):
    return lambda job: gpuvane.start("jobs", "logs", "-f", job).read_until(lambda line: line == "started")


def lines(path):
    return Path(path).read_text().splitlines()


def state_files():
    return [path for path in Path("state").rglob("*") if path.is_file()]


@quick
def test_a_job_outlives_its_terminal_in_its_own_surroundings_which_no_file_holds(gpuvane, processes, job, submit, row):
    holder = job()
    Path("hidden-folder").mkdir()
    shell = processes.start(
        "sh", "-c", 'umask 077; ulimit -Sn 99; trap "" INT; "$0" submit -- true; sleep 60', gpuvane.path,
        env={"FIRST_ONLY": "x"},
    )  # fmt: skip
    assert shell.read_line() == "j1"
    os.killpg(shell.pid, signal.SIGHUP)

    def restrict():
        os.umask(0o027)
        resource.setrlimit(resource.RLIMIT_NOFILE, (77, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    line = 'printf "%s|" "$WORD" "$FIRST_ONLY" $(umask) $(ulimit -n) $GPUVANE_JOB_ID {job} {gpu} > out; kill -INT $$'
    options = {"cwd": "hidden-folder", "env": {"WORD": "hidden-value\t@%41\n"}, "preexec_fn": restrict}
    assert gpuvane.run("submit", "--", "sh", "-c", line, **options).stdout == "j2\n"
    assert not [path for path in state_files() if b"hidden-" in path.read_bytes()]
    holder.finish()
    gpuvane.run("jobs", "wait", "j1", "j2", status=1)
    assert Path("hidden-folder/out").read_text() == "hidden-value\t@%41\n||0027|77|j2|j2|0|"
    assert (row("j1")["state"], row("j2")["exit_status"]) == ("done", 128 + signal.SIGINT)
    wait_until(lambda: not helpers(), "the queue to end")
    assert "status 130" in gpuvane.run("jobs", "report", "j2").stdout
    assert not [path for path in state_files() if b"hidden-" in path.read_bytes()]


@quick
def test_jobs_go_by_priority_and_only_the_first_is_in_the_ledger(gpuvane, job, submit, row):
    holder = job()
    submit("echo a >> order")
    wait_until(lambda: "GPU" in row("j1")["waiting_for"])
    submit("echo b >> order", "--priority", -1)
    submit("echo c >> order", "--priority", 2, "--name", "urgent")
    submit("echo d >> order")
    submit("echo e >> order", "--priority", 9, "--after", "j2")
    wait_until(lambda: "GPU" in row("urgent")["waiting_for"])
    jobs = gpuvane.json("jobs")["jobs"]
    assert [one["position"] for one in jobs] == [3, 5, 2, 4, 1]
    assert (jobs[0]["waiting_for"], jobs[4]["waiting_for"]) == ("its turn", "j2 to succeed")
    assert [one.job for one in helpers("job-waiter")] == ["j3"]
    assert "urgent  pending #2" in gpuvane.run("jobs").stdout
    holder.finish()
    gpuvane.run("jobs", "wait")
    assert lines("order") == list("cadbe")


@quick
def test_a_job_passes_only_where_those_before_it_cannot_run(sim, gpuvane, submit, row):
    sim.load("h100", "h100")
    sim.workload("alloc=50G", visible=0)
    sim.workload("alloc=50G", visible=1)
    large = submit("true", "--mem", "60G", "--gpus", 0)
    too_large = submit("true", "--mem", "40G", "--gpus", 0)
    small = submit("true", "--mem", "10G", "--gpus", 0)
    elsewhere = submit("true", "--mem", "20G", "--gpus", 1)
    gpuvane.run("jobs", "wait", small, elsewhere)
    assert row(too_large)["waiting_for"] == "its turn"
    assert "61440 MiB" in row(large)["waiting_for"]


@quick
def test_a_running_job_shows_what_it_uses_and_can_be_cancelled_and_removed(sim, gpuvane, submit, row, started):
    running = submit(f"exec {sim.workload_path} alloc=2G load=60 print=started hold", "--name", "train")
    waiting = submit("touch ran")
    started(running)
    wait_until(lambda: row("train")["utilization_percent"] == 60)
    assert row("train")["memory_used_mib"] == 2048
    assert "2048 MiB" in gpuvane.run("jobs").stdout
    table = list(csv.DictReader(gpuvane.run("jobs", "j1-2", "--format", "csv").stdout.splitlines()))
    assert [(one["state"], one["memory_used_mib"]) for one in table] == [("running", "2048"), ("pending", "")]
    gpuvane.run("jobs", "wait", running, "--timeout", 0, status=4)
    assert "--sort" in gpuvane.run("jobs", "wait", running, "--sort", "loss", status=2).stderr
    assert "cancel" in gpuvane.run("jobs", "rm", running, status=2).stderr
    assert "say which" in gpuvane.run("jobs", "cancel", status=2).stderr

    gpuvane.run("jobs", "cancel", "--submitted")
    gpuvane.run("jobs", "wait", running, waiting, status=1)
    assert [one["state"] for one in gpuvane.json("jobs")["jobs"]] == ["cancelled"] * 2
    assert not Path("ran").exists()
    gpuvane.run("jobs", "rm", "train", waiting)
    assert sorted(path.name for path in state_files()) == ["last-id", "lock"]
    assert submit("true") == "j3"


@quick
def test_a_failure_cancels_what_follows_and_each_end_is_told_once(gpuvane, submit, row):
    notify = ("--notify", 'cat >> "$TOLD"')
    env = {"TOLD": Path("told").absolute()}
    line = f"{UNTIL_GO}; echo loss: 0.25; [ -n \"$MENDED\" ] || {{ echo 'ValueError: no data'; exit 3; }}"
    first = gpuvane.run(
        "submit", *notify, "--metric", r"loss=loss: (\S+)", "--", "sh", "-c", line, env=env
    ).stdout.strip()
    second = submit("touch ran", *notify, "--after", first, env=env)
    third = submit("true", "--after", second)
    Path("go").touch()
    table = gpuvane.run("jobs", "wait", first, second, third, status=1).stdout
    assert "ValueError: no data" in table
    assert "ValueError: no data" in gpuvane.run("jobs", "report", first).stdout
    assert (row(first)["exit_status"], row(first)["metrics"]) == (3, {"loss": 0.25})
    assert (row(second)["state"], row(second)["reason"]) == ("cancelled", "it was to follow j1, which failed")
    assert row(third)["reason"] == "it was to follow j2, which was cancelled"
    assert not Path("ran").exists()
    assert "retry j1" in gpuvane.run("submit", "--after", first, "--", "true", status=2).stderr

    def ends():
        events = map(json.loads, lines("told") if Path("told").exists() else [])
        return sorted((one["id"], one["submitted_job"]["state"]) for one in events if one["event"] == "end")

    wait_until(lambda: len(ends()) >= 2 and not helpers())
    assert ends() == [("j1", "failed"), ("j2", "cancelled")]

    Path("other").mkdir()
    Path("other/go").touch()
    retry = gpuvane.run("jobs", "retry", "j1-3", cwd="other", env={**env, "MENDED": 1})
    assert "another directory" in retry.stderr
    gpuvane.run("jobs", "wait", "--submitted")
    assert Path("other/ran").exists()
    assert row(first)["attempts"] == 2


@quick
def test_cancel_and_retry_tell_what_becomes_of_the_jobs_that_follow(gpuvane, job, submit):
    gpuvane.run("jobs", "wait", submit("true"))
    job()
    submit("true", "--name", "head")
    submit("true", "--after", "j2")
    submit("true", "--after", "j3")
    submit("true", "--after", "j1")
    assert "waiting for j2" in gpuvane.run("jobs", "wait", "j1-2", "--timeout", 0, status=4).stderr
    assert "j2 is pending" in gpuvane.run("jobs", "rm", "head", status=2).stderr
    assert "cancelled j2, and with that 2 jobs" in gpuvane.run("jobs", "cancel", "j1-2").stderr
    gpuvane.run("jobs", "wait", "j2-4", status=1)
    assert "`gpuvane jobs retry j3 j4`" in gpuvane.run("jobs", "retry", "j2").stderr
    assert "stays cancelled" not in gpuvane.run("jobs", "retry", "j3", "j4").stderr
    assert "with that" not in gpuvane.run("jobs", "cancel", "--submitted").stderr


@quick
def test_a_job_that_waits_beside_idle_cards_says_why(sim, submit, row):
    sim.load({"model": "h100", "field": [{"id": 230, "value": 1}]}, "h100")  # the driver asks for a reset
    sick = submit("true", "--gpus", 0)
    wait_until(lambda: row(sick)["waiting_for"] == "an idle GPU (GPU 0: unhealthy)")
    sim.workload("alloc=50G", visible=0)
    modest = submit("true", "--gpus", 1, "--leave-free", 1)
    wait_until(lambda: row(modest)["waiting_for"] == "an idle GPU (held back by --leave-free)")


@quick
def test_a_slip_of_the_users_gets_a_hint_at_once(gpuvane):
    for program, is_missing in [("no-such-program", True), ("./sh", True), ("true", False), ("/bin/true", False)]:
        assert ("no program" in gpuvane.run("submit", "--no-record", "--", program).stderr) == is_missing
    gpuvane.run("jobs", "wait", status=1)
    assert "cancel, retry" in gpuvane.run("jobs", "kill", "j1", status=2).stderr
    assert "--submitted" in gpuvane.run("jobs", "--format", "csv").stderr
    assert "ignoring --timeout" in gpuvane.run("jobs", "logs", "j1", "--timeout", 1).stderr


@quick
def test_a_job_that_cannot_start_says_why(gpuvane, job, submit, row):
    holder = job()
    late = submit("true", "--timeout", "10ms")
    gpuvane.run("jobs", "wait", late, status=1)
    assert (row(late)["ending"], row(late)["reason"][:7]) == ("timed_out", "gave up")
    Path("gone").mkdir()
    first = submit("true")
    homeless = submit("true", "--after", first, cwd="gone")
    Path("gone").rmdir()
    holder.finish()
    gpuvane.run("jobs", "wait", homeless, status=1)
    assert "cannot enter" in gpuvane.run("jobs", "logs", homeless).stderr


@quick
def test_waiting_jobs_outlast_a_driver_that_is_away(sim, gpuvane, submit, row, started):
    started(first := submit(UNTIL_GO))
    second = submit("true", "--after", first)
    sim.fault("error", function="nvmlInit")
    Path("go").touch()
    wait_until(lambda: "error" in (row(second)["waiting_for"] or ""))
    sim.heal()
    gpuvane.run("jobs", "wait", second)


@quick
@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("--mem 900G -- true", "921600 MiB"),
        ("--mem auto -- true", "--mem"),
        ("--after j7 -- true", "no job j7"),
        ("--priority high -- true", "whole number"),
        ("--name j3 -- true", "taken for"),
        ("--metric loss -- true", "--metric"),
        ("--mem 1G", "needs a command"),
    ],
)
def test_a_job_that_cannot_be_meant_is_refused_at_once(gpuvane, words, says):
    assert says in gpuvane.run("submit", *words.split(), status=2).stderr
    assert gpuvane.json("jobs")["jobs"] == []


@quick
def test_after_a_reboot_jobs_are_lost_until_they_are_retried(gpuvane, submit, row, started):
    running = submit(f"echo $$ >> runs; {UNTIL_GO}")
    waiting = submit("true")
    started(running)
    while alive := helpers():
        for helper in alive:
            os.kill(helper.pid, signal.SIGSTOP)
        if set(helpers()) == set(alive):
            for helper in alive:
                kill(helper)
    os.killpg(int(lines("runs")[0]), signal.SIGKILL)
    gpuvane.run("jobs", "wait", running, waiting, status=1)
    assert (row(running)["state"], row(waiting)["state"]) == ("lost", "lost")
    gpuvane.run("jobs", "wait", submit("true"))
    assert len(lines("runs")) == 1
    Path("go").touch()
    gpuvane.run("jobs", "retry", "--submitted")
    gpuvane.run("jobs", "wait", "--submitted")
    assert [one["attempts"] for one in gpuvane.json("jobs")["jobs"]] == [2, 1, 1]


@quick
def test_a_job_that_has_begun_is_not_run_again(gpuvane, submit, row, started):
    started(unseen := submit(f"echo unseen >> runs; {UNTIL_GO}"))
    follower = submit("echo 'torch.OutOfMemoryError: CUDA out of memory.'; echo oom >> runs; false", "--mem", "1G")
    for name in ["job-waiter", "job-keeper"]:
        kill(next(one for one in helpers(name) if one.job == unseen))
    for position in [0, 1, 0]:
        kill(wait_until(queue_and_twin)[position])
    Path("go").touch()
    gpuvane.run("jobs", "wait", unseen, follower, status=1)
    assert (row(unseen)["state"], row(follower)["ending"]) == ("lost", "out_of_memory")
    assert lines("runs") == ["unseen", "oom"]


@quick
def test_numbered_jobs_are_a_sweeps_though_a_submitted_job_has_its_name(gpuvane, submit):
    gpuvane.run("sweep", "--dir", "train", "--", "echo", "swept")
    gpuvane.run("jobs", "wait", submit("echo submitted", "--name", "train"))
    assert gpuvane.run("jobs", "logs", "train").stdout == "submitted\n"
    assert gpuvane.run("jobs", "logs", "train", 1).stdout == "swept\n"


def test_kills_at_random_points_lose_and_repeat_no_job(sim, gpuvane, tmp_path):
    sim.load("h100", "h100")
    assert submit_and_kill(gpuvane, sim, tmp_path / "jobs", seed=1, jobs=8, kills=14).total() > 2


@quick
def test_rm_deletes_a_sweep_but_not_a_directory_of_the_users(gpuvane):
    gpuvane.run("sweep", "--", "true")
    gpuvane.run("sweep", "--dir", "mine", "--", "true")
    assert "whole" in gpuvane.run("jobs", "rm", "mine", 1, status=2).stderr
    running = gpuvane.start("sweep", "--dir", "busy", "--", "sh", "-c", UNTIL_GO)
    running.read_until(lambda line: "starting" in line, "stderr")
    assert "running" in gpuvane.run("jobs", "rm", "busy", status=2).stderr
    Path("go").touch()
    running.finish()
    assert "whole name" in gpuvane.run("jobs", "rm", "true", status=2).stderr
    gpuvane.run("jobs", "rm", gpuvane.json("jobs")["sweeps"][0]["name"], "mine", "busy")
    assert gpuvane.json("jobs")["sweeps"] == []
    assert Path("mine/journal").exists()
    assert not state_files()


@quick
@pytest.mark.parametrize("line", ['sbatch-arg = ["--partition=gpu"]', "metric = []"])
def test_a_configuration_that_submit_takes_does_not_keep_the_job_from_starting(gpuvane, submit, line):
    Path("config/gpuvane").mkdir(parents=True)
    Path("config/gpuvane/config.toml").write_text(f"[submit]\n{line}\n")
    gpuvane.run("jobs", "wait", "--timeout", 20, submit("true"))
