"""Which card a job gets. An H100 has 81559 MiB, of which the driver keeps 479."""

import os

import pytest

from support.simulator import CONTEXT_MIB

BUSY = {"model": "h100", "memory_mib": 40000, "utilization": 50}


def test_without_mem_a_job_takes_an_idle_card_and_a_desktop_does_not_count(sim, pick):
    desktop = {"model": "h100", "process": [{"pid": 999999, "kind": "graphics", "memory_mib": 642}]}
    sim.load(
        {"model": "h100", "memory_mib": 5000}, {"model": "h100", "memory_mib": 500, "utilization": 40}, desktop, "h100"
    )
    assert pick() == "2"
    assert pick("--gpus", "0,1") is None


def test_mem_fits_against_what_is_measured_to_the_mib(sim, pick):
    sim.load(BUSY)
    assert pick("--mem", 41080) == "0"
    assert pick("--mem", 41081) is None


def test_a_card_at_the_utilization_limit_is_skipped(sim, pick):
    sim.load(
        {"model": "h100", "memory_mib": 500, "utilization": 90},
        {"model": "h100", "memory_mib": 500, "utilization": 89},
        {"model": "h100", "memory_mib": 500, "utilization": 100},
    )
    assert pick("--mem", "1G") == "1"
    assert pick("--mem", "1G", "--max-util", 89) is None
    assert pick("--mem", "1G", "--max-util", 100, "--gpus", 2) == "2"


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "lost"},
        {"kind": "hang"},
        {"kind": "error", "function": "nvmlDeviceGetMemoryInfo"},
        {"kind": "unsupported", "function": "nvmlDeviceGetMemoryInfo"},
        {"kind": "unsupported", "function": "nvmlDeviceGetUtilizationRates"},
    ],
)
def test_unknown_is_not_idle(sim, pick, fault):
    sim.load("h100", "h100")
    sim.fault(gpu=0, **fault)
    assert pick("--policy", "first") == "1"


def test_nothing_starts_when_the_driver_fails(sim, gpuvane, tmp_path):
    sim.fault("error", function="nvmlInit")
    gpuvane.run("run", "--", "touch", tmp_path / "ran", status=1)
    assert not (tmp_path / "ran").exists()


def test_policies(sim, pick):
    sim.load(BUSY, {**BUSY, "memory_mib": 60000}, "h100", "h100")
    assert [pick("--mem", "5G", "--policy", policy) for policy in ("first", "pack", "spread")] == ["0", "1", "2"]
    assert pick("--mem", "5G", "--gpus", "3,2,0") == "3"
    assert [pick("--mem", "5G", "--policy", "round-robin") for _ in range(5)] == ["0", "1", "2", "3", "0"]


def test_several_cards_are_all_or_nothing(sim, pick, waiter, reservations):
    sim.load("h100", BUSY, "h100")
    assert pick("-n", 2) == "0,2"
    waiter("-n", 3)
    assert reservations() == []


def test_jobs_per_card_count_reservations_and_other_processes(sim, pick, job):
    sim.workload("alloc=5G")
    job("--mem", "1G")
    assert pick("--mem", "1G", "--max-jobs-per-gpu", 2) is None
    assert pick("--mem", "1G", "--max-jobs-per-gpu", 3) == "0"


def test_max_gpus_counts_cards_that_the_user_took_by_hand(sim, pick, job):
    sim.load("h100", "h100", "h100")
    sim.workload("alloc=5G", visible=0)
    job("--gpus", 1)
    assert pick("--max-gpus", 2) is None
    assert pick("--max-gpus", 2, "--mem", "1G") == "0"
    assert pick("--max-gpus", 3) == "2"


def test_leave_free_spares_idle_cards_but_lets_a_job_share_a_used_one(sim, pick):
    sim.load("h100", BUSY, "h100")
    assert pick("--leave-free", 1) == "0"
    assert pick("--leave-free", 2) is None
    assert pick("--leave-free", 2, "--mem", "1G") == "1"


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        (["--mem", "80G"], "can give 81080 MiB"),
        (["--mem", "60G", "-n", 2], "only 1 can give that"),
        (["-n", 3], "only 2 to choose from"),
        (["-n", 2, "--max-gpus", 1], "--max-gpus is 1"),
        (["--leave-free", 2], "there are only 2"),
        (["--gpus", 5], "no GPU 5"),
        (["--vendor", "amd"], "no 'amd' GPU"),
        (["--mem", "auto"], "only a sweep"),
        (["--mem", "0"], "--mem"),
        (["--max-cpu", "120"], "--max-cpu"),
        (["--share", 2, "--user", "no-such-user"], "no user 'no-such-user'"),
        (["--policy", "random"], "round-robin"),
    ],
)
def test_what_can_never_start_is_refused_at_once(sim, gpuvane, limits, cause):
    sim.load("h100", "l40s")
    assert cause in gpuvane.run("run", *limits, "--", "true", status=2).stderr


