"""`make soak`: kills at random points lose and repeat no submitted job, on the realistic driver."""

import itertools
import os
import time
from collections import Counter

from support.submitted import submit_and_kill

SECONDS = float(os.environ.get("SOAK_SECONDS", "300"))
SEED = int(os.environ.get("SOAK_SEED", "1"))


def test_submitted_jobs_run_once(sim, gpuvane, tmp_path):
    sim.load("h100", "h100")
    deadline = time.monotonic() + SECONDS
    killed = Counter()
    for number in itertools.count():
        killed += submit_and_kill(gpuvane, sim, tmp_path / str(number), seed=1000 * SEED + number, jobs=20, kills=60)
        gpuvane.run("jobs", "rm", "--submitted")
        if time.monotonic() > deadline:
            break
    print(f"{20 * (number + 1)} submissions; killed {dict(killed)}")
