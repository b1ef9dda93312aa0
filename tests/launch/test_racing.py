"""Many launchers at once. The tally is kept by the jobs themselves, outside gpuvane."""

import os
import random
from collections import Counter

import pytest

from support.simulator import CONTEXT_MIB

H100_MIB = 81559 - 479
USERS = (54321, 54322) if os.getuid() == 0 else (None,)

# It allocates late. Each line is one write to a file opened for appending, so the file is in the order of events.
JOB = """echo "{gpu} $2" >> "$1"; "$0" sleep=$3 alloc=$(($2 - $4)) sleep=0.05
status=$?; echo "{gpu} -$2" >> "$1"; exit $status"""


def test_32_racing_launchers_of_two_users_never_overbook(sim, everyones, processes):
    library = os.environ["GPUVANE_NVML_LIBRARY"]
    sim.load("h100", "h100")
    tally = everyones / "tally"
    tally.touch()
    tally.chmod(0o666)
    draw = random.Random(4)
    gun, trigger = os.pipe()
    launchers = []
    for number in range(32):
        mib = draw.choice([9000, 20000, 27000, 41000, 70000])
        policy = draw.choice(["spread", "pack", "first"])
        launch = (everyones / "gpuvane", "run", "--mem", mib, "--policy", policy, "--")
        job = ("sh", "-c", JOB, everyones / "workload", tally, mib, round(draw.uniform(0.02, 0.15), 2), CONTEXT_MIB)
        launchers.append(
            processes.start(
                *("sh", "-c", 'read -r _; exec "$@"', "sh", *launch, *job),
                env={"GPUVANE_NVML_LIBRARY": library},
                stdin=gun,
                user=USERS[number % len(USERS)],
                cwd="/",
            )
        )
    os.close(gun)
    os.close(trigger)

    results = [launcher.finish() for launcher in launchers]
    assert [result.stderr for result in results if result.returncode != 0] == []
    reserved, most = Counter(), Counter()
    events = [line.split() for line in tally.read_text().splitlines()]
    for gpu, change in events:
        reserved[gpu] += int(change)
        most[gpu] = max(most[gpu], reserved[gpu])
    assert len(events) == 64
    assert set(most) == {"0", "1"}
    assert max(most.values()) <= H100_MIB


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_users_reservation_and_memory_are_seen_for_what_they_are(sim, everyones, processes, gpuvane):
    def launch(user, *words):
        return processes.start(everyones / "gpuvane", *words, user=user, cwd="/")

    launch(USERS[0], "run", "--mem", "40G", "--", everyones / "workload", "alloc=30G", "print=", "hold").read_line()
    assert launch(USERS[1], "pick", "--mem", "30G").finish().stdout == "0\n"
    refused = launch(USERS[1], "pick", "--mem", "10G", "--timeout", 0).finish()
    assert "only 9400 MiB free; " in refused.stderr
    assert "40960 MiB reserved by 54321 (pid " in refused.stderr

    # A third user's memory is not the picked job's.
    sim.workload("alloc=5G")
    launch(USERS[1], "run", "--mem", "1G", "--", "sleep", "0.3").finish()
    assert sorted(held["claim_mib"] for held in gpuvane.json("status")["reservations"]) == [30720, 40960]
