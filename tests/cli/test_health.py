"""The health verdict. Field ids and recovery actions are those of nvml.h."""

import json

import pytest

from support.terminal import Terminal

pytestmark = pytest.mark.quick_driver

RECOVERY_ACTION, REMAP_PENDING, REMAP_FAILURE, RETIRED_PENDING = 230, 144, 145, 31
UNCORRECTED, LIFETIME_UNCORRECTED, CORRECTED = 4, 6, 3


def with_field(field, value, model="h100"):
    return {"model": model, "field": [{"id": field, "value": value}]}


def busy(model="h100", **keys):
    return {"model": model, "utilization": 80, **keys}


SICK = with_field(REMAP_PENDING, 1)
CARDS = [
    ("h100", "healthy", None, None),
    (with_field(RECOVERY_ACTION, 1), "unhealthy", "recovery_action", "reset"),
    (with_field(RECOVERY_ACTION, 2), "unhealthy", "recovery_action", "reboot"),
    (with_field(RECOVERY_ACTION, 3), "unhealthy", "recovery_action", "drain"),
    (with_field(RECOVERY_ACTION, 4), "unhealthy", "recovery_action", "reset"),
    (with_field(REMAP_FAILURE, 1), "unhealthy", "remap_failed", "replace"),
    (SICK, "unhealthy", "remap_pending", "reset"),
    (with_field(RETIRED_PENDING, 1), "unhealthy", "remap_pending", "reset"),
    (with_field(UNCORRECTED, 2), "unhealthy", "uncorrected_ecc", "reset"),
    (with_field(LIFETIME_UNCORRECTED, 9), "healthy", None, None),
    (with_field(CORRECTED, 500), "healthy", None, None),
    (busy(throttle_reasons=0x48), "unhealthy", "hardware_slowdown", "check_cooling_and_power"),
    (busy(throttle_reasons=0x88), "unhealthy", "hardware_slowdown", "check_cooling_and_power"),
    (busy(throttle_reasons=0x8), "unhealthy", "hardware_slowdown", "check_cooling_and_power"),
    (busy(throttle_reasons=0x24), "healthy", None, None),
    (busy(pcie_lanes=8), "unhealthy", "narrow_link", "reseat"),
    ({"model": "h100", "pcie_lanes": 1}, "healthy", None, None),
    (busy("geforce", pcie_lanes=8), "healthy", None, None),
    (busy("geforce", pcie_lanes=4), "unhealthy", "narrow_link", "reseat"),
]


@pytest.mark.parametrize("command", ["status", "doctor"])
def test_each_fault_has_its_verdict_and_action(sim, gpuvane, command):
    for first in range(0, len(CARDS), 8):
        cases = CARDS[first : first + 8]
        sim.load(*(card for card, *_ in cases))
        verdicts = [gpu["health"] for gpu in gpuvane.json(command)["gpus"]]
        assert [(v["state"], v["reason"], v["action"]) for v in verdicts] == [case[1:] for case in cases]


def test_a_card_that_tells_nothing_is_unknown_and_gets_jobs(sim, gpuvane):
    sim.load("geforce", driver="550.54.15")
    assert gpuvane.json("status")["gpus"][0]["health"]["state"] == "unknown"
    assert "Health unknown" in gpuvane.run("doctor").stdout
    assert gpuvane.run("run", "--timeout", 0, "--", "echo", "{gpu}").stdout == "0\n"


def test_status_doctor_and_the_exporter_name_the_action(sim, gpuvane):
    sim.load("h100", SICK)
    status = gpuvane.run("status").stdout
    assert [line.split()[0] for line in status.splitlines() if "unhealthy" in line] == ["1"]
    assert "nvidia-smi -r" in status
    assert gpuvane.run("doctor").stdout.count("Unhealthy: faulty memory") == 1
    page = gpuvane.run("export", "--once").stdout
    healthy, sick = (line for line in page.splitlines() if line.startswith("gpuvane_device_unhealthy"))
    assert healthy.endswith("} 0")
    assert sick.endswith('reason="remap_pending",action="reset"} 1')


def test_the_finding_is_in_the_summary_and_in_the_recording(sim, gpuvane, tmp_path):
    sim.load("h100", SICK)
    recording = tmp_path / "run.gpv"
    gpuvane.run("monitor", "-o", recording, "--fail-on", "unhealthy", "--count", 1, status=3)
    findings = json.loads(gpuvane.run("report", recording, "--format", "json").stdout)["findings"]
    assert [(f["kind"], f["gpu"], f["severity"], f["reason"], f["action"]) for f in findings] == [
        ("unhealthy", 1, "critical", "remap_pending", "reset")
    ]


def test_launchers_skip_an_unhealthy_card_unless_told_otherwise(sim, gpuvane, no_stragglers):
    sim.load(SICK, "h100")
    assert gpuvane.run("run", "--", "echo", "{gpu}").stdout == "1\n"
    refused = gpuvane.run("run", "--gpus", 0, "--timeout", 0, "--", "true", status=4)
    assert "GPU 0: unhealthy: faulty memory" in refused.stderr
    assert gpuvane.run("run", "--gpus", 0, "--allow-unhealthy", "--", "echo", "{gpu}").stdout == "0\n"


def test_top_names_the_card_and_the_action(sim, gpuvane, tmp_path):
    sim.load("h100", SICK)
    terminal = Terminal(tmp_path)
    try:
        terminal.run(gpuvane.path, "top")
        terminal.wait_for(r"^ +1 .* UNHEALTHY$(.|\n)*GPU 1 +unhealthy: .* have the GPU reset")
    finally:
        terminal.close()
