"""`pick`, and the shell function that is built on it."""

import pytest

from support.programs import wait_until
from support.simulator import CONTEXT_MIB


def test_a_pick_is_held_until_its_memory_shows_up(sim, gpuvane, reservations, pick):
    assert gpuvane.run("pick", "--mem", 50000).stdout == "0\n"
    assert pick("--mem", 31081) is None
    workload = sim.workload(f"alloc={20000 - CONTEXT_MIB}")
    wait_until(lambda: [held["claim_mib"] for held in reservations()] == [30000])
    assert (pick("--mem", 31080), pick("--mem", 31081)) == ("0", None)
    workload.do("alloc=30000")
    wait_until(lambda: reservations() == [])


def test_a_whole_card_is_held_until_it_no_longer_looks_idle(sim, gpuvane, reservations):
    sim.load("h100", "h100")
    assert gpuvane.run("pick", "-n", 2).stdout == "0,1\n"
    sim.workload("alloc=3G", visible=1)
    wait_until(lambda: [held["gpu"] for held in reservations()] == [0])


def test_one_jobs_memory_does_not_end_two_reservations(sim, gpuvane, reservations):
    for _ in range(2):
        gpuvane.run("pick", "--mem", "30G")
    workload = sim.workload("alloc=30G")
    wait_until(lambda: len(reservations()) == 1)
    workload.do("alloc=10G")
    wait_until(lambda: [held["claim_mib"] for held in reservations()] == [20480 - CONTEXT_MIB])


def test_memory_of_no_visible_process_ends_a_reservation_too(sim, gpuvane, reservations):
    sim.load({"model": "geforce", "hide_process_memory": True})
    gpuvane.run("pick", "--mem", "2G")
    sim.workload("alloc=2G")
    wait_until(lambda: reservations() == [])


def test_a_reservation_by_pick_runs_out(sim, gpuvane):
    gpuvane.run("pick", "--hold", "0.3")
    assert gpuvane.run("pick", "--timeout", 30).stdout == "0\n"


@pytest.fixture
def script(sim, gpuvane, processes):
    def start(body):
        prologue = f'set -u; eval "$({gpuvane.path} shell-init bash)"; constrain_total=false\n'
        return processes.start("bash", "-c", prologue + body)

    return start


def card(memory_mib=0, utilization=0):
    return {"model": "h100", "memory_mib": memory_mib, "utilization": utilization}


def test_the_function_goes_round_its_list_from_after_the_last_position(sim, script):
    sim.load(*[card()] * 4)
    result = script("""available_devices=(3 0 2); current_device_idx=0
        for _ in 1 2 3 4; do
          update_device_idx; echo "$device $current_device_idx"; export CUDA_VISIBLE_DEVICES=$device
        done""").finish()
    assert result.stdout.splitlines()[::2] == [f"current device: {n}" for n in (0, 2, 3, 0)]
    assert result.stdout.splitlines()[1::2] == ["0 1", "2 2", "3 0", "0 1"]


def test_the_function_skips_a_card_that_reaches_either_limit(sim, script):
    sim.load(card(19564), card(500, 70), card(19563, 69), card())
    result = script("""total_gpu_memory=24564; max_gpu_memory_gap=5000; max_gpu_utilization=70
        available_devices=(0 1 2 3); update_device_idx; update_device_idx; update_device_idx""").finish()
    # The third call passes over GPU 2, where the first one's 5000 MiB are still reserved.
    assert result.stdout.split()[2::3] == ["2", "3", "3"]


def test_unset_variables_take_their_defaults(sim, script):
    sim.load(card(81559 - 5000), card(500, 90), card(81559 - 5001, 89))
    assert script("update_device_idx; echo $current_device_idx").finish().stdout == "current device: 2\n2\n"


@pytest.mark.parametrize(
    ("variables", "subject"),
    [
        ("constrain_total=true; cpu_mean_max=101; memory_rate_max=0.001", "host memory"),
        ("constrain_mine=true; cpu_mean_max=100; memory_rate_max=1; constrain_rate=10000", "'s memory"),
    ],
)
def test_each_switch_works_by_itself(script, variables, subject):
    script(f"{variables}; update_device_idx").read_until(lambda line: subject in line, "stderr")


def test_the_switches_are_off_when_false(script):
    assert script("memory_rate_max=0.001; constrain_mine=false; update_device_idx").finish().returncode == 0


def test_a_bad_variable_is_named_and_leaves_no_device(script):
    result = script(
        'device=0; constrain_mine=true; constrain_rate=true; update_device_idx; echo "$? ${device-unset}"'
    ).finish()
    assert result.stdout == "2 unset\n"
    assert "constrain_rate: 'true' is not a number" in result.stderr
