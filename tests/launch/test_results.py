"""What a job of a sweep is given, and what the table tells of its output."""

import csv
import io
import json
import os
import pty
import signal
import sys
import termios
from pathlib import Path

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

LOSS = ("--metric", r"loss=loss: (\S+)")
WAIT_FOR_GO = "until [ -e go ]; do sleep 0.01; done"


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.fixture
def sweep(gpuvane):
    def run(*words, **options):
        return json.loads(gpuvane.run("sweep", "--dir", "s", "--format", "json", *words, **options).stdout)["jobs"]

    return run


def test_a_metric_is_in_every_format_and_sorts_the_table(sweep, gpuvane):
    script = "echo loss: 7; seq 30000; echo loss: {v} >&2; echo 12,5 steps"
    jobs = sweep(*LOSS, "--sort", "loss", "-p", "v=10,nan,2.5e-9,-3", "--", "sh", "-c", script)
    assert [(job["job"], job["metrics"]["loss"]) for job in jobs] == [(4, -3), (3, 2.5e-9), (1, 10), (2, None)]

    table = gpuvane.run("jobs", "s", "--sort", "-loss").stdout
    assert [line.split()[2] for line in table.splitlines()] == ["loss", "10", "2.5e-09", "-3", "n/a"]
    rows = csv.DictReader(io.StringIO(gpuvane.run("jobs", "s", "--sort", "v", "--format", "csv").stdout))
    assert [row["metrics.loss"] for row in rows] == ["-3", "2.5e-09", "10", ""]

    # A metric that was forgotten is taken from the logs, and the others stay.
    jobs = sweep("--metric", r"steps=\d{1,3},(\d) steps")
    assert (jobs[0]["attempts"], jobs[0]["metrics"]) == (1, {"loss": 10, "steps": 5})


def test_jobs_that_are_added_get_the_metrics_of_earlier_runs(sweep):
    command = ("--", "echo", "loss: {v} of 9")
    sweep(*LOSS, "-p", "v=1", *command)
    assert [job["metrics"] for job in sweep("-p", "v=1,2", *command)] == [{"loss": 1}, {"loss": 2}]
    jobs = sweep("--metric", r"loss=of (\d)", "-p", "v=1..3", *command)
    assert [job["metrics"] for job in jobs] == [{"loss": 9}] * 3


def test_a_job_is_not_credited_with_the_energy_of_the_time_around_it(sweep):
    for job in sweep("-p", "i=1..3", "--", "true", "{i}"):
        assert job["duration_s"] > 0.1 or job["energy_j"] is None


def test_submitted_jobs_are_sorted_by_a_metric_too(gpuvane):
    commands = [("echo", "loss:", value, "{port}") for value in ("nan", 2, 10)]
    ids = [gpuvane.run("submit", *LOSS, "--", *command).stdout.strip() for command in commands]
    jobs = gpuvane.json("jobs", "wait", *ids, "--sort", "-loss")["jobs"]
    assert [job["metrics"]["loss"] for job in jobs] == [10, 2, None]
    assert gpuvane.run("jobs", "logs", ids[0]).stdout.split()[-1].isdigit()


def test_a_result_is_of_the_last_attempt_alone(sweep):
    script = "mkdir tried && echo loss: 1 && echo KeyError: 1; exit 1"
    [job] = sweep(*LOSS, "--retries", 1, "--", "sh", "-c", f"exec 2> /dev/null; {script}", status=1)
    assert (job["attempts"], job["metrics"], job["last_error"], job["last_line"]) == (2, {"loss": None}, None, None)
    assert sweep("--metric", r"any=(\d)", status=1)[0]["metrics"]["any"] is None


def test_a_failed_row_has_its_error_and_cause(sim, sweep, gpuvane):
    lines = [
        f"{sys.executable} -c 'dict()[\"lr\"]'",
        f"{sim.workload_path} alloc=200G",
        "kill -SEGV $$",
        "echo 'RuntimeError: CUDA error: an illegal memory access was encountered'; exit 1",
        r"printf 'no \033[1mdata\033[0m\a\n\n'; exit 3",
        "echo 'KeyError: caught'",
    ]
    jobs = sweep("--file", "-", input="\n".join(lines), status=1)
    assert [job["cause"] for job in jobs] == ["unknown", "gpu_oom", "signal", "gpu_fault", "unknown", None]
    assert [jobs[n]["last_error"] for n in (0, 2, 4, 5)] == ["KeyError: 'lr'", None, None, None]
    rows = gpuvane.run("jobs", "s").stdout.splitlines()
    assert rows[1].endswith("  KeyError: 'lr'")
    assert " gpu_oom " in rows[2]
    assert "CUDA out of memory" in rows[2]
    assert rows[5].endswith("  last line: no data\ufffd")
    assert next(csv.DictReader(io.StringIO(gpuvane.run("jobs", "s", "--format", "csv").stdout)))["cause"] == "unknown"


