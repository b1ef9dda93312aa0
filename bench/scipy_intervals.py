"""Reads a list of `bench`'s JSON reports. Prints how many intervals SciPy has repeated, and the largest difference."""

import json
import math
import sys

from scipy import stats  # type: ignore[import-not-found, import-untyped, unused-ignore]

differences = []
for report in json.load(sys.stdin):
    for change in report["comparisons"]:
        if change["measure"] not in ("duration_s", "max_host_memory_mib") or change["low_percent"] is None:
            continue
        rounds = zip(report["commands"][0]["runs"], report["commands"][change["command"]]["runs"], strict=True)
        logs = [math.log(after[change["measure"]] / before[change["measure"]]) for before, after in rounds]
        test = stats.ttest_ind(logs, [0] * len(logs), equal_var=False, trim=0.2)
        low, high = (100 * math.expm1(end) for end in test.confidence_interval(change["confidence"]))
        differences.append(max(abs(low - change["low_percent"]), abs(high - change["high_percent"])))
print(len(differences), max(differences))
