"""`gpuvane monitor` in the foreground."""

import csv
import json
import re
import signal
from datetime import datetime

import pytest

SUMMARY = "## GPU Monitoring Summary"
FAST = ("--interval", "0.02")


def gpu_of(line, index):
    return json.loads(line)["gpus"][index]


def test_lines_and_summary_have_the_documented_form(sim, gpuvane):
    sim.load({"model": "h100", "utilization": 87, "memory_mib": 40210}, "l40s", {"model": "h100", "memory_mib": 1024})
    samples, summary = gpuvane.run("monitor", "--gpus", "0,2", "--count", "3", *FAST).stdout.split(SUMMARY)
    rows = samples.strip().splitlines()[1:]
    assert len(rows) == 6
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} +0 +87% +\d+% +40210 MiB +81559 MiB +\d+°C", rows[0])
    assert re.sub(r"\d+ seconds?", "N seconds", summary).startswith("""

**Duration**: 0 minutes N seconds
**Samples Collected**: 3
**GPUs Monitored**: 0, 2

### Statistics per GPU

| GPU | Avg Util | Max Util | Avg Mem Used | Max Mem Used |
|-----|----------|----------|--------------|--------------|
| 0   | 87%      | 87%      | 40210 MiB    | 40210 MiB    |
| 2   | 0%       | 0%       | 1024 MiB     | 1024 MiB     |

### Notable Events
""")


def test_csv_and_jsonl_keep_stdout_for_the_fields_asked_for(sim, gpuvane):
    options = ("monitor", "--count", "2", "--fields", "power.draw,fan_percent", *FAST, "--format")
    as_csv, as_jsonl = gpuvane.run(*options, "csv"), gpuvane.run(*options, "jsonl")
    assert as_csv.stderr.startswith(SUMMARY)
    assert as_jsonl.stderr.startswith(SUMMARY)
    assert [list(row) for row in csv.DictReader(as_csv.stdout.splitlines())] == 2 * [
        ["time", "index", "power_w", "fan_percent", "state"]
    ]
    assert [list(gpu_of(line, 0)["metrics"]) for line in as_jsonl.stdout.splitlines()] == 2 * [
        ["power_w", "fan_percent"]
    ]


@pytest.mark.parametrize("form", ["text", "csv", "jsonl"])
def test_its_own_log_reads_back_to_the_same_statistics(sim, gpuvane, tmp_path, form):
    sim.load({"model": "h100", "utilization": 60, "noise": 30, "memory_mib": 900}, "h200-mig", "l40s")
    sim.fault("lost", gpu=2)
    log = gpuvane.run("monitor", "--count", "20", *FAST, "--format", form, "--summary", tmp_path / "live.json").stdout
    live = json.loads((tmp_path / "live.json").read_text())
    read = gpuvane.run("report", "-", "--format", "json", input=log)
    assert read.stderr == ""
    for field in ("utilization_percent", "memory_used_mib", "temperature_c"):
        assert [g["stats"][field] for g in json.loads(read.stdout)["gpus"]] == [g["stats"][field] for g in live["gpus"]]


def test_every_tick_of_the_duration_is_taken_or_counted_as_missed(sim, gpuvane, tmp_path):
    sim.fault("slow", function="nvmlDeviceGetMemoryInfo", seconds=0.03)
    gpuvane.run("monitor", "--interval", "100ms", "--duration", "1s", "--summary", tmp_path / "s.json")
    summary = json.loads((tmp_path / "s.json").read_text())
    # A loop that slept for the interval after each slow read would fit only eight.
    assert summary["samples"] + summary["missed_ticks"] >= 11
    assert summary["samples"] <= 11


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_with_the_summary(sim, gpuvane, number):
    monitor = gpuvane.start("monitor", "--interval", "1h")
    monitor.read_line()
    monitor.signal(number)
    result = monitor.finish()
    assert (result.returncode, "**Samples Collected**: 1\n" in result.stdout) == (0, True)


def test_under_nohup_a_hangup_does_not_end_it(sim, gpuvane, processes):
    monitor = processes.start("nohup", gpuvane.path, "monitor", *FAST, "--count", "30")
    monitor.read_line()
    monitor.signal(signal.SIGHUP)
    assert "**Samples Collected**: 30\n" in monitor.finish().stdout


@pytest.mark.parametrize("function", ["nvmlInit", "nvmlDeviceGetUtilizationRates"])
def test_ctrl_c_gives_the_summary_while_the_driver_hangs(sim, gpuvane, function):
    sim.fault("hang", function=function)
    monitor = gpuvane.start("monitor")
    sim.wait_for_hangs()
    monitor.signal(signal.SIGINT)
    result = monitor.finish()
    assert (result.returncode, SUMMARY in result.stdout) == (0, True)


