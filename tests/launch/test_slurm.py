"""Sweeps and monitored jobs on a real Slurm. Each of its two nodes has a simulator of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import slurm
from support.programs import Processes, wait_until

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]
NEEDS_SERVERS = os.environ.get("GPUVANE_NEED_SERVERS")
WAITS_FOR_GO = "echo started {i}; until [ -e go{i} ]; do sleep 0.05; done; exit $(cat go{i})"


@pytest.fixture(scope="module")
def daemons():
    if reason := slurm.why_unavailable():
        assert not NEEDS_SERVERS, reason
        pytest.skip(reason)
    started = Processes()
    folder = Path(tempfile.mkdtemp(prefix="gpuvane-slurm-"))  # short enough for a socket's path
    try:
        slurm.configure(folder)
        keeper = started.start(*slurm.NAMESPACES, sys.executable, slurm.__file__, folder, stderr=subprocess.DEVNULL)
        keeper.read_until(lambda line: line == "ready")
        yield folder, keeper.pid
    finally:
        started.kill_all()
        shutil.rmtree(folder, ignore_errors=True)


class Cluster:
    """Runs programs where they can reach Slurm, and nothing else."""

    def __init__(self, pid, processes, gpuvane):
        self.enter = ("nsenter", f"--target={pid}", "--net", "--uts")
        self.processes = processes
        self.binary = gpuvane.path

    def start(self, *words):
        return self.processes.start(*self.enter, self.binary, *words)

    def run(self, *command, status=0):
        result = self.processes.run(*self.enter, *command)
        assert result.returncode == status, result.stderr
        return result

    def jobs(self, *words, status=0):
        return json.loads(
            self.run(self.binary, "jobs", *words, "--dir", "s", "--format", "json", status=status).stdout
        )["jobs"]


@pytest.fixture
def cluster(daemons, sim, processes, gpuvane, tmp_path, monkeypatch):
    folder, pid = daemons
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    monkeypatch.chdir(tmp_path)
    sim.load("h100", "h100")
    for node in ("n1", "n2"):
        shutil.copy(sim.scenario_path, f"{sim.scenario_path}.{node}")
    running = Cluster(pid, processes, gpuvane)
    yield running
    running.run("scancel", "--user=root")


def go(job, status=0):
    Path("draft").write_text(str(status))
    Path("draft").replace(f"go{job}")


def wait_for_start(job):
    wait_until(lambda: (log := Path(f"s/logs/{job}.log")).exists() and "started" in log.read_text())


def test_a_value_reaches_a_tasks_shell_as_data(cluster):
    Path("f").write_text("echo $'it\\'s' {v}")
    cluster.run(cluster.binary, "sweep", "--slurm", "--dir", "s", "--file", "f", "-p", "v=a; touch ran")
    assert "it's a; touch ran\n" in Path("s/logs/1.log").read_text()
    assert not Path("ran").exists()


def test_a_sweep_is_widened_and_its_tasks_report_metrics_errors_and_ports(cluster, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("job.py").write_text(
        "import os, socket, sys\n"
        "x, port, fraction = sys.argv[1:]\n"
        "socket.socket().bind(('127.0.0.1', int(port)))\n"
        "print('score', int(x) * 1e-9, 'share', fraction)\n"
        "if x == '2': raise KeyError('lr')\n"
        "if x == '3': os.kill(os.getpid(), 11)\n"
    )
    metrics = ("--metric", r"score=score (\S+)", "--metric", r"share=share (\S+)")
    command = (sys.executable, "job.py", "{x}", "{port}", "{mem_fraction}")

    def sweep(values):
        return cluster.start(
            "sweep", "--slurm", "--detach", "--dir", "s", *metrics, "-p", values, "--", *command
        ).finish()

    assert sweep("x=4,2").returncode == 0
    assert "added 1 job to the 2" in sweep("x=2..4").stderr
    jobs = cluster.jobs("wait", status=1)
    assert [(job["attempts"], job["metrics"], job["cause"]) for job in jobs] == [
        (1, {"score": x * 1e-9, "share": 0.9}, cause) for x, cause in ((4, None), (2, "unknown"), (3, "signal"))
    ]
    assert jobs[1]["last_error"] == "KeyError: 'lr'"
    assert jobs[2]["last_line"].startswith("score")
    assert "KeyError: 'lr'" in cluster.run(cluster.binary, "jobs", "report", "s", 2).stdout
    assert "nothing is left to run" in sweep("x=2..4").stderr


def test_a_sweep_is_split_into_arrays_whose_tasks_are_monitored_failed_cancelled_and_retried(cluster, sim):
    script = f'{sim.workload_path} alloc={{i}}G load=80 sleep=1.2 && echo "note $SBATCH_NOTE"; {WAITS_FOR_GO}'
    words = (
        "sweep",
        "--slurm",
        "--dir",
        "s",
        "--sbatch-arg",
        "--export=ALL,SBATCH_NOTE=a b",
        "--sbatch-arg=--time=5",
        "-p",
        "i=1..6",
        "--",
        "sh",
        "-c",
        script,
    )
    for job, status in ((1, 0), (2, 3), (5, 0), (6, 0)):
        go(job, status)
    launcher = cluster.start(*words)
    submitted = [launcher.read_until(lambda line: "submitted" in line, "stderr").split() for _ in range(2)]
    assert [line[2] for line in submitted] == ["4", "2"]
    wait_for_start(3)
    wait_for_start(4)
    cluster.run(cluster.binary, "jobs", "cancel", 3)
    cluster.run("scancel", f"{submitted[0][-1]}_3")
    assert launcher.finish().returncode == 1

    jobs = cluster.jobs()
    assert [job["state"] for job in jobs] == ["done", "failed", "cancelled", "cancelled", "done", "done"]
    assert jobs[1]["exit_status"] == 3
    assert [job["peak_memory_mib"] for job in jobs] == [1024 * i for i in range(1, 7)]
    assert all(job["energy_j"] > 0 and job["utilization_percent"] > 0 for job in jobs)
    assert {(job["node"], *job["gpus"]) for job in jobs[:4]} == {("n1", 0), ("n1", 1), ("n2", 0), ("n2", 1)}
    assert " a b\n" in Path("s/logs/1.log").read_text()
    assert Path("s/slurm.log").stat().st_mode & 0o777 == 0o600

    for job in (2, 3, 4):
        go(job)
    cluster.run(cluster.binary, "jobs", "retry")
    assert [job["attempts"] for job in cluster.jobs("wait")] == [1, 2, 2, 2, 1, 1]
    assert Path("s/logs/2.log").read_text().count(" a b\n") == 2


def test_tasks_outlive_their_launcher_and_ctrl_c_takes_them_back(cluster):
    words = (
        "sweep",
        "--slurm",
        "--dir",
        "s",
        "-n",
        2,
        "-p",
        "i=1..4",
        "--",
        "sh",
        "-c",
        "echo {device}; " + WAITS_FOR_GO,
    )
    launcher = cluster.start(*words)
    wait_for_start(1)
    wait_for_start(2)
    launcher.kill()
    go(1)
    wait_for_start(3)
    wait_until(lambda: [job["state"] for job in cluster.jobs()] == ["done", "running", "running", "pending"])
    assert Path("s/logs/1.log").read_text() == "0,1\nstarted 1\n"
    assert "with Slurm" in cluster.run(cluster.binary, "sweep", *words[2:], status=2).stderr

    launcher = cluster.start(*words)
    launcher.read_until(lambda line: "adopted 3 submitted jobs" in line, "stderr")
    launcher.signal(signal.SIGINT)
    wait_until(lambda: "PENDING" not in cluster.run("squeue", "--format=%T").stdout)
    go(2)
    launcher.read_until(lambda line: "job 2 done" in line, "stderr")
    launcher.signal(signal.SIGINT)
    assert launcher.finish().returncode == 130
    assert [(job["state"], job["attempts"]) for job in cluster.jobs()] == [
        ("done", 1),
        ("done", 1),
        ("pending", 1),
        ("pending", 0),
    ]

    go(3)
    go(4)
    cluster.run(cluster.binary, *words)
    assert [job["attempts"] for job in cluster.jobs()] == [1, 1, 2, 1]


def test_what_sbatch_refuses_is_said_in_its_words_and_stays_to_be_run(cluster):
    result = cluster.run(
        cluster.binary, "sweep", "--slurm", "--dir", "s", "--sbatch-arg=--partition=nope", "--", "true", status=1
    )
    assert "invalid partition" in result.stderr
    assert [job["state"] for job in cluster.jobs()] == ["pending"]


# A limit on submissions needs the accounting database, so this stands in for it, in the words of Slurm's source.
LIMITED_SBATCH = """#!/bin/sh
last=$(echo "$*" | sed 's/.*--array=0-\\([0-9]*\\).*/\\1/')
[ $(($(squeue -h --array | wc -l) + last)) -lt $LIMIT ] && exec {sbatch} "$@"
echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2
exit 1
"""


def test_a_limit_on_submissions_is_kept_and_so_is_max_parallel_across_arrays(cluster, tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text(LIMITED_SBATCH.format(sbatch=shutil.which("sbatch")))
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    alone = "mkdir running && sleep 0.2 && rmdir running"
    sweep = (
        cluster.binary,
        "sweep",
        "--slurm",
        "--dir",
        "s",
        "--max-parallel",
        1,
        "-p",
        "i=1..4",
        "--",
        "sh",
        "-c",
        alone,
    )
    monkeypatch.setenv("LIMIT", "0")
    assert "QOSMaxSubmitJobPerUserLimit" in cluster.run(*sweep, status=1).stderr
    monkeypatch.setenv("LIMIT", "3")
    said = cluster.run(*sweep).stderr
    assert [line.split()[2] for line in said.splitlines() if " as Slurm job " in line] == ["2", "1", "1"]
    assert said.count("as room comes") == 1
    assert [(job["state"], job["attempts"]) for job in cluster.jobs()] == [("done", 1)] * 4


def test_a_job_on_two_nodes_gives_a_recording_each_and_names_its_straggler(cluster, sim, gpuvane):
    rank = '[ $SLURM_PROCID = 3 ] && load=30 || load=90; "$0" device=$SLURM_LOCALID alloc=10G load=$load sleep=3'
    monitor = (cluster.binary, "monitor", "-i", "0.1", "-o")
    cluster.run(
        "srun",
        "-N2",
        "--ntasks-per-node=2",
        "--gres=gpu:2",
        *monitor,
        "run-%h.gpv",
        "--",
        "sh",
        "-c",
        rank,
        sim.workload_path,
    )
    recordings = sorted(Path().glob("*.gpv"))
    assert [path.name for path in recordings] == ["run-n1.gpv", "run-n2.gpv"]
    report = gpuvane.json("report", *recordings)
    assert [[(gpu["index"], gpu["used_by_command"]) for gpu in node["gpus"]] for node in report["nodes"]] == [
        [(0, True), (1, True)],
        [(0, True), (1, True)],
    ]
    assert report["straggler"] == "n2"
    assert [(found["node"], found["gpu"]) for found in report["findings"] if "straggler" in found["message"]] == [
        ("n2", 1)
    ]
    assert not [found for found in report["findings"] if found["kind"] == "neighbour"]

    cluster.run("srun", "-N1", "-n2", "--gpus-per-task=1", *monitor, "own-%h.gpv", "--", "sleep", 2)
    own = gpuvane.json("report", *sorted(Path().glob("own-*.gpv")))
    assert [len(node["gpus"]) for node in own["nodes"]] == [1, 1]
    assert "put %h in the name" in cluster.run("srun", "-N2", *monitor, "all.gpv", "--", "true", status=2).stderr


def test_a_task_on_amd_cards_knows_its_gpus(cluster):
    """gres.conf(5): with AutoDetect=rsmi, Slurm sets ROCR_VISIBLE_DEVICES alone."""
    as_amd = "--sbatch-arg=--export=ALL,PROLOG_SAYS=unset CUDA_VISIBLE_DEVICES"
    script = 'echo "on {gpu} and not $CUDA_VISIBLE_DEVICES."'
    cluster.run(cluster.binary, "sweep", "--slurm", "--dir", "s", "-n", 2, as_amd, "--", "sh", "-c", script)
    assert "on 0,1 and not .\n" in Path("s/logs/1.log").read_text()


def test_without_slurm_it_says_so(sim, gpuvane, tmp_path):
    result = gpuvane.run("sweep", "--slurm", "--dir", tmp_path / "s", "--", "true", env={"PATH": tmp_path}, status=1)
    assert "scontrol: command not found" in result.stderr
    assert not (tmp_path / "s").exists()


def test_submitted_jobs_follow_each_other_and_are_cancelled_and_retried(cluster):
    def submit(line, *options):
        return cluster.run(cluster.binary, "submit", "--slurm", *options, "--", "sh", "-c", line).stdout.strip()

    def states():
        jobs = json.loads(cluster.run(cluster.binary, "jobs", "--format", "json").stdout)["jobs"]
        return [(job["state"], job["waiting_for"]) for job in jobs]

    first = submit(WAITS_FOR_GO.format(i=1), "--notify", "cat >> told")
    second = submit("echo $GPUVANE_JOB_ID loss 0.5", "--after", first, "--metric", r"loss=loss (\S+)")
    third = submit("touch ran", "--after", first)
    cluster.run(cluster.binary, "jobs", "cancel", third)
    wait_until(lambda: states() == [("running", None), ("pending", "j1 to succeed"), ("cancelled", None)])
    go(1)
    (job,) = json.loads(cluster.run(cluster.binary, "jobs", "wait", second, "--format", "json").stdout)["jobs"]
    assert job["node"] in ("n1", "n2")
    assert job["metrics"] == {"loss": 0.5}
    assert "j2 loss 0.5\n" in cluster.run(cluster.binary, "jobs", "logs", second).stdout
    assert "exited with status 0" in cluster.run(cluster.binary, "jobs", "report", second).stdout
    assert json.loads(Path("told").read_text())["message"] == "Job j1 succeeded"
    assert not Path("ran").exists()
    cluster.run(cluster.binary, "jobs", "retry", third)
    cluster.run(cluster.binary, "jobs", "wait", "--submitted")
    assert Path("ran").exists()
