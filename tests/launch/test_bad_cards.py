"""`sweep` tells a card on which jobs fail from jobs that fail anywhere."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick_driver


@pytest.fixture(autouse=True)
def four_cards(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sim.load(*["h100"] * 4)


def start_sweep(gpuvane, script, *options):
    """Each attempt adds its card to the file `tally`."""
    command = ("sh", "-c", ": {s}; echo {gpu} >> tally; " + script)
    return gpuvane.start("sweep", "--dir", "s", "--format", "json", *options, "-p", "s=1..30", "--", *command)


def tally():
    return Path("tally").read_text().split()


@pytest.mark.parametrize("retries", [0, 2])
def test_a_card_that_fails_jobs_at_once_is_named_and_its_jobs_run_again(gpuvane, retries):
    script = "[ {gpu} != 3 ] || exit 1; until [ -e go ]; do sleep 0.01; done"
    launcher = start_sweep(gpuvane, script, "--retries", retries)
    launcher.read_until(lambda line: "job 6 failed" in line, "stderr")
    Path("go").touch()
    result = launcher.finish()
    assert [job["state"] for job in json.loads(result.stdout)["jobs"]] == ["done"] * 30
    assert result.returncode == 0
    [warning] = [line for line in result.stderr.splitlines() if "warning" in line]
    assert "jobs in a row failed on GPU 3" in warning
    assert len(tally()) - tally().count("3") == 30
    assert tally().count("3") < 10 * (retries + 1)


def test_jobs_that_fail_everywhere_run_once_and_blame_no_card(gpuvane):
    result = start_sweep(gpuvane, "exit 1").finish()
    assert (result.returncode, len(tally())) == (1, 30)
    assert "warning" not in result.stderr


def test_jobs_that_fail_by_their_parameters_blame_no_card_even_if_all_ran_on_one(gpuvane):
    script = "case {s} in 4|5|6) exit 1;; esac; until [ -e go ]; do sleep 0.01; done"
    launcher = start_sweep(gpuvane, script)
    launcher.read_until(lambda line: "job 6 failed" in line, "stderr")
    Path("go").touch()
    result = launcher.finish()
    assert [job["job"] for job in json.loads(result.stdout)["jobs"] if job["state"] != "done"] == [4, 5, 6]
    assert "warning" not in result.stderr
    assert len(tally()) <= 32
