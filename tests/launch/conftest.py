"""Fixtures for the launcher's tests."""

import pytest


@pytest.fixture(autouse=True)
def no_keeper_outlives_its_test(no_stragglers):
    pass


@pytest.fixture
def job(sim, gpuvane):
    """Starts `gpuvane run` on a workload, and returns once that has done `steps`. It takes more on stdin."""

    def start(*limits, steps=(), **options):
        launcher = gpuvane.start("run", *limits, "--", sim.workload_path, *steps, "print=ready", "stdin", **options)
        launcher.read_until(lambda line: line == "ready")
        return launcher

    return start


@pytest.fixture
def waiter(gpuvane):
    """Starts `gpuvane run` on a command that prints its cards, and returns once it says that it waits."""

    def start(*limits, command=("echo", "{gpu}")):
        launcher = gpuvane.start("run", *limits, "--", *command)
        launcher.read_until(lambda line: "waiting for" in line, "stderr")
        return launcher

    return start


@pytest.fixture
def pick(gpuvane):
    """What `pick` would print now, or None if it would wait. It reserves nothing."""

    def ask(*limits, **options):
        result = gpuvane.run("pick", "--timeout", 0, "--hold", 0, *limits, status=None, **options)
        assert result.returncode in (0, 4), result.stderr
        return result.stdout.strip() if result.returncode == 0 else None

    return ask


@pytest.fixture
def reservations(gpuvane):
    return lambda: gpuvane.json("status")["reservations"]
