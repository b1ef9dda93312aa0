"""Records the jobs of torch_jobs.py, and notes what gpuvane finds in each."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .programs import TIMEOUT_S, Gpuvane

SECONDS_BY_JOB = {"healthy": 16, "leak": 25, "out_of_memory": 10, "starved": 16, "hung": 20, "bad_label": 2}
FIELDS = "utilization_percent,memory_busy_percent,sm_active_percent,tensor_active_percent,dram_active_percent"


@dataclass(frozen=True)
class JobResult:
    job: str
    exit_status: int
    findings: list[str]


def record_job(gpuvane: Gpuvane, uuid: str, job: str, folder: Path) -> JobResult:
    """Leaves JOB.gpv in the folder, and in JOB.txt the job's output and its summary."""
    recording = folder / f"{job}.gpv"
    script = Path(__file__).with_name("torch_jobs.py")
    monitor = [gpuvane.path, "monitor", "--quiet", "--interval", "0.25", "--fields", FIELDS, "--force", "-o", recording]
    # The jobs run `gpuvane mark`.
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": uuid, "PATH": f"{gpuvane.path.parent}:{os.environ['PATH']}"}
    with recording.with_suffix(".txt").open("w") as output:
        status = subprocess.run(
            [*map(str, monitor), "--", sys.executable, script, job, str(SECONDS_BY_JOB[job])],
            stdout=output,
            stderr=output,
            env=environment,
            timeout=TIMEOUT_S,
        ).returncode
    return JobResult(job, status, [finding["kind"] for finding in gpuvane.json("report", str(recording))["findings"]])
