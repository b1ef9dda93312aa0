"""--probe from outside, with a stand-in for PyTorch. tests/monitor has the probe's own behaviour within a job."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support.fake_frameworks import install_fake_frameworks
from support.programs import wait_until

pytestmark = [pytest.mark.quick_driver, pytest.mark.usefixtures("no_stragglers")]

DIES = """\
import torch
kept = [torch.empty(mib=300) for _ in range(3)]
torch.empty(mib=200)
"""
JOB = ("--", sys.executable, "job.py")


@pytest.fixture(autouse=True)
def job(sim, tmp_path, monkeypatch):
    sim.load("h100", "h100", "h100")
    install_fake_frameworks(tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    monkeypatch.setenv("FAKE_TORCH_CAPACITY_MIB", "1000")
    monkeypatch.chdir(tmp_path)
    Path("job.py").write_text(DIES)


def probed(gpuvane, *words, status=0, **options):
    gpuvane.run("monitor", "--probe", "-i", 0.05, "--summary", "s.json", *words, status=status, **options)
    return json.loads(Path("s.json").read_text())


def death_in(summary):
    (finding,) = (finding for finding in summary["findings"] if finding["kind"] == "died")
    return finding


def test_the_card_and_the_line_of_a_failed_allocation_are_named(gpuvane):
    death = death_in(probed(gpuvane, "--", "env", "CUDA_VISIBLE_DEVICES=2,0", *JOB[1:], status=1))
    assert (death["cause"], death["gpu"], death["where"]["line"]) == ("gpu_oom", 2, 3)
    assert death["last_error"].startswith("torch.OutOfMemoryError: CUDA out of memory")


def test_run_and_sweep_take_it(gpuvane):
    gpuvane.run("run", "--probe", "--summary", "s.json", *JOB, status=1)
    assert death_in(json.loads(Path("s.json").read_text()))["where"]["line"] == 3
    gpuvane.run("sweep", "--probe", "--record", "--dir", "sweep", *JOB, status=1)
    (recording,) = Path("sweep").rglob("*.gpv")
    assert death_in(gpuvane.json("report", recording))["where"]["line"] == 3


def test_a_monitor_within_a_monitor_hears_it_too(gpuvane):
    inner = (gpuvane.path, "monitor", "--probe", "--no-stacks", "--summary", "inner.json")
    assert death_in(probed(gpuvane, "--", *inner, *JOB, status=1))["where"]["line"] == 3
    death = death_in(json.loads(Path("inner.json").read_text()))
    assert (death["cause"], death["where"]) == ("gpu_oom", None)


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ([sys.executable, "-I", "-c", ""], "python -I ignores PYTHONPATH"),
        ([sys.executable, "-S", "-c", ""], "python -S ignores sitecustomize"),
        (["env", "PYTHONPATH=.", sys.executable, "-c", ""], "a PYTHONPATH that the job has not replaced"),
        (["true"], "no Python process"),
        ([sys.executable, "-c", "import torch"], "no process used a GPU through PyTorch or JAX"),
    ],
)
def test_the_summary_says_why_there_are_no_readings(gpuvane, command, problem):
    (told,) = probed(gpuvane, "--", *command)["probe"]["problems"]
    assert problem in told


def test_the_job_runs_even_if_the_probe_cannot_be_set_up(gpuvane):
    (told,) = probed(gpuvane, *JOB, status=1, env={"XDG_STATE_HOME": "/dev/null/state"})["probe"]["problems"]
    assert "could not be set up" in told


def test_its_files_are_private_and_mended_and_its_socket_is_removed(gpuvane, tmp_path):
    show = ("--", "sh", "-c", 'echo "$PYTHONPATH"; echo "$GPUVANE_PROBE"')
    # This is too long for the path of a socket.
    (long := tmp_path / ("d" * 100)).mkdir()
    path, address = gpuvane.run("monitor", "--probe", *show, env={"TMPDIR": long}).stdout.splitlines()
    code, inherited = path.split(":")
    assert inherited == os.environ["PYTHONPATH"]
    assert Path(code).is_relative_to(tmp_path / "state")
    assert Path(code).stat().st_mode & 0o077 == 0
    assert not Path(address.split(",")[2]).parent.exists()
    Path(code, "sitecustomize.py").write_text("")
    assert death_in(probed(gpuvane, *JOB, status=1))["where"]["line"] == 3


@pytest.mark.release_only
def test_the_job_outlives_its_monitor(gpuvane):
    Path("job.py").write_text(
        "import os, torch; x = torch.empty(mib=8); print(os.getpid(), flush=True); print(input())"
    )
    supervisor = gpuvane.start("monitor", "--probe", "-i", 0.05, *JOB)
    job = supervisor.read_line()
    children = Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children").read_text().split()
    (monitor,) = (pid for pid in children if pid != job and len(os.listdir(f"/proc/{pid}/task")) > 1)
    os.kill(int(monitor), signal.SIGKILL)
    wait_until(lambda: len(os.listdir(f"/proc/{job}/task")) == 1, "the probe's thread to end")
    result = supervisor.finish("done\n")
    assert (result.returncode, result.stdout) == (0, "done\n")


def test_it_needs_a_command(gpuvane):
    assert "--probe needs a command" in gpuvane.run("monitor", "--probe", "-n", 1, status=2).stderr
