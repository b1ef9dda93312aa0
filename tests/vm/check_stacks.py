"""Python stacks where Yama lets only an ancestor open a process's memory. `make test-vm` runs this file."""

import pytest

BOB = 1001
STANDING = "python3 /opt/train.py standing"


def start_standing_job(guest, launcher):
    """The pids of its main process and of its orphan."""
    guest.run(f"{launcher} {STANDING} >messages 2>&1 &")
    return int(guest.wait_for("main.pid")), int(guest.wait_for("orphan.pid"))


def innermost_frames(printed):
    return {stack["pid"]: stack["frames"][0] for stack in printed["stacks"]}


def test_a_starved_card_gets_the_line_of_its_loader(guest, line_of):
    summary = guest.monitor("waiting_loader", "-o run.gpv")
    (starved,) = [finding for finding in summary["findings"] if finding["kind"] == "starved"]
    assert (starved["cause"], starved["where"]) == ("loader_wait", line_of("waits for a server", "fetch"))
    assert guest.json("gpuvane report run.gpv --format json")["findings"] == summary["findings"]


def test_a_hung_job_gets_its_stack_before_it_is_ended(guest, line_of):
    summary = guest.monitor("hang", "--hang-after 5s --end-hung", status=None)
    (hung,) = [finding for finding in summary["findings"] if finding["kind"] == "hung"]
    assert innermost_frames(hung) == {int(guest.wait_for("main.pid")): line_of("stands still", "stand_still")}


@pytest.mark.parametrize("launcher", ["gpuvane monitor --quiet --", "gpuvane run --", "gpuvane sweep -p seed=1 --"])
def test_stacks_are_read_through_the_gpuvane_that_started_the_job(guest, line_of, launcher):
    main, orphan = start_standing_job(guest, launcher)
    assert "Permission denied" in guest.run(f"cat /proc/{main}/mem", status=1).stderr, "Yama does not guard it"

    standing = line_of("stands still", "stand_still")
    named = guest.json(f"gpuvane stacks --format json {main} {orphan}")
    assert innermost_frames(named) == {main: standing, orphan: standing}
    assert innermost_frames(guest.json("gpuvane stacks --format json"))[main] == standing


def test_a_job_that_gpuvane_did_not_start_is_refused_with_the_remedy(guest, line_of):
    main, _ = start_standing_job(guest, "")
    refused = guest.run(f"gpuvane stacks {main}", status=1)
    assert "stand_still" not in refused.stdout
    assert "ptrace_scope is 1" in refused.stderr
    assert "gpuvane monitor -- COMMAND" in refused.stderr

    guest.set_ptrace_scope(0)
    allowed = guest.json(f"gpuvane stacks --format json {main}")
    assert innermost_frames(allowed) == {main: line_of("stands still", "stand_still")}


def test_another_user_is_refused(guest):
    main, _ = start_standing_job(guest, "gpuvane monitor --quiet --")
    refused = guest.run(f"gpuvane stacks {main}", user=BOB, status=1)
    assert "stand_still" not in refused.stdout
    assert "another user" in refused.stderr


def test_at_scope_2_even_the_gpuvane_that_started_the_job_is_refused(guest):
    guest.set_ptrace_scope(2)
    main, _ = start_standing_job(guest, "gpuvane monitor --quiet --")
    refused = guest.run(f"gpuvane stacks {main}", status=1)
    assert "stand_still" not in refused.stdout
    assert "ptrace_scope is 2" in refused.stderr


def test_at_scope_2_a_starved_card_gets_its_cause_and_why_it_has_no_line(guest):
    guest.set_ptrace_scope(2)
    summary = guest.monitor("waiting_loader")
    (starved,) = [finding for finding in summary["findings"] if finding["kind"] == "starved"]
    assert (starved["cause"], starved["where"]) == ("loader_wait", None)
    assert "ptrace_scope is 2" in summary["job"]["why_no_stacks"]
