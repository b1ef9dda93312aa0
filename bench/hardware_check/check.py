"""The course of the check: idle, a known allocation, a known load, then the timings and the real jobs."""

import importlib
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from .call_times import time_calls
from .compare import Comparison, Tolerance
from .contention import measure_contention
from .jobs import SECONDS_BY_JOB, record_job, time_probe
from .nvml import Nvml
from .programs import CheckError, Gpuvane, Load, load_on
from .results import Results, Survey
from .sensors import follow_sensors, measure_costs
from .slowdown import measure_slowdown
from .smi import Smi
from .survey import Reference, survey
from .users import run_as, users_to_check

ALLOCATION_MIB = 2048


def import_pynvml() -> Any:
    try:
        return importlib.import_module("pynvml")
    except ImportError:
        return None


class Check:
    def __init__(self, options: Namespace, gpuvane: Gpuvane, scratch: Path, results: Results) -> None:
        self._options = options
        self._gpuvane = gpuvane
        self._scratch = scratch
        self._results = results
        self._pynvml = import_pynvml()
        self._users = users_to_check()
        self._me = next(iter(self._users))
        if options.only_this_user:
            self._users = {self._me: self._users[self._me]}

    def run(self) -> None:
        gpu = self._card()
        self._results.subject = f"GPU {gpu['index']}: {gpu['name']}"
        self._remark_on_gaps()
        self._survey("idle")
        with load_on(gpu["uuid"], self._options.load_command) as load:
            self._allocate_and_load(load)
            self._survey("loaded")
            self._remark_on_gpm()
            if self._options.rounds > 0:
                self._measure(load)
        if self._options.rounds > 0 and self._pynvml:
            self._measure_unloaded(gpu["uuid"])
        if not self._options.simulated and not self._options.no_jobs:
            for job in SECONDS_BY_JOB:
                self._results.jobs.append(record_job(self._gpuvane, gpu["uuid"], job, self._options.out))
            self._results.probe_costs = time_probe(self._gpuvane, gpu["uuid"])

    def _card(self) -> Any:
        gpus = self._gpuvane.gpus()
        if self._options.gpu not in gpus:
            raise CheckError(f"there is no NVIDIA GPU {self._options.gpu}; gpuvane lists {sorted(gpus)}")
        return gpus[self._options.gpu]

    def _survey(self, state: str) -> None:
        columns = {row["name"]: row["nvidia_smi"] for row in self._gpuvane.fields() if row["nvidia_smi"]}

        def compare() -> list[Comparison]:
            references: dict[str, Reference] = {"nvidia-smi": Smi(self._options.nvidia_smi, columns).read}
            if self._pynvml:
                references["pynvml"] = Nvml(self._pynvml).read
            return survey(self._gpuvane, references, steady=self._options.simulated)

        for user, uid in self._users.items():
            try:
                self._results.surveys.append(Survey(user, state, run_as(uid, compare)))
            except CheckError as error:
                self._results.errors.append(str(error))

    def _allocate_and_load(self, load: Load) -> None:
        """Compares gpuvane with what the load is known to have done, and logs it."""
        load.do("alloc=2")  # sets CUDA up, which takes memory too
        log = self._options.out / "monitor.jsonl"
        outputs = ("--summary", str(log.with_name("summary.md")), "--force", "-o", str(log.with_suffix(".gpv")))
        with self._gpuvane.monitoring(log, "--interval", "0.1", *outputs):
            before = self._card()
            load.do(f"alloc={ALLOCATION_MIB}")
            after = self._card()
            load.do("load=100")
            # Power is averaged over a second, and utilization over as much as one.
            time.sleep(self._options.settle)
            busy = self._card()

        def known(field: str, ours: float, truth: float, tolerance: Tolerance) -> Comparison:
            return Comparison(self._options.gpu, field, "the load", ours, None, truth, truth, tolerance)

        comparisons = []
        if "memory_used_mib" in after["notes"]:
            self._results.remarks.append(f"Allocation not checked: memory is {after['notes']['memory_used_mib']}")
        else:
            rise = after["metrics"]["memory_used_mib"] - before["metrics"]["memory_used_mib"]
            comparisons.append(known("memory_used_mib (rise)", rise, ALLOCATION_MIB, Tolerance(16)))
        if "utilization_percent" in busy["notes"]:
            self._results.remarks.append(f"Load not checked: utilization is {busy['notes']['utilization_percent']}")
        else:
            comparisons.append(known("utilization_percent", busy["metrics"]["utilization_percent"], 100, Tolerance(10)))
        process = next((process for process in busy["processes"] or [] if process["pid"] == load.pid), None)
        if process is None:
            self._results.remarks.append("The load's process not checked: the driver does not list its pid")
        elif process["utilization_percent"] is None:
            self._results.remarks.append("The load's process not checked: the driver gives no utilization for it")
        else:
            comparisons.append(known("process_utilization_percent", process["utilization_percent"], 100, Tolerance(10)))
        self._results.surveys.append(Survey(self._me, "known allocation and load", comparisons))

    def _measure(self, load: Load) -> None:
        options = self._options
        if self._pynvml:
            self._results.call_times = run_as(
                self._users[self._me], lambda: time_calls(self._pynvml, options.gpu, 4 * options.rounds)
            )
            self._results.sensors = follow_sensors(self._pynvml, options.gpu, load)
        self._results.slowdowns = measure_slowdown(
            self._gpuvane, load, self._scratch, seconds=options.seconds, rounds=options.rounds
        )

    def _measure_unloaded(self, uuid: str) -> None:
        options = self._options
        self._results.costs = measure_costs(self._pynvml, options.gpu, uuid, options.context_command)
        with load_on(uuid, options.context_command) as context:
            context.do("alloc=2")
            self._results.contention = measure_contention(
                self._pynvml, options.gpu, self._gpuvane, context, self._scratch, seconds=options.seconds
            )

    def _remark_on_gaps(self) -> None:
        remarks = self._results.remarks
        if self._options.simulated:
            remarks.append("SIMULATED: these are not a GPU's figures")
        remarks.extend(f"Not run as {user}" for user in ("root", "ordinary user") if user not in self._users)
        if not self._pynvml:
            remarks.append("Without pynvml: only nvidia-smi's fields were compared, and no call was timed")

    def _remark_on_gpm(self) -> None:
        for user, uid in self._users.items():
            try:
                why_not = run_as(uid, self._card)["notes"].get("sm_active_percent")
            except CheckError:
                why_not = "error"
            self._results.remarks.append(f"GPM as {user}: {why_not or 'works'}")
