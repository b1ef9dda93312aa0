"""Runs PyTorch jobs with planted faults under gpuvane, and scores its verdicts. Without options, CI's small set."""

from __future__ import annotations

import argparse
import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from torch_jobs.faults import draw_names, make_job
from torch_jobs.job import Truth
from torch_jobs.running import read, run_job
from torch_jobs.scoring import Finding, Score, conclude, confusion_matrix, judge, planted_label, why_void
from torch_jobs.surroundings import UnavailableError

SMALL_SET = [
    "loader_cpu@0",
    "loader_wait+dips+contended@0",
    "disk@0",
    "python+contended@0",
    "too_few_cores@0",
    "cpu_quota@0",
    "rank_queues@0",
    "loader_deadlock@0",
    "segfault@0",
    "key_error@0",
    "out_of_memory@0",
    "copy_on_write@0",
    "healthy+contended@0",
    "checkpoint@0",
]


def told_live(folder: Path) -> list[Finding]:
    log = folder / "live.jsonl" if (folder / "live.jsonl").exists() else folder / "notified.jsonl"
    events = [json.loads(line) for line in read(log).splitlines() if line]
    return [event.get("finding", event) for event in events if event["event"] == "finding"]


def score_folder(folder: Path, gpuvane: Path | None = None) -> Score:
    """Judges what the monitor said, or what `gpuvane` now says of its recording."""
    truth = Truth(**json.loads((folder / "truth.json").read_text()))
    if not (folder / "summary.json").exists():
        return Score("wrong", planted_label(truth), "nothing", "gpuvane left no summary")
    if why := why_void(truth, read(folder / "stdout.log"), read(folder / "cpu.stat")):
        return Score("void", planted_label(truth), "", why)
    if gpuvane:
        summary = subprocess.check_output([gpuvane, "report", folder / "run.gpv", "--format", "json"])
        return judge(truth, json.loads(summary)["findings"], None)
    return judge(truth, json.loads((folder / "summary.json").read_text())["findings"], told_live(folder))


def run_all(names: list[str], options: argparse.Namespace) -> Iterator[tuple[str, Score]]:
    for name, job in [(name, make_job(name)) for name in names]:
        folder = (options.keep or options.build / "torch-jobs").resolve() / name
        try:
            run_job(job, folder, options.build.resolve(), options.python.absolute())
        except UnavailableError as error:
            print(f"{name:<34} left out: {error}", flush=True)
        else:
            yield name, score_folder(folder)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-torch ARGS=", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--python", type=Path, default=Path(".deps/torch/bin/python"), help="one that has PyTorch")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="where each job's files go (default: BUILD/torch-jobs)"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--seed", type=int, nargs="+", help="run one job of every kind for each seed")
    choice.add_argument("--job", nargs="+", metavar="NAME", help="run these, as in disk+dips+contended@7")
    choice.add_argument("--rescore", type=Path, metavar="DIR", help="judge kept recordings with `gpuvane report`")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the job and its cgroup are removed

    results: Iterator[tuple[str, Score]]
    if options.rescore:
        folders = sorted(truth.parent for truth in options.rescore.glob("*/truth.json"))
        results = ((folder.name, score_folder(folder, options.build / "gpuvane")) for folder in folders)
    else:
        names = options.job or [name for seed in options.seed or [] for name in draw_names(seed)] or SMALL_SET
        results = run_all(names, options)
    scores, start = [], time.monotonic()
    try:
        for name, score in results:
            scores.append(score)
            line = f"{name:<34} {time.monotonic() - start:4.0f} s  {score.grade:<12}{score.said:<24}{score.why}"
            print(line.rstrip(), flush=True)
            start = time.monotonic()
    except ValueError as error:
        parser.error(str(error))
    totals, passes = conclude(scores)
    print(f"\n{confusion_matrix(scores)}\n\n{totals}\n{'Passed' if passes else 'FAILED'}")
    return 0 if passes else 1


sys.exit(main())
