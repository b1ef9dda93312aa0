"""A job that cgroup v2 really throttles. `make test-vm` runs this file."""

import pytest


def causes_of_starving(summary):
    return [finding["cause"] for finding in summary["findings"] if finding["kind"] == "starved"]


# Docker limits the job's own group, and Kubernetes also the pod's above it.
@pytest.mark.parametrize(("limited", "cores", "loader"), [("job", 1, "busy_loaders"), (".", 0.5, "busy_loader")])
def test_the_quota_is_the_cause_and_its_figures_are_the_kernels(guest, limited, cores, loader):
    guest.as_root(f"echo {int(cores * 100_000)} 100000 >{guest.cgroup}/{limited}/cpu.max")
    note_count = f"grep throttled_usec {guest.cgroup}/{limited}/cpu.stat >>counts"
    job = f"sleep 5; {note_count}; python3 /opt/train.py {loader}; {note_count}; sleep 5"
    guest.run(f"{guest.MONITOR} -- sh -c '{job}'")
    summary = guest.json("cat summary.json")
    assert causes_of_starving(summary) == ["cpu_quota"]
    assert (summary["job"]["cpu_limit_cores"], summary["job"]["allowed_cores"]) == (cores, 2)

    # gpuvane's first and last samples lie between the job's own notes and the start and end of the test.
    first, last = map(int, guest.run("cat counts").stdout.split()[1::2])
    in_all = guest.counter(f"{limited}/cpu.stat", "throttled_usec")
    assert 5 < (last - first) / 1e6 <= summary["job"]["throttled_s"] + 0.01 <= in_all / 1e6 + 0.02


def test_a_quota_that_the_job_stays_under_is_not_blamed(guest):
    guest.as_root(f"echo 300000 100000 >{guest.cgroup}/job/cpu.max")
    summary = guest.monitor("busy_loader")
    assert causes_of_starving(summary) == ["loader_cpu"]
    assert (summary["job"]["cpu_limit_cores"], summary["job"]["throttled_s"]) == (3, 0)
