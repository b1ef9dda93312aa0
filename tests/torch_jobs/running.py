"""Runs one job under `gpuvane monitor`, and leaves all that is needed to score it in a folder."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

from support.simulator import install_fake_cuda
from torch_jobs import surroundings
from torch_jobs.job import Job

LEARNED_WAIT_S = 90  # more than a run with short steps should learn
TIMEOUT_S = 400  # only a broken job takes this long


def monitor_command(job: Job, build: Path, python: Path) -> list[str]:
    command = [str(build / "gpuvane"), "monitor", "-q", "-i", "0.25", "-o", "run.gpv", "--summary", "summary.json"]
    # This shows what the user was told while the job ran.
    command += ["--notify", "{ cat; echo; } >> notified.jsonl"]
    if job.hang_after_s:
        command += ["--hang-after", str(job.hang_after_s)]
    command += ["--", str(python)]
    if job.script.ranks > 1:
        command += ["-m", "torch.distributed.run", f"--nproc-per-node={job.script.ranks}", "--local-addr=127.0.0.1"]
        command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    return [*command, "train.py"]


def environment(cards: int, build: Path, scratch: Path) -> dict[str, str]:
    scenario = scratch / "scenario.toml"
    scenario.write_text("[realism]\n" + '[[gpu]]\nmodel = "h100"\nnoise = 2\n' * cards)
    packages = install_fake_cuda(build / "sim", scratch)
    shutil.copy(Path(__file__).with_name("fake_nccl.py"), packages["PYTHONPATH"])
    # This machine's processes and cgroups, but not its GPUs.
    root = scratch / "root"
    (root / "sys").mkdir(parents=True)
    for name in ["proc", "dev", "sys/fs"]:
        (root / name).symlink_to(f"/{name}")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GPUVANE_", "CUDA_"))}
    return {
        **inherited,
        **packages,
        "GPUVANE_SIM_SCENARIO": str(scenario),
        "GPUVANE_NVML_LIBRARY": str(build / "sim/libnvidia-ml.so.1"),
        "GPUVANE_DCMI_LIBRARY": str(scratch / "absent"),
        "GPUVANE_SYSROOT": str(root),
        "XDG_STATE_HOME": str(scratch / "state"),
        "XDG_CONFIG_HOME": str(scratch / "config"),
        "GLOO_SOCKET_IFNAME": "lo",
        "SHARD": str(scratch / "shard"),
    }


def kill_leftovers(scenario: str) -> None:
    """torchrun's ranks have sessions of their own, but only this job's processes have its scenario."""
    mark = f"GPUVANE_SIM_SCENARIO={scenario}".encode()

    def find() -> list[int]:
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                found += [int(pid)] * (mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))
        return found

    while pids := find():
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.2)


def read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def end_once_hung(job: Job, monitor: subprocess.Popen[bytes], folder: Path) -> None:
    """Does what a user would: ends the job when gpuvane has called it hung, or when it should have."""

    def wait_for(text: str, log: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while monitor.poll() is None and time.monotonic() < deadline and text not in read(folder / log):
            time.sleep(0.25)

    wait_for("event", "stdout.log", TIMEOUT_S)
    wait_for('"hung"', "notified.jsonl", (job.hang_after_s or LEARNED_WAIT_S) + job.patience_s)
    time.sleep(2)  # so that the recording also serves a detector that needs a little longer
    (folder / "live.jsonl").write_text(read(folder / "notified.jsonl"))
    monitor.terminate()


def run_job(job: Job, folder: Path, build: Path, python: Path) -> None:
    """Raises UnavailableError if this machine cannot plant the fault."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise surroundings.UnavailableError("the jobs need two cores")
    with contextlib.ExitStack() as stack:
        # /tmp may be in memory.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="torch-job-", dir=build)))
        env = environment(job.script.ranks + 1, build, scratch)
        env["STORE_PORT"] = str(stack.enter_context(surroundings.slow_server()))
        if job.reads_disk:
            surroundings.write_shard(Path(env["SHARD"]))
        command = [
            "taskset",
            "--cpu-list",
            ",".join(map(str, cores[: job.cores])),
            *monitor_command(job, build, python),
        ]
        if job.quota_cores:
            group = stack.enter_context(surroundings.cpu_quota(job.quota_cores))
            command = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs"), *command]
        if job.is_contended:
            stack.enter_context(surroundings.contention(cores))

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, text in job.script.render()[0].items():
            (folder / name).write_text(text)
        stdout = stack.enter_context((folder / "stdout.log").open("wb"))
        stderr: IO[bytes] | None = stack.enter_context((folder / "stderr.log").open("wb"))
        if not job.is_stderr_a_file:
            stderr = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=stderr)).stdin
        stack.callback(kill_leftovers, env["GPUVANE_SIM_SCENARIO"])
        monitor = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        if job.truth.kind == "hung":
            end_once_hung(job, monitor, folder)
        monitor.wait(TIMEOUT_S)
        if job.quota_cores:
            (folder / "cpu.stat").write_text((group / "cpu.stat").read_text())
    (folder / "checkpoint.pt").unlink(missing_ok=True)
    (folder / "truth.json").write_text(json.dumps(dataclasses.asdict(job.truth)) + "\n")
