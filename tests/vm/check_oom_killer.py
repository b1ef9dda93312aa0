"""Jobs that the kernel really kills for lack of memory. `make test-vm` runs this file."""

import signal

import pytest

KILLED = 128 + signal.SIGKILL


def causes_of_death(summary):
    return [finding["cause"] for finding in summary["findings"] if finding["kind"] == "died"]


@pytest.mark.parametrize(("fault", "status"), [("hoarding", KILLED), ("hoarding_loader", 1)])
def test_a_kill_at_the_cgroups_limit_is_found_live_and_in_the_recording(guest, fault, status):
    guest.as_root(f"echo 200M >{guest.cgroup}/job/memory.max")
    summary = guest.monitor(fault, "-o run.gpv", status=status)
    assert guest.counter("job/memory.events", "oom_kill") == 1
    assert causes_of_death(summary) == ["host_oom"]
    assert (summary["job"]["memory_limit_mib"], summary["job"]["oom_kills"]) == (200, 1)
    assert guest.json("gpuvane report run.gpv --format json")["findings"] == summary["findings"]


# The root group has no count of its own.
@pytest.mark.parametrize("cgroup", ["job", "/sys/fs/cgroup"])
def test_a_kill_when_the_whole_machine_runs_out_is_found(guest, cgroup):
    before = guest.counter("/proc/vmstat", "oom_kill")
    summary = guest.monitor("hoarding", cgroup=cgroup, status=KILLED)
    assert guest.counter("/proc/vmstat", "oom_kill") == before + 1
    assert causes_of_death(summary) == ["host_oom"]
    assert summary["job"]["memory_limit_mib"] is None


def test_a_neighbours_kill_and_an_earlier_one_are_not_taken_for_the_jobs(guest):
    for cgroup in ("job", "neighbour"):
        guest.as_root(f"echo 200M >{guest.cgroup}/{cgroup}/memory.max")
    guest.run("python3 /opt/train.py hoarding; exit $?", status=KILLED)

    guest.run(f"({guest.MONITOR} -- python3 /opt/train.py standing >messages 2>&1; echo $? >status) &")
    main = int(guest.wait_for("main.pid"))
    guest.run("python3 /opt/train.py hoarding; exit $?", cgroup="neighbour", status=KILLED)
    guest.run(f"kill -KILL {guest.wait_for('orphan.pid')} {main}")
    assert int(guest.wait_for("status")) == KILLED
    summary = guest.json("cat summary.json")
    assert causes_of_death(summary) == ["signal"]
    assert (summary["job"]["oom_kills"], summary["job"]["host_oom_kills"]) == (0, 1)
