"""Runs leaking and healthy training scripts under `monitor --probe`, and scores the lines that it names."""

from __future__ import annotations

import argparse
import json
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from support.fake_frameworks import install_cuda_on_cpu
from torch_jobs.leaks import held_back, kinds
from torch_jobs.leaks.scoring import conclude, judge, why_void
from torch_jobs.leaks.script import Script
from torch_jobs.running import TIMEOUT_S, environment, kill_leftovers, read

MOST_AT_ONCE = 20
SAMPLES = 120  # while a script trains
QUIET_SECONDS = 24
PLANTS = {plant.__name__: plant for module in (kinds, held_back) for plant in module.LEAKING + module.HEALTHY}
LEAKING = kinds.LEAKING + held_back.LEAKING


def make_script(name: str, seconds: float) -> Script:
    kind, _, seed = name.partition("@")
    if kind not in PLANTS or not seed.isdigit():
        sys.exit(f"{name} is not KIND@SEED; the kinds are {', '.join(PLANTS)}")
    return kinds.make_script(PLANTS[kind], int(seed), seconds, leaks=PLANTS[kind] in LEAKING)


def seconds_for_this_machine() -> float:
    """On a busy machine the scripts take their steps more slowly, as they could not keep to their timetable."""
    began, cpu_s = time.monotonic(), time.process_time()
    while time.monotonic() - began < 1:
        pass
    return QUIET_SECONDS * min((time.monotonic() - began) / (time.process_time() - cpu_s), 8)


def run_together(scripts: dict[str, Script], seconds: float, folder: Path, build: Path, python: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, script in scripts.items():
        (folder / name).mkdir(parents=True)
        for file, text in script.render()[0].items():
            (folder / name / file).write_text(text)
    env = environment(len(scripts), build, folder)
    # A realistic driver with this many cards would make the samples too rare for so short a run.
    Path(env["GPUVANE_SIM_SCENARIO"]).write_text('[[gpu]]\nmodel = "h100"\n' * len(scripts))
    packages = Path(env["PYTHONPATH"])
    install_cuda_on_cpu(packages)
    launch = shutil.copy(Path(__file__).with_name("launch.py"), packages)
    command = [str(build / "gpuvane"), "monitor", "--probe", "-q", "-i", f"{seconds / SAMPLES:.3f}", "-o", "run.gpv"]
    command += ["--", str(python), str(launch), *scripts]
    try:
        with (folder / "output.log").open("wb") as log:
            subprocess.run(
                command, cwd=folder, env=env, stdout=log, stderr=log, timeout=TIMEOUT_S + seconds, check=False
            )
    finally:
        kill_leftovers(env["GPUVANE_SIM_SCENARIO"])


def score(scripts: dict[str, Script], folder: Path, gpuvane: Path) -> Iterator[tuple[str, str, str]]:
    summary = json.loads(subprocess.check_output([gpuvane, "report", folder / "run.gpv", "--format", "json"]))
    for card, (name, script) in enumerate(scripts.items()):
        planted = script.render()[1]
        live_mib = [float(line) for line in read(folder / name / "live_mib.txt").split()]
        if why := why_void(live_mib, script.steps, leaks=bool(planted)):
            yield name, "void", f"{why}; see {folder / 'output.log'}"
        elif card not in [allocator["gpu"] for allocator in summary["probe"]["allocators"]]:
            yield name, "void", "the probe reported nothing"
        else:
            leaks = [each for each in summary["findings"] if each["kind"] == "memory_leak" and each["gpu"] == card]
            yield name, *judge(planted, leaks)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-torch ARGS=leaks", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--python", type=Path, default=Path(".deps/torch/bin/python"), help="one that has PyTorch")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where the files go (default: BUILD/torch-leaks)")
    parser.add_argument("--seconds", type=float, help="how long each script trains (default: 24 on a quiet machine)")
    parser.add_argument("--held-back", action="store_true", help="run the kinds on which no rule has been tuned")
    parser.add_argument("--rescore", action="store_true", help="judge the kept recordings of the same options again")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--seed", type=int, nargs="+", help="run one script of every kind for each seed")
    choice.add_argument("--job", nargs="+", metavar="NAME", help="run these, as in clones@7")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the scripts are ended

    module = held_back if options.held_back else kinds
    names = [f"{plant.__name__}@{seed}" for seed in options.seed or [0] for plant in module.LEAKING + module.HEALTHY]
    if not options.seed:
        names += [f"{plant.__name__}@1" for plant in module.LEAKING[::2]]
    names = list(dict.fromkeys(options.job or names))
    build = options.build.resolve()
    grades = []
    for first in range(0, len(names), MOST_AT_ONCE):
        seconds = options.seconds or seconds_for_this_machine()
        scripts = {name: make_script(name, seconds) for name in names[first : first + MOST_AT_ONCE]}
        folder = (options.keep or build / "torch-leaks").resolve() / str(first // MOST_AT_ONCE)
        if not options.rescore:
            run_together(scripts, seconds, folder, build, options.python.absolute())
        for name, grade, said in score(scripts, folder, build / "gpuvane"):
            grades.append(grade)
            print(f"{name:<28}{grade:<14}{said}".rstrip(), flush=True)
    totals, passes = conclude(grades)
    print(f"\n{totals}\n{'Passed' if passes else 'FAILED'}")
    return 0 if passes else 1


sys.exit(main())