@pytest.mark.parametrize(("name", "start"), [("s", ["unknown"]), ("j1", ["exit", "1:"])])
def test_in_a_narrow_terminal_the_error_has_a_line_below_its_row(gpuvane, processes, name, start):
    error = "ValueError: " + "long " * 9
    launcher = ("sweep", "--dir", "s") if name == "s" else ("submit",)
    gpuvane.run(*launcher, "--", "sh", "-c", f"echo {error}; exit 1", status=None)
    gpuvane.run("jobs", "wait", name, status=1)
    leader, follower = pty.openpty()
    with open(leader, "rb", buffering=0) as screen, open(follower, "wb") as terminal:
        termios.tcsetwinsize(terminal, (24, 80))
        processes.run("sh", "-c", f'exec "$0" jobs {name} > {os.ttyname(follower)}', gpuvane.path)
        lines = [screen.readline().decode().rstrip() for _ in range(3)]
    assert lines[2].split() == [*start, *error.split()]


@pytest.mark.parametrize("monitor", [(), ("--hang-after", "1h")])
def test_a_command_that_cannot_start_has_that_as_its_error(sweep, monitor):
    assert "no-such-program" in sweep(*monitor, "--", "no-such-program", status=1)[0]["last_error"]


def test_a_job_whose_keeper_is_killed_still_has_its_results(gpuvane):
    script = f"echo $PPID > draft; mv draft keeper; {WAIT_FOR_GO}; echo loss: 4; echo KeyError: 1; exit 1"
    launcher = gpuvane.start("sweep", "--dir", "s", *LOSS, "--", "sh", "-c", script)
    wait_until(Path("keeper").exists)
    os.kill(int(Path("keeper").read_text()), signal.SIGKILL)
    Path("go").touch()
    launcher.finish()
    [job] = gpuvane.json("jobs", "s")["jobs"]
    assert (job["metrics"], job["last_error"]) == ({"loss": 4}, "KeyError: 1")


def test_a_job_that_will_be_retried_is_not_counted_as_failed(gpuvane):
    script = f"touch started; {WAIT_FOR_GO}; exit 1"
    launcher = gpuvane.start("sweep", "--dir", "s", "--retries", 1, "--", "sh", "-c", script)
    wait_until(Path("started").exists)
    launcher.signal(signal.SIGINT)
    launcher.read_until(lambda line: "Ctrl-C" in line, "stderr")
    Path("go").touch()
    said = launcher.finish().stderr
    assert "retrying (0/1 done)" in said
    assert "1 pending; the same command resumes it" in said
    stopped = gpuvane.json("jobs", "s")
    assert (stopped["state"], stopped["counts"]["failed"], stopped["jobs"][0]["will_retry"]) == ("stopped", 0, True)
    assert "(0/1 done, 1 failed)" in gpuvane.run("sweep", "--dir", "s", status=1).stderr


def test_what_python_prints_is_in_the_log_though_it_never_flushes(sweep):
    code = "import os; print('step 1'); os._exit(0)"
    sweep("--", sys.executable, "-c", code)
    assert Path("s/logs/1.log").read_text() == "step 1\n"
    sweep("--dir", "t", "--", sys.executable, "-c", code, env={"PYTHONUNBUFFERED": ""})
    assert Path("t/logs/1.log").read_text() == ""


def test_jobs_that_run_together_have_ports_of_their_own(sweep):
    meet = "touch here{i}; until [ $(ls here* | wc -l) = 6 ]; do sleep 0.01; done"
    line = f"echo {{port}} '{{port}}' $(({{port}} + 0)) {{v}}; grep -c @gpuvane-port-{{port}}$ /proc/net/unix; {meet}"
    jobs = sweep("--mem", "1G", "--file", "-", "-p", "i=1..6", "-p", "v={port}", input=line)
    ports = [Path(job["log"]).read_text().split()[0] for job in jobs]
    assert [Path(job["log"]).read_text() for job in jobs] == [f"{p} {p} {p} {{port}}\n1\n" for p in ports]
    assert len(set(ports)) == 6
    assert sweep("--dir", "t", "-p", "port=80", "--", "test", "{port}", "=", "80")


def test_a_port_that_is_in_use_is_not_given(gpuvane, processes):
    # In a network of its own, it takes all the ports but two, and then runs three jobs that keep theirs.
    crowd = (
        "import resource, socket, subprocess, sys\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (10000, 10000))\n"
        "held = {port: socket.socket() for port in range(20000, 29000) if port not in (20007, 28999)}\n"
        "for port, each in held.items(): each.bind(('', port))\n"
        "subprocess.run(sys.argv[1:])\n"
    )
    if processes.run("unshare", "--net", "prlimit", "--nofile=10000", "true").returncode != 0:
        pytest.skip("needs root, for a namespace")
    script = "echo {port} >> ports; until grep -q 'no port' s/logs/*.log; do sleep 0.01; done"
    words = ("sweep", "--dir", "s", "--mem", "1G", "-p", "i=1..3", "--", "sh", "-c", script)
    result = processes.run("unshare", "--net", sys.executable, "-c", crowd, gpuvane.path, *words)
    assert sorted(Path("ports").read_text().split()) == ["20007", "28999"]
    assert "no port from 20000 to 28999 is free" in result.stdout


def test_mem_fraction_grows_with_the_reservation_until_vllm_starts(sweep):
    script = "echo share {mem_fraction}; case {mem_fraction} in 0.1*) echo $0; exit 1; esac"
    refusal = "ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization`."
    [job] = sweep("--mem", "10G", "--metric", r"share=share (\S+)", "--", "sh", "-c", script, refusal)
    assert (job["attempts"], job["metrics"]) == (2, {"share": 0.251})  # 20480 of 81559 MiB
