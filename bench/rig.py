"""The machine that every benchmark runs on: simulated GPUs, with real processes on them."""

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

GPUS = 8
PROCESSES_PER_GPU = 4
CARD = '[[gpu]]\nmodel = "h100"\nnoise = 3\n'

# Benchmarks meet the realistic driver of docs/simulator.md. One whose calls are free shows a program's own cost.
REALISTIC, FREE_CALLS = "a realistic driver", "free calls"
REALISM = "[realism]\n"


@dataclass
class Rig:
    build: Path
    peers: Path  # the folder of the peers' programs
    scratch: Path
    full: bool  # take the long way where a benchmark has one
    pids: list[int] = field(default_factory=list)

    @property
    def gpuvane(self) -> str:
        return str(self.build / "gpuvane")

    @property
    def floor(self) -> str:
        return str(self.build / "bench/floor")

    def pynvml_loop(self, samples: int) -> list[str]:
        return [str(self.peers / "python"), "-P", str(Path(__file__).with_name("pynvml_loop.py")), str(samples)]

    @property
    def environment(self) -> dict[str, str]:
        """Every program finds the simulator as it would find a driver, and none reads the user's settings."""
        return {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "HOME": str(self.scratch),
            "GPUVANE_LEASE_DIR": str(self.scratch),
            "LD_LIBRARY_PATH": str(self.build / "sim"),
            "GPUVANE_DCMI_LIBRARY": str(self.scratch / "absent"),  # the rig has no Ascend card, and so no such driver
            "GPUVANE_SIM_SCENARIO": str(self.scratch / "scenario.toml"),
        }

    def run(self, *command: str) -> str:
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    @contextmanager
    def start(self, *command: str, stderr: int | None = None) -> Iterator["subprocess.Popen[str]"]:
        """Kills the program at the end of the block."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, env=self.environment, stdin=pipe, stdout=pipe, stderr=stderr, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def workload(self, gpu: int, *steps: str) -> list[str]:
        return [str(self.build / "sim/workload"), f"device={gpu}", *steps]

    def driver_calls(self) -> Counter[str]:
        """To each function, by all programs so far."""
        words = self.run(str(self.build / "sim/control"), "calls").split()
        return Counter(dict(zip(words[::2], map(int, words[1::2]), strict=True)))

    def locked_seconds(self) -> float:
        """For how long calls have held the driver's lock, in all programs so far."""
        return float(self.run(str(self.build / "sim/control"), "lock"))

    @contextmanager
    def free_calls(self) -> Iterator[None]:
        """Programs that start within the block meet a driver whose calls cost nothing."""
        scenario = self.scratch / "scenario.toml"
        realistic = scenario.read_text()
        scenario.write_text(realistic.removesuffix(REALISM))
        try:
            yield
        finally:
            scenario.write_text(realistic)

    def each_driver(self) -> Iterator[str]:
        """Names each kind of driver in turn. Programs that start meanwhile meet that kind."""
        yield REALISTIC
        with self.free_calls():
            yield FREE_CALLS


@contextmanager
def set_up(build: Path, peers: Path, *, full: bool, gpus: int = GPUS) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="gpuvane-bench-") as scratch, ExitStack() as workloads:
        rig = Rig(build.resolve(), peers.resolve(), Path(scratch), full)
        (rig.scratch / "scenario.toml").write_text(CARD * gpus + REALISM)
        for number in range(PROCESSES_PER_GPU * gpus):
            # GPU 0 stays idle, so that a benchmark can make it start and stop work. The last step ends with our pipe.
            gpu = number % gpus
            steps = ("alloc=8G", f"load={3 * (gpu % GPUS)}", "print=ready", "stdin")
            process = workloads.enter_context(rig.start(*rig.workload(gpu, *steps)))
            if not process.stdout or process.stdout.readline() != "ready\n":
                raise RuntimeError("a workload did not start")
            rig.pids.append(process.pid)
        yield rig
