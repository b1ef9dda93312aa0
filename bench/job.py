"""What `monitor -- COMMAND` costs: watching a job of 64 processes at 1 Hz, and reading stacks beside py-spy."""

import json
import mmap
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .figure import Figure
from .memory import memory_mib
from .rig import GPUS, Rig

JOB = Path(__file__).with_name("job_processes.py")
FAKE_CUDA = Path(__file__).parents[1] / "tests/support/fake_cuda.py"
WORKERS_PER_RANK = 7
WATCH_S = 60
PAIRS = 16
# With more ranks than this they take turns, and gpuvane would read fewer stacks than py-spy.
STACK_RANKS = 16
STACK_RATE_HZ = 10
STACKS_WARM_UP_S, STACKS_S = 3, 20


def cpu_s(pids: list[int]) -> float:
    """Of all their threads, from the clock that clock_getcpuclockid(3) would name."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


@dataclass
class WatchedJob:
    board: memoryview  # see job_processes.py
    watchers: list[int]  # the pids of all of gpuvane's or py-spy's processes

    def steps_per_s(self, seconds: float) -> float:
        began, before = time.monotonic(), sum(self.board)
        time.sleep(seconds)
        return (sum(self.board) - before) / (time.monotonic() - began)

    def signal_watchers(self, number: int) -> None:
        for pid in self.watchers:
            os.kill(pid, number)


def cpu_percents(jobs: list[WatchedJob], seconds: float) -> list[float]:
    began, before = time.monotonic(), [cpu_s(job.watchers) for job in jobs]
    time.sleep(seconds)
    elapsed = time.monotonic() - began
    return [100 * (cpu_s(job.watchers) - start) / elapsed for job, start in zip(jobs, before, strict=True)]


def processes_of(program: str, board: Path) -> list[int]:
    pids = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (folder / "exe").samefile(program) and bytes(board) in (folder / "environ").read_bytes():
                pids.append(int(folder.name))
    return pids


@contextmanager
def watched_job(rig: Rig, name: str, watcher: list[str], state: str, ranks: int, workers: int) -> Iterator[WatchedJob]:
    """Begins once every process has done a step. At the end of the block the job ends, and then its watcher."""
    path = rig.scratch / f"{name}.board"
    path.write_bytes(bytes(8 * (1 + ranks * (1 + workers))))
    with path.open("r+b") as file:
        board = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    variables = f"PYTHONPATH={rig.scratch}", f"BENCH_BOARD={path}"
    job = [str(rig.peers / "python"), "-P", str(JOB), str(path), state, str(ranks), str(workers)]
    with rig.start("env", *variables, *watcher, "--", *job, stderr=subprocess.STDOUT) as process:
        deadline = time.monotonic() + 60
        while not all(board[1:]):
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise RuntimeError(f"the job did not start:\n{process.communicate()[0]}")
            time.sleep(0.1)
        yield WatchedJob(board, processes_of(watcher[0], path))
        process.communicate(timeout=60)


def monitor(rig: Rig, name: str, *options: str) -> list[str]:
    return [rig.gpuvane, "monitor", "--quiet", "--force", "--output", str(rig.scratch / f"{name}.gpv"), *options]


def recorded_jobs(rig: Rig, name: str) -> list[list[dict[str, object]]]:
    """The job's processes in each sample that has them."""
    lines = rig.run(rig.gpuvane, "report", str(rig.scratch / f"{name}.gpv"), "--format", "jsonl").splitlines()
    return [sample["job"]["processes"] for sample in map(json.loads, lines) if "job" in sample]


