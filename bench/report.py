"""`report` on a 1 GB nvidia-smi log, beside pandas and polars, each with a group-by."""

import json
import math
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .figure import Figure
from .rig import GPUS, Rig

LARGE_BYTES = 10**9
ROUNDS = 3
HEADER = (
    "timestamp, index, utilization.gpu [%], utilization.memory [%], memory.used [MiB], memory.total [MiB], "
    "temperature.gpu, power.draw [W]\n"
)

# What a user would write. It leaves the times as text, and parses only the two columns that it sums up.
PANDAS = """
import sys, pandas
log = pandas.read_csv(sys.argv[1], skipinitialspace=True)
columns = ["utilization.gpu [%]", "memory.used [MiB]"]
for name in columns:
    if not pandas.api.types.is_numeric_dtype(log[name]):
        log[name] = log[name].str.rstrip(" %MiB").astype(float)
print(log.groupby("index")[columns].agg(["mean", "max"])[columns[1]]["mean"].to_json(orient="values"))
"""

# The same with polars, streamed and on all cores. Its reader leaves the space after each comma in the cell.
POLARS = """
import json, sys, polars
log = polars.scan_csv(sys.argv[1], infer_schema=False)
columns = [" utilization.gpu [%]", " memory.used [MiB]"]
numbers = polars.col(columns).str.strip_chars(" %MiB").cast(polars.Float64)
figures = log.group_by(" index").agg(numbers.mean(), numbers.max().name.suffix(" max")).sort(" index")
print(json.dumps(figures.collect(engine="streaming")[columns[1]].to_list()))
"""


class Run(NamedTuple):
    seconds: float
    peak_mib: float
    output: str


def write_log(path: Path, size: int, *, units: bool) -> None:
    """A sample a second, with readings drawn from a pool of noisy rounds."""
    draw = random.Random(1)
    percent, mib, watts = (" %", " MiB", " W") if units else ("", "", "")

    def row(gpu: int) -> str:
        return (
            f", {gpu}, {draw.randint(70, 100)}{percent}, {draw.randint(20, 60)}{percent}, "
            f"{draw.randrange(40000, 41000, 2)}{mib}, 81559{mib}, {draw.randint(60, 75)}, "
            f"{draw.uniform(400, 700):.2f}{watts}\n"
        )

    pool = [["", *map(row, range(GPUS))] for _ in range(20000)]
    with path.open("w") as log:
        written, second = log.write(HEADER), 1_772_359_200
        while written < size:
            written += log.write(time.strftime("%Y/%m/%d %H:%M:%S.123", time.gmtime(second)).join(draw.choice(pool)))
            second += 1


def run(rig: Rig, *command: str) -> Run:
    """Peak memory is read from /proc, because a child's rusage starts at its parent's peak."""
    start, peak_kib = time.perf_counter(), 0
    with subprocess.Popen(command, env={**rig.environment, "TZ": "UTC"}, stdout=subprocess.PIPE, text=True) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak_kib = int(status.split("VmHWM:")[1].split()[0]) if "VmHWM:" in status else peak_kib
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if child.returncode != 0:
            raise RuntimeError(f"{command[0]} failed")
        return Run(seconds, peak_kib / 1024, child.communicate()[0])


def measure(rig: Rig) -> Iterator[Figure]:
    large, small = rig.scratch / "large.csv", rig.scratch / "small.csv"
    for units in (True, False):
        write_log(large, LARGE_BYTES, units=units)
        write_log(small, LARGE_BYTES // 10, units=units)
        commands = [
            (rig.gpuvane, "report", str(large), "--format", "json"),
            (rig.gpuvane, "report", str(small), "--format", "json"),
            (str(rig.peers / "python"), "-c", PANDAS, str(large)),
            (str(rig.peers / "python"), "-c", POLARS, str(large)),
        ]
        rounds = [[run(rig, *command) for command in commands] for _ in range(ROUNDS)]
        ours, tenth, pandas, polars = (min(runs) for runs in zip(*rounds, strict=True))

        means = [gpu["stats"]["memory_used_mib"]["mean"] for gpu in json.loads(ours.output)["gpus"]]
        for name, peer in (("pandas", pandas), ("polars", polars)):
            if not all(math.isclose(*pair) for pair in zip(means, json.loads(peer.output), strict=True)):
                raise RuntimeError(f"report and {name} disagree")

        kind = "with units" if units else "nounits"
        detail = f"{ours.seconds:.1f} s against {pandas.seconds:.1f} s"
        yield Figure(f"{kind}: faster than pandas", pandas.seconds / ours.seconds, "times", detail, at_least=3)
        detail = f"{ours.seconds:.1f} s against {polars.seconds:.1f} s"
        yield Figure(f"{kind}: faster than polars", polars.seconds / ours.seconds, "times", detail)
        detail = f"pandas {pandas.peak_mib:.0f} MiB, polars {polars.peak_mib:.0f} MiB"
        yield Figure(f"{kind}: peak memory", ours.peak_mib, "MiB", detail, at_most=64)
        yield Figure(f"{kind}: time against a tenth", ours.seconds / tenth.seconds, "times", at_most=11)
        yield Figure(f"{kind}: memory beyond a tenth's", ours.peak_mib - tenth.peak_mib, "MiB", at_most=0.5)
    large.unlink()
