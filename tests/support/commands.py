"""A short use of every command, for the tests that try a fault on them all. They run in tests/faults' `scene`."""

from __future__ import annotations

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Use:
    line: str
    prints: str = ""  # a part of its stdout
    status: int = 0
    runs_a_job: bool = False  # which makes the file `ran`

    @property
    def words(self) -> list[str]:
        return shlex.split(self.line)

    def to(self, path: object) -> list[str]:
        return [word.replace("OUT", str(path)) for word in self.words]

    def __str__(self) -> str:
        return self.line


JOB = "-- sh -c 'touch ran; exit 7'"

USES = [
    Use("status", "H100"),
    Use("status --format json", '"amd"'),
    Use("top", "H100"),
    Use("monitor -n 2 -i 0.01", "**GPUs Monitored**: 0, 1, 2"),
    Use("monitor -n 2 -i 0.01 --format jsonl", '"amd"'),
    Use(f"monitor {JOB}", status=7, runs_a_job=True),
    Use("mark phase --name detached"),
    Use("stop detached", "GPU Monitoring Summary"),
    Use("report run.gpv", "GPU Monitoring Summary"),
    Use("report run.gpv --format jsonl", "H100"),
    Use("report run.gpv --brief", "GPU report"),
    Use("compare run.gpv run.gpv", "run.gpv"),
    Use("compare run.gpv vs other.gpv", "undecided"),
    Use("bench -r 2 'touch ran' true", "Verdict", runs_a_job=True),
    Use("stacks --format json", '"stacks": []'),
    Use("history status", "Recorder"),
    Use("usage run.gpv", "H100"),
    Use("export --once", 'gpu="2"'),
    Use("doctor", "amdgpu"),
    Use("smi --query-gpu=index,memory.used --format=csv,nounits", "2, 1024"),
    Use("intel-gpu-top -J -n 1 -s 10", '"actual": 300'),
    Use("fields", "power_w"),
    Use(f"run {JOB}", status=7, runs_a_job=True),
    Use("run --dry-run", "would take"),
    Use("pick --hold 0", "0"),
    Use("sweep --dir new -- touch ran", "done", runs_a_job=True),
    Use("submit -- true", "j"),
    Use("jobs", "finished"),
    Use("jobs old", "done"),
    Use("jobs logs old", "output"),
    Use("jobs wait old", "done"),
    Use("shell-init bash", "update_device_idx"),
    Use("completion bash", "complete"),
    Use("manual", "gpuvane"),
]

# These write the file or the directory OUT. The mode is its own, or that of each thing in it, under a umask of 022.
WRITERS = {
    Use("monitor -n 2 -i 0.01 -o OUT --force"): 0o600,
    Use("monitor -n 2 -i 0.01 --summary OUT"): 0o600,
    Use(f"monitor -o OUT --force {JOB}", status=7, runs_a_job=True): 0o600,
    Use(f"monitor --summary OUT {JOB}", status=7, runs_a_job=True): 0o600,
    Use(f"run -o OUT --force {JOB}", status=7, runs_a_job=True): 0o600,
    Use("report run.gpv -o OUT"): 0o600,
    Use("report run.gpv --format html -o OUT"): 0o600,
    Use("report run.gpv --format jsonl -o OUT"): 0o600,
    Use("compare run.gpv run.gpv -o OUT"): 0o600,
    Use("usage run.gpv --format html -o OUT"): 0o600,
    Use("bench -r 1 -w 0 -o OUT true"): 0o600,
    Use("sweep --record --dir OUT -- true"): 0o600,
    Use("export --once --textfile OUT"): 0o644,
    Use("doctor --capture OUT"): 0o644,
    Use("smi -L -f OUT"): 0o644,
    Use("intel-gpu-top -J -n 1 -s 10 -o OUT"): 0o644,
}
