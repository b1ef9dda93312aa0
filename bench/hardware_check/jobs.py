"""Records the jobs of torch_jobs.py, and checks that gpuvane finds the faults that were planted in them."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .programs import TIMEOUT_S, Gpuvane, output_of

SCRIPT = Path(__file__).with_name("torch_jobs.py")
SECONDS_BY_JOB = {"healthy": 16, "leak": 25, "out_of_memory": 10, "starved": 16, "hung": 20, "bad_label": 2}
FIELDS = "utilization_percent,memory_busy_percent,sm_active_percent,tensor_active_percent,dram_active_percent"
TIMED_SECONDS = 5

# A finding must have these values, in itself or in its `where`. Other jobs' findings are only listed.
PLANTED = {
    "leak": {"kind": "memory_leak", "layer": "tensors", "function": "leak"},
    "out_of_memory": {"kind": "died", "cause": "gpu_oom", "file": "torch_jobs.py"},
    "starved": {"kind": "starved", "cause": "loader_cpu"},
}


@dataclass(frozen=True)
class JobResult:
    job: str
    exit_status: int
    findings: list[str]
    fault: str  # what gpuvane got wrong, or empty


@dataclass(frozen=True)
class ProbeCost:
    options: str
    step_ms: float


def judge(job: str, findings: list[Any]) -> str:
    found = [{**finding, **(finding.get("where") or {})} for finding in findings]
    found = [{**finding, "file": Path(finding.get("file", "")).name} for finding in found]
    if job == "healthy" and any(finding["kind"] in ("memory_leak", "died") for finding in found):
        return "a leak or a death was found in the healthy job"
    if job not in PLANTED or any(PLANTED[job].items() <= finding.items() for finding in found):
        return ""
    wanted = ", ".join(f"{key} {value}" for key, value in PLANTED[job].items())
    return f"the job `{job}` has no finding with {wanted}; see {job}.txt"


def record_job(gpuvane: Gpuvane, uuid: str, job: str, folder: Path) -> JobResult:
    """Leaves JOB.gpv in the folder, and in JOB.txt the job's output and its summary."""
    recording = folder / f"{job}.gpv"
    monitor = [gpuvane.path, "monitor", "--probe", "--interval", "0.25", "--fields", FIELDS, "--force", "-o", recording]
    # The jobs run `gpuvane mark`.
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": uuid, "PATH": f"{gpuvane.path.parent}:{os.environ['PATH']}"}
    with recording.with_suffix(".txt").open("w") as output:
        status = subprocess.run(
            [*map(str, monitor), "--", sys.executable, SCRIPT, job, str(SECONDS_BY_JOB[job])],
            stdout=output,
            stderr=output,
            env=environment,
            timeout=TIMEOUT_S,
        ).returncode
    findings = gpuvane.json("report", str(recording))["findings"]
    return JobResult(job, status, [finding["kind"] for finding in findings], judge(job, findings))


def time_probe(gpuvane: Gpuvane, uuid: str) -> list[ProbeCost]:
    """The job runs without the probe first and last. The difference between those two is the noise."""
    monitor = ["env", f"CUDA_VISIBLE_DEVICES={uuid}", str(gpuvane.path), "monitor"]
    job = ["--", sys.executable, str(SCRIPT), "timed", str(TIMED_SECONDS)]
    return [
        ProbeCost(options or "none", float(output_of(*monitor, *options.split(), *job)))
        for options in ("", "--probe --no-stacks", "--probe", "")
    ]
