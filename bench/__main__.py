import argparse
import os
import shutil
import sys
from pathlib import Path

from . import (
    calls,
    clients,
    handover,
    history,
    hosts,
    job,
    leaks,
    lock,
    memory,
    nodes,
    probe,
    python,
    recording,
    report,
    sampling,
    scaling,
    scrape,
    status,
    submit,
    sweep,
    ticks,
    top,
    verdicts,
    wide_sweep,
)
from .figure import Figure, table_row
from .rig import GPUS, PROCESSES_PER_GPU, set_up

# A benchmark is a module with a docstring and `measure(rig)`, which yields figures and subheadings.
BENCHMARKS = {
    module.__name__.removeprefix("bench."): module
    for module in (
        status,
        sampling,
        lock,
        ticks,
        scaling,
        calls,
        clients,
        memory,
        job,
        probe,
        recording,
        report,
        leaks,
        nodes,
        history,
        handover,
        hosts,
        sweep,
        verdicts,
        wide_sweep,
        submit,
        python,
        top,
        scrape,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description="Benchmarks gpuvane on simulated GPUs.")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--peers", type=Path, default=Path("build/peers/bin"), help="where the peers are installed")
    parser.add_argument("--only", action="append", choices=BENCHMARKS)
    parser.add_argument(
        "--full", action="store_true", help="longer `memory`, `verdicts`, `history`: about 40 minutes more"
    )
    options = parser.parse_args()

    print(
        f"{GPUS} SIMULATED GPUs with {PROCESSES_PER_GPU * GPUS} processes; "
        f"{os.cpu_count()} CPUs at load {os.getloadavg()[0]:.1f}"
    )
    for peer in ("nvtop", "tsp", "parallel", "hyperfine"):
        if not shutil.which(peer):
            print(f"{peer} is not on PATH, and is left out")
    print("\n" + table_row("MEASURE", "RESULT", "", "GOAL", "DETAIL"))
    missed = False
    with set_up(options.build, options.peers, full=options.full) as rig:
        for name in options.only or BENCHMARKS:
            print(f"\n{BENCHMARKS[name].__doc__}", flush=True)
            for row in BENCHMARKS[name].measure(rig):
                print(row, flush=True)
                missed |= isinstance(row, Figure) and row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
