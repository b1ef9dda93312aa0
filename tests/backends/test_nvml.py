"""What real NVIDIA drivers do at the edges. Each test names the source of its expected value."""

import json

import pytest

pytestmark = pytest.mark.quick_driver

NOT_SUPPORTED = (None, "not_supported")


def reading(gpuvane, field):
    (gpu,) = gpuvane.json("status", "--fields", field)["gpus"]
    return gpu["metrics"][field], gpu["notes"].get(field)


def test_with_ecc_off_no_errors_are_counted_rather_than_zero(sim, gpuvane):
    """DCGM's cache manager, on NVML's bug 2009232."""
    sim.load({"model": "l40s", "field": [{"id": 1, "value": 0}]})
    assert reading(gpuvane, "ecc_uncorrected_errors") == NOT_SUPPORTED
    assert reading(gpuvane, "ecc_mode") == (0, None)


@pytest.mark.parametrize(("celsius", "expected"), [(200, (200, None)), (201, (None, "error"))])
def test_an_impossible_memory_temperature_is_no_reading(sim, gpuvane, celsius, expected):
    """DCGM's cache manager has the same limit."""
    sim.load({"model": "h100", "field": [{"id": 82, "value": celsius}]})
    assert reading(gpuvane, "memory_temperature_c") == expected


def test_a_field_id_that_the_driver_calls_invalid_is_unsupported(sim, gpuvane):
    sim.fault("error", code=2, field=186)
    assert reading(gpuvane, "power_instant_w") == NOT_SUPPORTED


@pytest.mark.parametrize(("code", "words"), [(8, "power cables"), (11, "interrupts")])
def test_a_card_that_cannot_be_attached_says_why(sim, gpuvane, code, words):
    """nvml.h, nvmlDeviceGetHandleByIndex_v2."""
    sim.load("h100", "h100")
    sim.fault("error", code=code, gpu=1)
    assert words in gpuvane.json("status")["gpus"][1]["error"]


def test_a_card_that_a_cgroup_blocks_is_forbidden_not_lost(sim, gpuvane):
    """nvml.h, NVML_ERROR_OPERATING_SYSTEM."""
    sim.load("h100", "h100")
    sim.fault("error", code=17, gpu=0)
    assert [gpu["index"] for gpu in gpuvane.json("status")["gpus"]] == [1]


def test_an_mps_client_without_samples_is_not_called_idle(sim, gpuvane):
    """NVIDIA's guide to MPS: the server runs its clients' work, and NVML shows the server."""
    clients = [{"pid": 70001, "kind": "mps", "utilization": 90}, {"pid": 70002, "utilization": 0}]
    sim.load({"model": "h100", "process": clients})
    (gpu,) = gpuvane.json("status")["gpus"]
    assert {p["pid"]: p["utilization_percent"] for p in gpu["processes"]} == {70001: None, 70002: 0}


def test_an_instance_destroyed_while_it_is_read_is_left_out(sim, gpuvane):
    """nvml.h, nvmlDeviceGetMigDeviceHandleByIndex: the handle turns invalid. It must not pass for instance 0."""
    sim.load("h200-mig")
    assert len(gpuvane.json("status")["gpus"][0]["instances"]) == 5
    sim.fault("error", code=2, function="nvmlDeviceGetGpuInstanceId")
    assert not gpuvane.json("status")["gpus"][0].get("instances")


def test_an_xid_that_comes_after_the_loss_is_still_reported(sim, gpuvane):
    sim.load("h100", "h100")
    monitor = gpuvane.start("monitor", "--interval", "0.02", "--format", "jsonl", "--fields", "last_xid,power_w")
    monitor.read_line()
    sim.fault("lost", gpu=0, function="nvmlDeviceGet")
    monitor.read_until(lambda line: json.loads(line)["gpus"][0]["state"] == "lost")
    sim.xid(79, gpu=0)
    line = monitor.read_until(lambda line: json.loads(line)["gpus"][0].get("xids") == [79])
    assert json.loads(line)["gpus"][0]["state"] == "lost"
