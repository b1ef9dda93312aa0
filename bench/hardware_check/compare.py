"""Whether a reading of gpuvane's agrees with a reference that was read just before it and just after."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch

Reading = float | str | None
Readings = dict[str, Reading]


@dataclass(frozen=True)
class Tolerance:
    absolute: float = 0
    relative: float = 0

    def __str__(self) -> str:
        parts = [f"{self.absolute:g}"] * bool(self.absolute) + [f"{self.relative:.0%}"] * bool(self.relative)
        return "±" + " + ".join(parts) if parts else "exact"


# For each pattern of field names: what rounding can explain, and what a live card's wandering adds to that.
# The first match counts. A field that matches none must lie between the two readings of the reference.
TOLERANCES = {
    "memory_total_mib": (Tolerance(1), Tolerance(1)),
    "memory_*_mib": (Tolerance(1), Tolerance(2)),
    "process_memory_mib": (Tolerance(1), Tolerance(8)),
    "instance_*_mib": (Tolerance(1), Tolerance(2)),
    "*temperature*_c": (Tolerance(), Tolerance(2)),
    "encoder_fps": (Tolerance(), Tolerance(5, 0.2)),
    "encoder_latency_us": (Tolerance(), Tolerance(0, 0.5)),
    "*power_limit_w": (Tolerance(0.01), Tolerance(0.01)),
    "power_w": (Tolerance(0.01), Tolerance(3, 0.05)),
    "power_instant_w": (Tolerance(0.01), Tolerance(5, 0.15)),
    "max_*_mhz": (Tolerance(), Tolerance()),
    "*_mhz": (Tolerance(), Tolerance(0, 0.05)),
    "*_percent": (Tolerance(0.01), Tolerance(5)),
    "*_mib_per_s": (Tolerance(0.01), Tolerance(20, 0.5)),
    "energy_j": (Tolerance(0.01), Tolerance(0.01)),
    "nvlink_?x_mib": (Tolerance(0.01), Tolerance(0.01)),
    "*_violation_s": (Tolerance(0.01), Tolerance(0.01)),
}

# Between two masks, or two names, there is nothing.
CATEGORIES = {"throttle_reasons", "name", "uuid", "pci", "pids", "instances"}


def instance_field(gpu_instance: int, compute_instance: int, field: str) -> str:
    return f"instance_{gpu_instance}_{compute_instance}_{field}"


def describe_instance(uuid: str, profile: str, pids: Iterable[int]) -> str:
    return f"{uuid} ({' '.join([profile, *map(str, sorted(pids))])})"


def tolerance_for(field: str, *, steady: bool) -> Tolerance:
    """`steady` is for the simulator, whose readings do not wander."""
    for pattern, (rounding, live) in TOLERANCES.items():
        if fnmatch(field, pattern):
            return rounding if steady else live
    return Tolerance()


@dataclass(frozen=True)
class Comparison:
    gpu: int
    field: str
    reference: str
    ours: Reading
    note: str | None  # gpuvane's reason for a null
    before: Reading
    after: Reading
    tolerance: Tolerance

    @property
    def agrees(self) -> bool:
        """Unknown agrees only with unknown."""
        if self.ours in (self.before, self.after):
            return True
        ends = [end for end in (self.before, self.after) if isinstance(end, float | int)]
        if self.field in CATEGORIES or not ends or not isinstance(self.ours, float | int):
            return False
        slack = self.tolerance.absolute + self.tolerance.relative * max(map(abs, ends))
        return min(ends) - slack <= self.ours <= max(ends) + slack
