"""The launchers on a driver whose calls cost time and hold a lock."""

import json
import time

import pytest

BUSY = {"model": "h100", "process": [{"pid": 999999, "memory_mib": 40000}]}


def lists(sim):
    return sum(count for name, count in sim.calls().items() if "RunningProcesses" in name)


def test_a_waiter_lists_only_its_own_cards_and_only_when_their_memory_changes(sim, waiter):
    sim.load(*[BUSY] * 4)
    waiter("--gpus", 0)
    sim.wait_for_calls("nvmlDeviceGetMemoryInfo", sim.calls()["nvmlDeviceGetMemoryInfo_v2"] + 5)
    assert lists(sim) == 1
    for gpu in (0, 1):
        sim.change(gpu, process=[{"pid": 999999, "memory_mib": 50000}])
    sim.wait_for_calls("nvmlDeviceGetMemoryInfo", sim.calls()["nvmlDeviceGetMemoryInfo_v2"] + 3)
    assert lists(sim) == 2


def test_waiters_behind_the_first_read_only_the_ledger(sim, waiter):
    sim.load(BUSY)
    waiting = [waiter() for _ in range(6)]
    before = sim.calls()["nvmlDeviceGetUtilizationRates"]
    time.sleep(3)
    # The first reads the card every 0.7 s, so six would make about 26 calls.
    assert sim.calls()["nvmlDeviceGetUtilizationRates"] - before <= 8
    sim.change(0, process=[])
    assert [launcher.finish().stdout for launcher in waiting] == ["0\n"] * 6


def test_a_small_job_passes_a_large_one_that_waits_for_an_unreserved_process(sim, waiter):
    sim.load({"model": "h100", "memory_mib": 78000})
    waiter("--mem", "70G")
    small = waiter("--mem", "10G")
    sim.change(0, memory_mib=40000)
    assert small.finish().stdout == "0\n"


@pytest.mark.release_only
@pytest.mark.parametrize(("seconds", "count"), [(0.002, 30), (0.01, 4)])
def test_many_waiters_all_start_when_every_call_takes_turns(sim, gpuvane, seconds, count):
    sim.load(*[BUSY] * 8, realism={"lock": "all", "call_seconds": seconds, "start_seconds": 0})
    waiting = [gpuvane.start("run", "--", "echo", "started") for _ in range(count)]
    for launcher in waiting:
        launcher.read_until(lambda line: "waiting for" in line, "stderr")
    assert {gpu["state"] for gpu in gpuvane.json("status")["gpus"]} == {"ok"}
    for gpu in range(8):
        sim.change(gpu, process=[])
    assert [launcher.finish().stdout for launcher in waiting] == ["started\n"] * count


@pytest.mark.parametrize("command", [["run", "--", "true"], ["pick"], ["sweep", "--", "true"]])
def test_the_timeout_covers_a_driver_that_does_not_start(sim, gpuvane, command):
    sim.fault("hang", function="nvmlInit")
    result = gpuvane.run(command[0], "--timeout", 2, *command[1:], status=4)
    assert "gave up after 2 s of waiting for the GPU driver to start" in result.stderr


def test_load_that_trails_on_an_empty_card_does_not_count(sim, pick):
    sim.load({"model": "l40s", "utilization": 100}, {"model": "l40s", "utilization": 100, "memory_mib": 500})
    assert pick("--gpus", 0) == "0"
    assert pick("--gpus", 1) is None


def test_an_exclusive_card_takes_one_job_and_a_prohibited_one_none(sim, job, gpuvane):
    sim.load({"model": "h100", "compute_mode": "prohibited"}, {"model": "h100", "compute_mode": "exclusive"})
    job("--mem", "1G", steps=["alloc=100M"])
    reasons = gpuvane.run("run", "--mem", "1G", "--timeout", 0, "--", "true", status=4).stderr
    assert "GPU 0: its compute mode is prohibited" in reasons
    assert "GPU 1: 1024 MiB reserved by" in reasons


def test_cached_pages_on_a_grace_system_are_no_tenant(sim, pick):
    sim.load({"model": "h100", "memory_mib": 9000}, {"model": "h100", "name": "NVIDIA GH200 480GB", "memory_mib": 9000})
    assert pick() == "1"
    sim.change(1, process=[{"pid": 7, "memory_mib": 60000, "utilization": 50, "hidden": True}])
    time.sleep(1)  # the time by which utilization trails
    assert pick("--gpus", 1, "--mem", "70G") is None


def test_a_job_is_told_its_share_of_the_card(sim, gpuvane):
    assert gpuvane.run("run", "--mem", "20G", "--", "echo", "{mem_fraction}").stdout == "0.251\n"  # of 81559 MiB
    assert gpuvane.run("run", "--", "echo", "{mem_fraction}").stdout == "0.9\n"
    gpuvane.run("sweep", "-p", "mem_fraction=own", "--", "test", "{mem_fraction}", "=", "own")


def test_a_job_whose_end_falls_in_a_stall_has_no_energy_rather_than_a_part_of_it(sim, gpuvane, tmp_path):
    script = "until [ -e go ]; do sleep 0.05; done"
    sweep = gpuvane.start("sweep", "--format", "json", "--", "sh", "-c", script, cwd=tmp_path)
    sim.wait_for_calls("nvmlDeviceGetTotalEnergyConsumption", 20)
    sim.fault("hang")
    sim.wait_for_hangs()
    (tmp_path / "go").touch()
    [ended] = json.loads(sweep.finish().stdout)["jobs"]
    assert (ended["state"], ended["energy_j"]) == ("done", None)