def test_a_hung_card_is_null_meanwhile_and_comes_back(sim, gpuvane):
    sim.load({"model": "h100", "utilization": 40}, {"model": "h100", "utilization": 70})
    monitor = gpuvane.start("monitor", "--format", "jsonl", "--interval", "0.1")
    monitor.read_line()
    sim.fault("hang", gpu=1)
    sim.wait_for_hangs()
    monitor.read_until(lambda line: gpu_of(line, 1)["state"] == "unresponsive")
    sim.change(0, utilization=55)
    line = monitor.read_until(lambda line: gpu_of(line, 0)["metrics"]["utilization_percent"] == 55)
    assert set(gpu_of(line, 1)["metrics"].values()) == {None}
    sim.heal()
    monitor.read_until(lambda line: gpu_of(line, 1)["metrics"]["utilization_percent"] == 70)


@pytest.mark.parametrize("code", [15, 999])
def test_it_outlives_one_lost_card_but_not_all(sim, gpuvane, code):
    sim.load("h100", "h100")
    monitor = gpuvane.start("monitor", "--format", "jsonl", *FAST)
    monitor.read_line()
    sim.fault("lost", gpu=0, code=code)
    for _ in range(5):
        monitor.read_until(lambda line: [gpu["state"] for gpu in json.loads(line)["gpus"]] == ["lost", "ok"])
    sim.fault("lost", gpu=1, code=code)
    result = monitor.finish()
    assert result.returncode == 1
    assert all(f"GPU {n} was lost" in result.stderr for n in (0, 1))
    assert f"NVML error {code}" in result.stderr.splitlines()[-1]


def test_a_repeated_xid_is_counted_each_time(sim, gpuvane, tmp_path):
    monitor = gpuvane.start("monitor", "--format", "jsonl", *FAST, "--summary", tmp_path / "s.json")
    monitor.read_line()
    for _ in range(2):
        sim.xid(31)
        monitor.read_until(lambda line: gpu_of(line, 0).get("xids") == [31])
    monitor.signal(signal.SIGTERM)
    monitor.finish()
    findings = json.loads((tmp_path / "s.json").read_text())["findings"]
    assert sum(finding["count"] for finding in findings if finding["kind"] == "xid") == 2


def test_it_reads_only_what_is_watched_and_static_facts_once(sim, gpuvane):
    gpuvane.run("monitor", "--count", "20", *FAST, "--fields", "fan_percent", "--quiet")
    calls = sim.calls()
    assert calls["nvmlDeviceGetUtilizationRates"] >= 10
    assert [calls[name] for name in ("nvmlInit_v2", "nvmlDeviceGetName", "nvmlDeviceGetFanSpeed")] == [1, 1, 1]
    assert not any("PcieThroughput" in name or "Encoder" in name for name in calls)


def test_times_are_local_in_text_and_utc_in_csv(sim, gpuvane):
    def first_time(form):
        line = gpuvane.run("monitor", "--count", "1", "--format", form, env={"TZ": "EAST-5"}).stdout.splitlines()[1]
        return datetime.fromisoformat(line[:23])

    assert round((first_time("text") - first_time("csv")).total_seconds() / 3600) == 5


def test_a_closed_pipe_ends_it_quietly(sim, gpuvane, processes):
    result = processes.run("bash", "-o", "pipefail", "-c", f"{gpuvane.path} monitor -i 0.01 --format csv | head -2")
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 2)


def test_a_summary_that_cannot_be_stored_is_printed(sim, gpuvane):
    result = gpuvane.run("monitor", "--count", "1", "--summary", "/dev/full", status=1)
    assert SUMMARY in result.stderr
    assert "No space left" in result.stderr


def test_a_failed_start_leaves_an_old_summary_alone(gpuvane, tmp_path):
    (tmp_path / "s.md").write_text("old")
    gpuvane.run("monitor", "--summary", tmp_path / "s.md", status=1)
    assert (tmp_path / "s.md").read_text() == "old"


def test_it_warns_once_during_the_run_of_a_leak_that_will_fill_the_card(sim, gpuvane):
    leaker = (sim.workload_path, "alloc=10G", "load=90", "leak=60G,60s")
    monitor = gpuvane.start("monitor", *FAST, "--fail-on", "memory_leak", "--", *leaker)
    assert re.match(r"gpuvane: warning: .*leak", monitor.read_line("stderr"))
    monitor.signal(signal.SIGTERM)
    rest = monitor.finish().stderr
    assert rest.startswith(SUMMARY)
    assert "--fail-on 'memory_leak' tripped" in rest