def test_a_dry_run_explains_every_card_and_reserves_nothing(sim, gpuvane, reservations, tmp_path):
    sim.load("h100", "h100", "h100")
    other = sim.workload("alloc=70G", visible=0)
    sim.fault("lost", gpu=1)
    lines = gpuvane.run("run", "--mem", "20G", "--dry-run", "--", "touch", tmp_path / "ran").stdout.splitlines()
    assert lines[0].startswith("would take GPU 2")
    assert lines[1].startswith(f"  GPU 0: only {9400 - CONTEXT_MIB} MiB free")
    assert f"pid {other.pid}: workload" in lines[1]
    assert lines[2:4] == [
        "  GPU 1: lost: fallen off the bus, or otherwise out of reach (NVML error 15)",
        "  GPU 2: fits, 81080 MiB free",
    ]
    assert reservations() == []
    assert not (tmp_path / "ran").exists()


def test_limits_come_from_the_configuration(sim, pick):
    sim.load("h100", "h100", "h100")
    folder = os.environ["XDG_CONFIG_HOME"] + "/gpuvane"
    os.makedirs(folder)
    with open(folder + "/config.toml", "w") as config:
        config.write("[gates]\ngpus = [2, 1]\nnum-gpus = 2\n[pick]\nnum-gpus = 1\n")
    assert pick() == "2"
    assert pick("--gpus", 0) == "0"


SHOW = ("sh", "-c", 'echo "{gpu} {device} ${CUDA_VISIBLE_DEVICES-unset} $CUDA_DEVICE_ORDER"')


def test_the_job_is_told_its_cards(sim, gpuvane):
    sim.load(BUSY, "h100", "h100")
    result = gpuvane.run("run", "-n", 2, "--", *SHOW)
    assert (result.stdout, result.stderr) == ("1,2 0,1 1,2 PCI_BUS_ID\n", "gpuvane: running on GPUs 1, 2\n")
    assert gpuvane.run("run", "--no-mask", "--", *SHOW).stdout == "1 1 unset PCI_BUS_ID\n"


def test_an_inherited_mask_bounds_the_choice(sim, gpuvane):
    sim.load("h100", {**BUSY, "uuid": "GPU-aaaa"}, "h100", {"model": "h100", "uuid": "GPU-bbbb"})

    def run(mask, *limits, **options):
        return gpuvane.run("run", *limits, "--", *SHOW, env={"CUDA_VISIBLE_DEVICES": mask}, **options)

    assert run("1,3").stdout == "3 0 3 PCI_BUS_ID\n"
    assert run("GPU-aa,GPU-bb").stdout == "3 0 GPU-bb PCI_BUS_ID\n"
    assert run("1,3", "--no-mask").stdout == "3 1 1,3 PCI_BUS_ID\n"
    assert "CUDA_VISIBLE_DEVICES='1,3' leaves no GPU" in run("1,3", "--gpus", 0, status=2).stderr
    assert "leaves no GPU" in run("", status=2).stderr


@pytest.mark.parametrize("kind", ["lost", "no_permission"])
def test_a_card_that_cuda_would_skip_makes_the_mask_a_uuid(sim, gpuvane, kind):
    sim.load("h100", {"model": "h100", "uuid": "GPU-bbbb"})
    sim.fault(kind, gpu=0)
    assert gpuvane.run("run", "--", *SHOW).stdout == "1 0 GPU-bbbb PCI_BUS_ID\n"


def test_a_mig_instance_is_chosen_by_its_size_and_booked_with_those_that_share_its_memory(sim, gpuvane, job, pick):
    sim.load("h200-mig")
    instances = gpuvane.json("status")["gpus"][0]["instances"]
    by_profile = {instance["profile"]: instance["uuid"] for instance in instances}
    job("--mem", "50G", steps=["alloc=40G"])
    assert [p["instance"] for p in gpuvane.json("status")["gpus"][0]["processes"]] == [by_profile["1c.3g.71gb"]]
    assert pick("--mem", "30G") == by_profile["2g.35gb"]
    assert pick("--mem", "30G", "--gpus", by_profile["2c.3g.71gb"]) is None
    assert pick("--mem", "15G", "--gpus", by_profile["2c.3g.71gb"]) == by_profile["2c.3g.71gb"]
    assert "MIG" in gpuvane.run("pick", "-n", 2, status=2).stderr
