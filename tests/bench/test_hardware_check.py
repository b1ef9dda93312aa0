"""The hardware check, run on the simulator. That it passes shows that nvidia-ml-py and gpuvane read it alike."""

import csv
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from bench.hardware_check import smi
from bench.hardware_check.compare import Comparison, tolerance_for
from bench.hardware_check.jobs import JobResult, judge
from bench.hardware_check.results import Results
from support import nvidia_smi

pytestmark = pytest.mark.quick_driver

ROOT = Path(__file__).resolve().parents[2]

# Each counter gets a value of its own, so that reading the wrong id shows. The violations are in nanoseconds.
COUNTER_IDS = [3, 4, 5, 6, 29, 30, 38, 45, 52, 59, 94, 142, 143, 173]
DISTINCT = {
    "field": [
        *({"id": n, "value": 100 + n} for n in COUNTER_IDS),
        *({"id": n, "value": 3 * n} for n in range(7, 29)),  # ECC errors by location
        *({"id": n, "value": n * 10**9} for n in range(74, 80)),
        {"id": 144, "value": 1},  # a remapping is pending, but none has failed
        {"id": 31, "value": 0},
        {"id": 186, "value": 123_456},  # the instant power
    ],
    "encoder": 13,
    "decoder": 17,
    "pcie_lanes": 8,
    "throttle_reasons": 0x44,
    "process": [{"pid": 4_000_001, "memory_mib": 300, "kind": "compute_and_graphics"}],
}
DIVIDED = {"model": "h200-mig", "process": [{"pid": 4_000_002, "memory_mib": 900, "utilization": 50, "mig_device": 2}]}
MODELS = ["h100", "h200-mig", "l40s", "geforce", "gb10"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def check(sim, gpuvane, processes, tmp_path):
    """Runs the check from a folder that any user can read, and returns its results."""
    sim.skip_if_sanitized()
    folder = sim.scenario_path.parent

    def run(*options, binary=gpuvane.path, rounds=0):
        library = shutil.copy(sim.library, folder)
        stand_in = script(
            folder / "nvidia-smi", f'exec {sys.executable} {shutil.copy(nvidia_smi.__file__, folder)} "$@"'
        )
        result = processes.run(
            *(sys.executable, "-m", "bench.hardware_check", "--gpuvane", binary, "--nvidia-smi", stand_in),
            *("--simulated", sim.workload_path, "--out", tmp_path, "--rounds", rounds, "--settle", 0, *options),
            env={"LD_LIBRARY_PATH": folder, "GPUVANE_NVML_LIBRARY": library},
            cwd=ROOT,
        )
        assert not result.stderr
        results = json.loads((tmp_path / "results.json").read_text())
        assert result.returncode == (0 if results["passed"] else 1)
        assert result.stdout.splitlines()[-1].startswith("PASSED" if results["passed"] else "FAILED")
        return results

    return run


def comparisons(results):
    return [comparison for survey in results["surveys"] for comparison in survey["comparisons"]]


OTHER_VENDORS_FIELDS = re.compile(
    r"(awake|render|copy|video|video_enhance|compute)(_sema|_wait)?_percent|host_memory_\w+"
    r"|requested_clock_mhz|interrupts_per_s|package_power_w|hotspot_temperature_c|fan_rpm"
)


def test_gpuvane_agrees_with_pynvml_on_every_field_of_every_card(sim, gpuvane, check):
    sim.load(
        {"model": "h100", **DISTINCT}, *MODELS, *({"model": model, "utilization": 60} for model in MODELS), DIVIDED
    )
    results = check("--only-this-user")
    assert results["failures"] == []
    with_a_value = {c["field"] for c in comparisons(results) if c["reference"] == "pynvml" and c["ours"] is not None}
    unchecked = set(gpuvane.json("status", "--fields", "all")["gpus"][0]["metrics"]) - with_a_value
    assert {field for field in unchecked if not OTHER_VENDORS_FIELDS.fullmatch(field)} == {"last_xid"}
    known = {c["field"]: c["ours"] for c in comparisons(results) if c["reference"] == "the load"}
    assert known == {"memory_used_mib (rise)": 2048, "utilization_percent": 100, "process_utilization_percent": 100}
    divided = {c["field"]: c["ours"] for c in comparisons(results) if c["gpu"] == 1 + 2 * len(MODELS)}
    assert "(2g.35gb 4000002)" in divided["instances"]
    assert divided["instance_3_0_memory_used_mib"] > 900
    assert divided["instance_3_0_sm_active_percent"] > divided["instance_9_0_sm_active_percent"] == 0


@pytest.mark.parametrize("driver", ["470.82.01", "545.23.08"])
def test_they_agree_on_older_drivers(sim, check, driver):
    sim.load({"model": "h100", **DISTINCT}, driver=driver)
    assert check("--only-this-user")["failures"] == []


def test_wrong_values_fail_it(gpuvane, check, tmp_path):
    edits = (
        r's/\("memory_total_mib": *\)81559/\181081/; s/\("fan_percent": *\)null/\10/; s/\("power_w": *\)[0-9.]*/\1null/'
    )
    liar = script(
        tmp_path / "liar",
        f'[ "$1" = status ] || exec {gpuvane.path} "$@"\n{gpuvane.path} "$@" | sed \'{edits}\'',
    )
    results = check("--only-this-user", binary=liar)
    assert not results["passed"]
    assert {(c["field"], c["reference"]) for c in comparisons(results) if not c["agrees"]} == {
        (field, reference)
        for field in ("memory_total_mib", "fan_percent", "power_w")
        for reference in ("nvidia-smi", "pynvml")
    }


def test_it_times_calls_and_the_loop_and_saves_a_log(sim, check, gpuvane, tmp_path):
    sim.fault("slow", function="nvmlDeviceGetPcieThroughput", seconds=0.02)
    sim.fault("no_permission", function="nvmlGpmSampleGet")
    results = check("--only-this-user", "--seconds", 0.1, rounds=1)
    assert results["failures"] == []
    (pcie,) = (time for time in results["call_times"] if time["function"] == "nvmlDeviceGetPcieThroughput")
    assert pcie["median_us"] >= 20_000
    assert [slowdown["rate_hz"] for slowdown in results["slowdowns"]] == [0, 1, 10, 100]
    assert any(remark.startswith("GPM as") and remark.endswith("no_permission") for remark in results["remarks"])
    assert any(remark.startswith("Not run as") for remark in results["remarks"])
    assert gpuvane.json("report", tmp_path / "monitor.jsonl")["samples"] >= 1


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_root_repeats_it_as_an_ordinary_user(check, processes):
    if processes.run("/bin/sh", "-c", f"{sys.executable} -c 'import pynvml'", user=54321, cwd="/").returncode != 0:
        pytest.skip("other users cannot run this Python, which the stand-in for nvidia-smi needs")
    results = check()
    assert results["failures"] == []
    assert {(survey["user"], survey["state"]) for survey in results["surveys"]} >= {
        (user, state) for user in ("root", "ordinary user") for state in ("idle", "loaded")
    }


@pytest.mark.parametrize(
    ("job", "finding", "passes"),
    [
        ("leak", {"kind": "memory_leak", "layer": "tensors", "where": {"file": "a.py", "function": "leak"}}, True),
        ("leak", {"kind": "memory_leak", "layer": "tensors", "where": {"file": "a.py", "function": "step"}}, False),
        ("out_of_memory", {"kind": "died", "cause": "gpu_oom", "where": {"file": "/kit/torch_jobs.py"}}, True),
        ("out_of_memory", {"kind": "died", "cause": "gpu_oom", "where": None}, False),
        ("starved", {"kind": "starved", "cause": "disk"}, False),
        ("healthy", {"kind": "memory_leak"}, False),
    ],
)
def test_a_planted_fault_that_is_missed_fails_it(job, finding, passes):
    results = Results(jobs=[JobResult(job, 0, [finding["kind"]], judge(job, [finding]))])
    assert results.text().splitlines()[-1].startswith("PASSED" if passes else "FAILED")


def test_no_gpu_fails_it(sim, check):
    sim.load()
    assert "no GPU" in check()["failures"][0]


@pytest.mark.parametrize(
    ("field", "ours", "before", "after", "agrees"),
    [
        ("energy_j", 150, 100, 200, True),
        ("energy_j", 201, 100, 200, False),
        ("power_w", 630, 600, 590, True),
        ("power_w", 640, 600, 590, False),
        ("memory_used_mib", 479, 0, 0, False),
        ("throttle_reasons", 2, 1, 4, False),
        ("fan_percent", 0, None, None, False),
        ("fan_percent", None, 0, 0, False),
    ],
)
def test_tolerances_on_a_live_card(field, ours, before, after, agrees):
    assert Comparison(0, field, "", ours, None, before, after, tolerance_for(field, steady=False)).agrees == agrees


def test_it_reads_the_real_nvidia_smi(captures, gpuvane):
    columns = {row["name"]: row["nvidia_smi"] for row in gpuvane.json("fields")["fields"] if row["nvidia_smi"]}
    assert smi.known_columns(columns, (captures / "nvidia/smi-full/l40s.txt").read_text()) == columns
    with (captures / "nvidia/smi-extracts/l40s.query-gpu.csv").open() as file:
        cells = {name.split(" [")[0]: cell for name, cell in next(csv.DictReader(file, skipinitialspace=True)).items()}
    readings = {field: smi.parse_cell(cells[column]) for field, column in columns.items()}
    assert not [reading for reading in readings.values() if isinstance(reading, str)]
    expected = {"power_w": 110.23, "power_violation_s": 204.642816, "fan_percent": None, "remapped_rows_pending": 0}
    assert {field: readings[field] for field in expected} == expected


def test_it_recovers_what_a_realistic_simulator_was_told(sim, gpuvane, check, tmp_path):
    sim.load("h100", realism={"start_seconds": 0.05, "context_mib": 420, "utilization_window": 0.5})
    results = check("--only-this-user", "--settle", 1.2, "--seconds", 0.2, rounds=1)
    assert results["costs"]["context_mib"] == 420
    assert results["costs"]["start_ms"] >= 50
    sensors = {sensor["field"]: sensor for sensor in results["sensors"]}
    assert sensors["energy_j"]["step_ms"] == pytest.approx(100, rel=0.5)
    assert 400 <= sensors["utilization_percent"]["settles_ms"] < sensors["power_w"]["settles_ms"]
    beside = {row["beside"]: row for row in results["contention"]}
    assert beside["a loop of process list"]["allocation_max_us"] > 1000
    assert beside["nothing"]["process_list_mean_us"] >= 4500
    assert gpuvane.json("report", tmp_path / "monitor.gpv")["samples"] > 1