def slowdown(job: WatchedJob) -> Figure:
    """The median over pairs of seconds, with gpuvane running and stopped, which take turns to go first.

    gpuvane takes an extra sample whenever it goes on, so the figure errs against it.
    """
    job.board[0] = 1
    changes = []
    try:
        for pair in range(PAIRS):
            speed = {}
            for number in (signal.SIGSTOP, signal.SIGCONT)[:: 1 if pair % 2 else -1]:
                job.signal_watchers(number)
                speed[number] = job.steps_per_s(1)
            changes.append(100 * (speed[signal.SIGSTOP] / speed[signal.SIGCONT] - 1))
    finally:
        job.signal_watchers(signal.SIGCONT)
    changes.sort()
    reach = round(PAIRS**0.5)  # in ranks, of the median's 95% interval
    error = (changes[PAIRS // 2 + reach] - changes[PAIRS // 2 - 1 - reach]) / 2
    detail = f"± {error:.2f} (95%), {PAIRS} pairs"
    return Figure("the job's time, with every core busy", statistics.median(changes), "% more", detail, at_most=1)


def measure_watching(rig: Rig) -> Iterator[Figure]:
    count = GPUS * (1 + WORKERS_PER_RANK)
    with watched_job(rig, "fed", monitor(rig, "fed"), "fed", GPUS, WORKERS_PER_RANK) as job:
        detail = f"of a core, in gpuvane's {len(job.watchers)} processes"
        yield Figure("CPU", cpu_percents([job], WATCH_S)[0], "%", detail, at_most=0.5)

        # The other processes share the program's pages with the largest.
        *others, largest = sorted(job.watchers, key=lambda pid: memory_mib(pid, "VmHWM"))
        peak, private = memory_mib(largest, "VmHWM"), sum(memory_mib(pid, "RssAnon") for pid in others)
        detail = f"{peak:.1f} at the monitor's peak, and {private:.1f} of the others' own"
        yield Figure("memory", peak + private, "MiB", detail, at_most=12)
        yield slowdown(job)

    samples = [len(processes) for processes in recorded_jobs(rig, "fed")]
    if samples[:WATCH_S].count(count) < 0.9 * WATCH_S:
        raise RuntimeError(f"the samples do not all have {count} processes: {samples}")
    size = (rig.scratch / "fed.gpv").stat().st_size
    yield Figure("its recording, for a sample", size / len(samples), "bytes", f"with {GPUS} GPUs")


def measure_stacks(rig: Rig) -> Iterator[Figure]:
    interval = f"--interval={1 / STACK_RATE_HZ}"
    profile = rig.scratch / "py-spy.txt"
    spy = ["record", "--nonblocking", "--subprocesses", "--idle", "--format=raw", f"--rate={STACK_RATE_HZ}"]
    watchers = {
        "stacks": monitor(rig, "stacks", interval),
        "plain": monitor(rig, "plain", interval, "--no-stacks"),
        "py-spy": [str(rig.peers / "py-spy"), *spy, f"--output={profile}"],
    }
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(watched_job(rig, name, watcher, "waiting", STACK_RANKS, 0))
            for name, watcher in watchers.items()
        ]
        time.sleep(STACKS_WARM_UP_S)
        with_stacks, without, py_spy = cpu_percents(jobs, STACKS_S)

    read = {
        name: sum("where" in process for processes in recorded_jobs(rig, name) for process in processes)
        for name in ("stacks", "plain")
    }
    read["py-spy"] = sum(int(line.rpartition(" ")[2]) for line in profile.read_text().splitlines() if ";work " in line)
    if read["plain"] > 0 or min(read["stacks"], read["py-spy"]) < 0.9 * STACK_RANKS * STACK_RATE_HZ * STACKS_S:
        raise RuntimeError(f"the programs did not read the stacks that they were meant to: {read}")
    yield Figure("gpuvane's stacks", with_stacks - without, "%", f"{with_stacks:.2f}% of a core, less {without:.2f}%")
    yield Figure("py-spy", py_spy, "%")
    yield Figure("gpuvane's against py-spy's", (with_stacks - without) / py_spy, "times", at_most=1)


def measure(rig: Rig) -> Iterator[Figure | str]:
    for path in (FAKE_CUDA, rig.build / "sim/libfake_cuda.so"):
        shutil.copy(path, rig.scratch)
    yield f"{GPUS} ranks with {WORKERS_PER_RANK} workers each, on busy cards"
    yield from measure_watching(rig)
    yield f"The stacks of {STACK_RANKS} ranks at {STACK_RATE_HZ} Hz, on a card that waits"
    yield from measure_stacks(rig)
