"""How often `bench` is wrong about real processes, beside hyperfine, and what it adds to each run."""

import json
import math
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .figure import Figure
from .rig import CARD, REALISM, Rig

CHANGE = 1.03
RUN_S = 0.2
MOST_RUNS = 1000
OVERHEAD_RUNS = 500

# Each run takes the next of the times that were drawn for its command.
SLEEPER = 'read -r n <count; echo $((n + 1)) >count; . "./$1"; exec sleep "${times[n]}"\n'

Commands = Callable[[Rig, int, float], list[str]]


@dataclass(frozen=True)
class Experiment:
    heading: str
    make_commands: Commands
    trials: int  # of A against A, and as many again with a change
    at_once: int
    max_time_s: int  # of each `bench`
    least_found: float | None = None  # percent


@dataclass(frozen=True)
class Trial:
    report: Any  # the JSON of `bench`
    ratio: float | None  # hyperfine's: the second command's mean time over the first's
    ratio_error: float  # the ± that it prints after that

    @property
    def verdicts(self) -> dict[str, str]:
        return {change["measure"]: change["verdict"] for change in self.report["comparisons"]}


@contextmanager
def idle_card(rig: Rig, realism: str = "") -> Iterator[Rig]:
    """The cards of the common rig are all in use, and `bench` takes a whole one."""
    with tempfile.TemporaryDirectory(dir=rig.scratch) as scratch:
        Path(scratch, "scenario.toml").write_text(CARD + realism)
        yield Rig(rig.build, rig.peers, Path(scratch), rig.full)


def run_there(rig: Rig, *command: str) -> str:
    (rig.scratch / "count").write_text("0\n")
    result = subprocess.run(command, env=rig.environment, cwd=rig.scratch, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return result.stdout


def sleeping(rig: Rig, seed: int, factor: float) -> list[str]:
    """The noise is 1%, and the drift 3% over the first 20 runs. One run in 20 takes up to half as long again."""
    draw = random.Random(seed)
    (rig.scratch / "sleeper").write_text(SLEEPER)
    for name, scale in (("a", 1), ("b", factor)):
        times = []
        for run in range(MOST_RUNS):
            outlier = draw.uniform(1.1, 1.5) if draw.random() < 0.05 else 1
            times.append(RUN_S * scale * (1 + 0.03 * min(run / 20, 1)) * draw.gauss(1, 0.01) * outlier)
        (rig.scratch / name).write_text(f"times=({' '.join(f'{each:.5f}' for each in times)})\n")
    return ["bash sleeper a", "bash sleeper b"]


def computing(_rig: Rig, _seed: int, factor: float) -> list[str]:
    """The noise and the drift are this machine's own."""
    return [f"awk 'BEGIN {{ for (i = 0; i < {round(2e6 * scale)}; i++) sum += i }}'" for scale in (1, factor)]


def experiments(rig: Rig) -> list[Experiment]:
    sleep = "Processes that sleep, with 1% noise, 3% drift and outliers"
    compute = "Processes that compute, with this machine's noise"
    if rig.full:
        return [Experiment(sleep, sleeping, 100, 5, 20, least_found=90), Experiment(compute, computing, 20, 1, 20)]
    return [Experiment(sleep, sleeping, 60, 12, 20, least_found=90), Experiment(compute, computing, 10, 2, 8)]


def run_trial(rig: Rig, experiment: Experiment, factor: float, seed: int) -> Trial:
    with idle_card(rig) as own:
        commands = experiment.make_commands(own, seed, factor)
        limit = f"--max-time={experiment.max_time_s}"
        report = json.loads(run_there(own, own.gpuvane, "bench", limit, "--format", "json", *commands))
        if not shutil.which("hyperfine"):
            return Trial(report, None, 0)
        run_there(own, "hyperfine", "--warmup", "1", "--runs", "10", "--export-json", "peer.json", *commands)
        first, second = json.loads((own.scratch / "peer.json").read_text())["results"]
    ratio = second["mean"] / first["mean"]
    return Trial(report, ratio, ratio * math.hypot(first["stddev"] / first["mean"], second["stddev"] / second["mean"]))


def rate(name: str, hits: list[bool], detail: str = "", **bounds: float | None) -> Figure:
    return Figure(name, 100 * sum(hits) / len(hits), "%", f"{sum(hits)} of {len(hits)}{detail}", **bounds)


def rates(same: list[Trial], changed: list[Trial], least_found: float | None) -> Iterator[Figure]:
    false = [not {"lower", "higher"}.isdisjoint(trial.verdicts.values()) for trial in same]
    yield rate("bench: false verdicts", false, ", on any measure", at_most=5)
    found = [trial.verdicts["duration_s"] == "higher" for trial in changed]
    rounds = sum(trial.report["rounds"] for trial in changed) / len(changed)
    yield rate("bench: 3% found", found, f", in {rounds:.0f} rounds on average", at_least=least_found)
    yield rate("bench: 3% called faster", [trial.verdicts["duration_s"] == "lower" for trial in changed])
    if same[0].ratio is None:
        return
    # hyperfine always names a winner, and gives no verdict. These are two ways to read one into its last line.
    yield rate("hyperfine: A beats A by over 2%", [abs(math.log(each.ratio or 1)) > math.log(1.02) for each in same])
    yield rate("hyperfine: A beats A beyond its ±", [abs((each.ratio or 1) - 1) > each.ratio_error for each in same])
    yield rate("hyperfine: 3% found beyond its ±", [(each.ratio or 1) - 1 > each.ratio_error for each in changed])
    yield rate("hyperfine: 3% ranked faster", [(each.ratio or 1) < 1 for each in changed])


def scipy_difference(rig: Rig, trials: list[Trial]) -> Figure:
    script = str(Path(__file__).with_name("scipy_intervals.py"))
    reports = json.dumps([trial.report for trial in trials])
    output = subprocess.check_output([rig.peers / "python", "-P", script], input=reports, text=True)
    count, largest = output.split()
    detail = f"of a percentage point; the largest of {count} intervals"
    return Figure("difference from SciPy", 1e6 * float(largest), "1e-6", detail, at_most=100)


def seconds_outside_runs(rig: Rig, runs: int, command: str) -> float:
    start = time.perf_counter()
    output = run_there(rig, rig.gpuvane, "bench", "--warmup", "0", "--runs", str(runs), "--format", "json", command)
    seconds = time.perf_counter() - start
    return seconds - math.fsum(run["duration_s"] for run in json.loads(output)["commands"][0]["runs"])


def measure(rig: Rig) -> Iterator[Figure | str]:
    with idle_card(rig, REALISM) as own:
        for name, command in (("true", "true"), ("a GPU job", " ".join(own.workload(0, "alloc=1G", "compute=10ms")))):
            added = seconds_outside_runs(own, OVERHEAD_RUNS + 1, command) - seconds_outside_runs(own, 1, command)
            yield Figure(f"added to a run of {name}", 1000 * added / OVERHEAD_RUNS, "ms", "outside its time", at_most=5)

    trials = []
    for experiment in experiments(rig):
        count = experiment.trials
        yield f"  {experiment.heading}: {experiment.at_once} at once, with --max-time {experiment.max_time_s}"
        with ThreadPoolExecutor(experiment.at_once) as pool:
            started_same = pool.map(partial(run_trial, rig, experiment, 1), range(count))
            started_changed = pool.map(partial(run_trial, rig, experiment, CHANGE), range(count, 2 * count))
            same, changed = list(started_same), list(started_changed)
        yield from rates(same, changed, experiment.least_found)
        trials += same + changed
    yield scipy_difference(rig, trials)
