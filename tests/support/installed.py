"""What an installed gpuvane must be and do, however it got there."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path

from support.programs import Processes
from support.simulator import CONTEXT_MIB, Simulator

ROOT = Path(__file__).resolve().parents[2]
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}
SHARED_FILES = [
    "share/man/man1/gpuvane.1",
    "share/bash-completion/completions/gpuvane",
    "share/zsh/site-functions/_gpuvane",
    "share/fish/vendor_completions.d/gpuvane.fish",
]

PYTHON_JOB = """
import importlib.util, subprocess, sys, gpuvane
from gpuvane.dcgm.DcgmReader import DcgmReader
print(DcgmReader().GetLatestGpuValuesAsFieldNameDict()[0]["gpu_temp"], importlib.util.find_spec("pydcgm"))
with subprocess.Popen([sys.argv[1], "alloc=3G", "print=ready", "stdin"], stdin=-1, stdout=-1) as job:
    job.stdout.readline()
    with gpuvane.monitor(output="python.gpv"):
        pass
gpu = gpuvane.load("python.gpv").summary.gpus[0]
print(gpu.name, gpu.stats["memory_used_mib"].max)
"""


def output_of(*command: object) -> str:
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout


def ties_to_this_machine(binary: Path) -> list[str]:
    """Its search paths, and the libraries that it needs beyond glibc."""
    entries = re.findall(r"\((NEEDED|RPATH|RUNPATH)\).*\[(.*)\]", output_of("readelf", "--dynamic", "--wide", binary))
    assert ("NEEDED", "libc.so.6") in entries
    return [f"{kind} {name}" for kind, name in entries if name not in GLIBC and not name.startswith("ld-linux")]


class Installation:
    """Runs what is under `prefix` on the simulator, from `folder`. `loader` goes before each program."""

    def __init__(self, prefix: Path, folder: Path, sim: Simulator, processes: Processes, *loader: object) -> None:
        assert not prefix.is_relative_to(ROOT)
        self._prefix, self._folder, self._sim, self._processes, self._loader = prefix, folder, sim, processes, loader

    def run(self, program: str, *arguments: object) -> str:
        result = self._processes.run(*self._loader, self._prefix / "bin" / program, *arguments, cwd=self._folder)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def check_program(self) -> None:
        commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD")[:12] if (ROOT / ".git").exists() else ""
        assert re.match(rf"gpuvane \d+\.\d+\.\d+ \(commit (?!unknown){commit}", self.run("gpuvane", "--version"))
        assert all("gpuvane" in (self._prefix / name).read_text() for name in SHARED_FILES)

        job = [self._sim.workload_path, "alloc=20G", "compute=2"]
        self.run("gpuvane", "monitor", "--interval", "0.1", "-o", "run.gpv", "--", *job)
        (gpu,) = json.loads(self.run("gpuvane", "report", "run.gpv", "--format", "json"))["gpus"]
        assert (gpu["name"], gpu["used_by_command"]) == ("NVIDIA H100 80GB HBM3", True)
        assert gpu["stats"]["memory_used_mib"]["max"] == 20480 + CONTEXT_MIB
        assert "<svg" in self.run("gpuvane", "report", "run.gpv", "--format", "html")

    def check_package(self) -> None:
        self._sim.load("h100")
        printed = self.run("python", "-c", PYTHON_JOB, self._sim.workload_path)
        assert printed.splitlines() == ["41 None", f"NVIDIA H100 80GB HBM3 {3072 + CONTEXT_MIB}"]
        assert Path(self.run("python", "-m", "gpuvane.dcgm", "--path").strip(), "pydcgm.py").exists()
        (package,) = self._prefix.glob("lib/python*/site-packages/gpuvane")
        assert {"py.typed", "_native.pyi"} <= {path.name for path in package.iterdir()}
