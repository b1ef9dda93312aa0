"""Samples and summaries as flat dicts of numbers, for an experiment's logger."""

from __future__ import annotations

import collections
import math
import re
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    from ._summary import Summary

LIVE_FIELDS = ("utilization_percent", "memory_used_mib", "power_w", "temperature_c", "sm_active_percent")
JOB_FIGURES = ("cpu_s", "throttled_s", "max_proportional_mib", "min_memory_left_mib", "max_shm_used_mib")
ALLOCATOR_FIGURES = ("max_allocated_mib", "max_reserved_mib", "max_fragmented_mib", "retries", "failed_allocations")
LONGEST_PHASE_KEY = 100  # MLflow takes keys of up to 250 characters


def frame_metrics(frame: _native.Frame | None) -> dict[str, float]:
    gpus = frame.gpus() if frame else []
    return _known({f"gpu{gpu.index}/{field}": gpu.metrics.get(field) for gpu in gpus for field in LIVE_FIELDS})


def summary_metrics(summary: Summary, prefix: str) -> dict[str, float]:
    """No key is the folder of another, as MLflow's file store makes each a path."""
    figures: dict[str, float | None] = {
        "duration_s": summary.duration_s,
        "samples": summary.samples,
        "energy_j": summary.energy_j,
    }
    for gpu in summary.gpus:
        figures[f"gpu{gpu.index}/energy_j"] = gpu.energy_j
        for field, stats in gpu.stats.items():
            figures[f"gpu{gpu.index}/mean_{field}"] = stats.mean
            figures[f"gpu{gpu.index}/max_{field}"] = stats.max

    for key, phase in zip(_phase_keys(list(summary.phases)), summary.phases.values(), strict=True):
        figures[f"phases/{key}/duration_s"] = phase.duration_s
        figures[f"phases/{key}/times"] = phase.times
        for use in phase.gpus:
            for name in ("mean_utilization_percent", "max_memory_used_mib", "energy_j"):
                figures[f"phases/{key}/gpu{use.index}/{name}"] = getattr(use, name)

    figures |= _allocator_figures(summary)
    if summary.job:
        figures |= {f"job/{name}": getattr(summary.job, name) for name in JOB_FIGURES}
    counts = collections.Counter({"critical": 0, "warning": 0})
    counts.update(name for finding in summary.findings for name in (finding.severity, finding.kind))
    figures |= {f"findings/{name}": count for name, count in counts.items()}
    return {prefix + key: value for key, value in _known(figures).items()}


def _allocator_figures(summary: Summary) -> dict[str, float]:
    """The highest among the processes on each card. Their peaks need not coincide, so a sum would mean nothing."""
    figures: dict[str, float] = {}
    for use in (summary.to_dict().get("probe") or {}).get("allocators", []):
        for name in ALLOCATOR_FIGURES:
            if use["gpu"] is not None and use[name] is not None:
                key = f"probe/gpu{use['gpu']}/{name}"
                figures[key] = max(figures.get(key, 0), use[name])
    return figures


def _known(figures: dict[str, float | None]) -> dict[str, float]:
    return {key: float(value) for key, value in figures.items() if value is not None and math.isfinite(value)}


def _phase_keys(names: list[str]) -> list[str]:
    """Names in ASCII letters, digits and underscores. Those that would be the same are numbered."""
    keys: dict[str, None] = {}
    for name in names:
        key = plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:LONGEST_PHASE_KEY] or "phase"
        number = 1
        while key in keys:
            number += 1
            key = f"{plain}_{number}"
        keys[key] = None
    return list(keys)
