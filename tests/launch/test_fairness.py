"""Whose turn comes first, between users and beside launchers of the first release."""

import fcntl
import os
import struct
import time

import pytest

pytestmark = pytest.mark.quick_driver

ALICE, BOB = 54321, 54322
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")


@pytest.fixture
def alice_and_bob_wait(sim, everyones, processes):
    """Alice holds GPU 0, and waits for GPU 1 before Bob does. It returns the job on GPU 1 and the two that wait."""

    def launch(user, gpu, *command):
        return processes.start(everyones / "gpuvane", "run", "--gpus", gpu, "--", *command, user=user, cwd="/")

    def occupy(user, gpu):
        job = launch(user, gpu, everyones / "workload", "print=", "stdin")
        job.read_line()
        return job

    def wait(user):
        job = launch(user, 1, everyones / "workload", "print=", "stdin")
        job.read_until(lambda line: "waiting for" in line, "stderr")
        return job

    library = os.environ["GPUVANE_NVML_LIBRARY"]
    sim.load("h100", "h100")
    os.environ["GPUVANE_NVML_LIBRARY"] = library
    occupy(ALICE, 0)
    return occupy(None, 1), wait(ALICE), wait(BOB)


def users_in_line(gpuvane):
    return [waiter["user"] for waiter in gpuvane.json("status")["waiters"]]


@needs_root
def test_the_user_who_holds_fewer_cards_goes_first(alice_and_bob_wait, gpuvane):
    holder, alice, bob = alice_and_bob_wait
    assert users_in_line(gpuvane) == [str(BOB), str(ALICE)]
    holder.finish()
    bob.read_line()
    bob.finish()
    alice.read_line()


def write_first_release_entry(directory, entry_id, fields):
    """Takes the locks of a ledger entry, as version 1 in docs/stored-formats.md lays them out."""
    for field, (first, second) in fields.items():
        start = 1 << 60 | entry_id << 42 | field << 33 | first
        fcntl.fcntl(directory, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, start, second + 1, 0))


@needs_root
def test_beside_a_waiter_of_the_first_release_the_order_is_that_of_arrival(alice_and_bob_wait, gpuvane):
    directory = os.open(os.environ["GPUVANE_LEASE_DIR"], os.O_RDONLY)
    try:
        # An entry lasts for 8 s at most, so it is written again until one look has seen it.
        for entry in range(1 << 17, (1 << 17) + 20):
            fields = {0: (777, 99), 2: (int(time.time()), 7), 4: (1, 0), 5: (10, 0), 16: (0, 1000)}
            write_first_release_entry(directory, entry, fields)
            if "777" in (users := users_in_line(gpuvane)):
                break
        assert users[:3] == [str(ALICE), str(BOB), "777"]
    finally:
        os.close(directory)
