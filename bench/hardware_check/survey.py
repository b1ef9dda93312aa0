"""Compares every field of every GPU with the references, in the state that the cards are in now.

It reads the references, then gpuvane, then the references again. gpuvane's value must lie between the two, within the
tolerances of compare.py, in one of three tries. last_xid is not compared.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .compare import Comparison, Readings, Tolerance, describe_instance, instance_field, tolerance_for
from .programs import CheckError, Gpuvane

Reference = Callable[[], dict[int, Readings]]

# A real card can change between three readings and change back. A wrong field is wrong every time.
ATTEMPTS = 3

# No Xid can be raised without harm.
UNCHECKED_FIELDS = {"last_xid"}

HOST_MEMORY_TOLERANCE = Tolerance(256)


def host_memory() -> Readings:
    """What stands in for the memory of a GPU that has none of its own."""
    mib = {name: int(kib) / 1024 for name, kib in re.findall(r"(\w+): +(\d+) kB", Path("/proc/meminfo").read_text())}
    total, free = mib["MemTotal"], mib["MemAvailable"]
    return {"memory_total_mib": total, "memory_free_mib": free, "memory_used_mib": total - free}


def flatten(gpu: Mapping[str, Any]) -> Readings:
    """One GPU of `status --format json`."""
    processes = gpu["processes"] or []
    instances = gpu.get("instances", [])
    loads = [process["utilization_percent"] for process in processes if process["utilization_percent"] is not None]
    return {
        **{key: gpu[key] for key in ("name", "uuid", "pci")},
        **gpu["metrics"],
        "pids": " ".join(map(str, sorted({process["pid"] for process in processes}))),
        "process_memory_mib": sum(process["memory_used_mib"] or 0 for process in processes),
        "process_utilization_percent": sum(loads) if loads else None,
        "instances": ", ".join(
            describe_instance(i["uuid"], i["profile"], (p["pid"] for p in processes if p.get("instance") == i["uuid"]))
            for i in instances
        ),
        **{
            instance_field(i["gpu_instance"], i["compute_instance"], field): i[field]
            for i in instances
            for field in ("memory_used_mib", "memory_total_mib", "sm_active_percent")
        },
    }


def compare_once(gpuvane: Gpuvane, references: Mapping[str, Reference], *, steady: bool) -> Iterator[Comparison]:
    before = {name: read() for name, read in references.items()}
    host_before, gpus, host_after = host_memory(), gpuvane.gpus(), host_memory()
    after = {name: read() for name, read in reversed(list(references.items()))}

    for name in references:
        if set(gpus) != set(before[name]):
            raise CheckError(f"gpuvane lists GPUs {sorted(gpus)}, but {name} lists {sorted(before[name])}")
        for index, gpu in gpus.items():
            ours = flatten(gpu)
            # Other vendors' fields are in the table too.
            given = {field for field, value in ours.items() if value is not None}
            if name == "pynvml" and (unread := given - before[name][index].keys() - UNCHECKED_FIELDS):
                raise CheckError(f"the check does not know how to read {', '.join(sorted(unread))}")
            for field, first in before[name][index].items():
                note, last = gpu["notes"].get(field), after[name][index].get(field)
                source, tolerance = name, tolerance_for(field, steady=steady)
                if note == "shared" and first is None:
                    source, tolerance = "/proc/meminfo", HOST_MEMORY_TOLERANCE
                    first, last = host_before[field], host_after[field]
                yield Comparison(index, field, source, ours.get(field, "missing"), note, first, last, tolerance)


def survey(gpuvane: Gpuvane, references: Mapping[str, Reference], *, steady: bool) -> list[Comparison]:
    """For each field and reference, the first comparison that agrees or else the last."""
    results: dict[tuple[int, str, str], Comparison] = {}
    for _ in range(ATTEMPTS):
        for comparison in compare_once(gpuvane, references, steady=steady):
            key = comparison.gpu, comparison.field, comparison.reference
            if key not in results or not results[key].agrees:
                results[key] = comparison
        if all(comparison.agrees for comparison in results.values()):
            break
    return list(results.values())
