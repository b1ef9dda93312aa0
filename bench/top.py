"""The memory of `top` over a simulated day."""

from collections.abc import Iterator

from .figure import Figure
from .memory import MOST_GROWTH_MIB, follow
from .rig import Rig
from .sampling import MOST_TOP_MIB

DAY = 86_400


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.free_calls():  # the day passes on a clock that skips, but the driver's calls take real time
        resident, peak, run = follow(rig, [str(rig.build / "bench/top_soak"), str(DAY // 10)], DAY, 1)
    yield Figure("top_soak, peak", peak, "MiB", run, at_most=MOST_TOP_MIB)
    curve = " ".join(f"{mib:.2f}" for mib in resident)
    yield Figure("top_soak, growth after a tenth", max(resident) - resident[0], "MiB", curve, at_most=MOST_GROWTH_MIB)
