"""Compares what gpuvane said of a script's card with what was planted."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

LEAST_NAMED = 0.9
LEAST_LEAK_MIB = 100  # in the second half of the steps


def why_void(live_mib: list[float], steps: int, *, leaks: bool) -> str:
    """Checks the planting by what the script itself read from the allocator."""
    if len(live_mib) != steps:
        return f"it made {len(live_mib)} of its {steps} steps"
    quarter = steps // 4
    gain = 2 * (min(live_mib[-quarter:]) - min(live_mib[-2 * quarter : -quarter]))
    return f"it kept only {gain:.0f} MiB more in its second half" if leaks and gain < LEAST_LEAK_MIB else ""


def judge(planted: list[tuple[str, int]], findings: list[dict[str, Any]]) -> tuple[str, str]:
    """Returns the grade and what was said. A healthy script has no planted lines, and its cache may truly grow."""
    places = [(Path(each["where"]["file"]).name, each["where"]["line"]) for each in findings if each["where"]]
    said = ", ".join([f"{file}:{line}" for file, line in places] or [str(each["layer"]) for each in findings])
    if not planted:
        is_alarm = any(each["layer"] not in ("cache", "fragmentation") for each in findings)
        return "false alarm" if is_alarm else "quiet", said
    if not places:
        return "missed", said
    return "named" if all(place in planted for place in places) else "wrong line", said


def conclude(grades: list[str]) -> tuple[str, bool]:
    count = Counter(grades)
    leaking = count["named"] + count["missed"] + count["wrong line"]
    text = (
        f"The planted line was named in {count['named']} of {leaking} leaking scripts, and a wrong one in "
        f"{count['wrong line']}. A leak was reported in {count['false alarm']} of "
        f"{count['quiet'] + count['false alarm']} healthy scripts. {count['void']} did not run as planted."
    )
    is_whole = count["void"] <= len(grades) // 10
    return text, is_whole and count["named"] >= LEAST_NAMED * leaking and not count["false alarm"]
