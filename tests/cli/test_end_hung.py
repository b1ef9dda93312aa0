"""--hang-after, --end-hung and --no-stacks."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support.programs import wait_until

# It writes its pid, and those of children that are hard to end, and then waits at line 18.
JOB = """\
import os, signal, sys, time
import fake_cuda
how = sys.argv[1]
if how == "once" and os.path.exists("pids"):
    sys.exit(0)
pids = [os.getpid()]
if how == "polite":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
for stubborn in [signal.SIGSTOP, signal.SIGCONT] if how == "family" else []:
    if (child := os.fork()) == 0:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.kill(os.getpid(), stubborn)
        time.sleep(600)
    pids.append(child)
print(*pids, file=open("pids", "w"), flush=True)
fake_cuda.alloc(4000); fake_cuda.launch(0.5); fake_cuda.synchronize()
time.sleep(600)
"""
QUICKLY = ("--hang-after", 1)


@pytest.fixture
def job(sim, tmp_path, monkeypatch, no_stragglers):
    sim.skip_if_sanitized()
    sim.install_fake_cuda()
    monkeypatch.chdir(tmp_path)
    Path("job.py").write_text(JOB)
    return lambda how: ("--", sys.executable, "job.py", how)


def survivors():
    def state_of(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        except OSError:
            return "Z"

    return [pid for pid in Path("pids").read_text().split() if state_of(pid) != "Z"]


def finding(summary, kind):
    return next((each for each in summary["findings"] if each["kind"] == kind), None)


def test_a_hang_is_told_but_the_job_is_left_alone(sim, gpuvane, job):
    monitor = gpuvane.start("monitor", "-i", 0.1, *QUICKLY, *job("plain"))
    warning = monitor.read_until(lambda line: "hung" in line, "stderr")
    assert warning.startswith("gpuvane: warning: The job hung")
    assert "job.py:18" in warning
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 5)
    assert len(survivors()) == 1
    monitor.signal(signal.SIGTERM)
    assert "warning: The job hung" not in monitor.finish().stderr


def test_the_whole_job_is_ended_after_its_stacks_are_saved(gpuvane, processes, job):
    bystander = processes.start("sleep", 600)
    options = ("-i", 0.1, *QUICKLY, "--end-hung", "-o", "r.gpv", "--summary", "s.json", "--notify", "cat >> events")
    result = gpuvane.run("monitor", *options, *job("family"), status=143)
    assert len(Path("pids").read_text().split()) == 3
    wait_until(lambda: not survivors())
    assert bystander.popen.poll() is None
    assert result.stderr.index("/job.py:18 in <module>\n") < result.stderr.index("ending the job")
    for summary in (json.loads(Path("s.json").read_text()), gpuvane.json("report", "r.gpv")):
        hang = finding(summary, "hung")
        assert (hang["severity"], hang["stacks"][0]["frames"][0]["line"]) == ("critical", 18)
        assert "--end-hung ended it" in hang["message"]
        assert finding(summary, "died") is None
    assert [json.loads(line)["event"] for line in Path("events").read_text().splitlines()] == ["finding", "end"]


def test_a_job_that_ignores_sigterm_is_killed(sim, gpuvane, tmp_path):
    command = ("sh", "-c", 'trap "" TERM; exec "$0" alloc=4G compute=0.5 hold', sim.workload_path)
    gpuvane.run(
        "monitor", "-i", 0.1, *QUICKLY, "--end-hung", "--summary", tmp_path / "s.json", "--", *command, status=137
    )
    summary = json.loads((tmp_path / "s.json").read_text())
    assert finding(summary, "hung")
    assert finding(summary, "died") is None


def test_a_job_that_exits_politely_has_still_failed(gpuvane, job):
    gpuvane.run("run", *QUICKLY, "--end-hung", *job("polite"), status=143)
    assert gpuvane.json("status")["reservations"] == []


def test_so_it_has_if_the_summary_never_comes(sim, gpuvane):
    # The script ends its child itself, since the monitor may be killed before it has got to that one.
    script = (
        "trap 'kill -KILL $!; echo ending; read line; exit 0' TERM; \"$0\" alloc=4G compute=0.5 hold & wait; read line"
    )
    supervisor = gpuvane.start(
        "monitor", "-q", "-i", 0.1, *QUICKLY, "--end-hung", "--", "sh", "-c", script, sim.workload_path
    )
    supervisor.read_until(lambda line: line == "ending")
    # The monitor is the first child.
    os.kill(int(Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children").read_text().split()[0]), signal.SIGKILL)
    result = supervisor.finish()
    assert "there is no summary" in result.stderr
    assert result.returncode == 143


def test_no_stacks(gpuvane, job):
    options = ("-i", 0.1, *QUICKLY, "--end-hung", "--no-stacks", "--summary", "s.json")
    gpuvane.run("monitor", *options, *job("plain"), status=143)
    hang = finding(json.loads(Path("s.json").read_text()), "hung")
    assert (hang["stacks"], hang["where"]) == ([], None)


def test_a_sweep_retries_a_job_that_hung_and_logs_its_stacks(gpuvane, job):
    result = gpuvane.run("sweep", "--dir", "s", *QUICKLY, "--end-hung", "--retries", 1, *job("once"))
    assert ": hung; retrying" in result.stderr
    [done] = gpuvane.json("jobs", "s")["jobs"]
    assert (done["state"], done["attempts"]) == ("done", 2)
    assert "job.py:18 in <module>\n" in Path("s/logs/1.log").read_text()


def test_jobs_gives_the_hang_as_the_reason(gpuvane, job):
    gpuvane.run("sweep", "--dir", "s", *QUICKLY, "--end-hung", *job("polite"), status=1)
    [failed] = gpuvane.json("jobs", "s")["jobs"]
    assert (failed["state"], failed["ending"], failed["exit_status"]) == ("failed", "hung", 143)
    assert "hung" in gpuvane.run("jobs", "s").stdout.split()


@pytest.mark.parametrize("command", ["monitor", "run", "sweep"])
@pytest.mark.parametrize("time", ["soon", "0", "-1"])
def test_a_bad_time_is_refused_before_the_job_starts(sim, gpuvane, command, time):
    result = gpuvane.run(command, f"--hang-after={time}", "--", "echo", "started", status=2)
    assert (result.stdout, result.stderr.startswith("gpuvane: --hang-after: ")) == ("", True)


def test_only_a_command_can_be_ended(sim, gpuvane, tmp_path):
    assert "--end-hung needs a command" in gpuvane.run("monitor", "--end-hung", status=2).stderr
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text("[monitor]\nend-hung = true\n")
    gpuvane.run("monitor", "-n", 1)
