"""`monitor`, `status` and `export` on a driver that is slow, late and hides processes."""

import json
import os
import signal
import time

import pytest

from support.programs import wait_until

EIGHT = ["h100"] * 8


@pytest.fixture
def summarize(gpuvane, tmp_path):
    def run(*arguments):
        result = gpuvane.run("monitor", "--summary", tmp_path / "s.json", *arguments)
        return json.loads((tmp_path / "s.json").read_text()), result.stderr

    return run


def kinds(summary):
    return [finding["kind"] for finding in summary["findings"]]


def test_processes_are_listed_when_memory_changes_and_not_otherwise(sim, gpuvane):
    job = sim.workload("alloc=1G")
    monitor = gpuvane.start("monitor", "-i", 0.02, "--format", "jsonl")
    for _ in range(30):
        monitor.read_line()
    assert sim.calls()["nvmlDeviceGetComputeRunningProcesses_v2"] == 1
    job.do("alloc=1G")
    monitor.read_until(lambda line: [p["memory_used_mib"] for p in json.loads(line)["gpus"][0]["processes"]] == [2548])


def test_a_short_job_is_seen_although_memory_changes_on_every_card(sim, gpuvane):
    sim.load(*EIGHT)
    for gpu in range(8):
        sim.workload("alloc=1G", visible=gpu).write("leak=3G,60\n")
    steps = ["alloc=1G", "sleep=5", "device=5", "alloc=60G", "compute=1"]
    gpuvane.run("monitor", "-i", 0.2, "--fail-on", "max_memory>50G", "--", sim.workload_path, *steps, status=3)


def test_a_command_that_is_shorter_than_the_interval_is_seen(sim, summarize):
    summary, _ = summarize("-i", 10, "--", sim.workload_path, "alloc=60G", "compute=1.5")
    assert summary["gpus"][0]["used_by_command"] is True


def test_only_the_cards_that_are_asked_for_are_opened(sim, gpuvane):
    sim.load(*EIGHT)
    gpuvane.run("monitor", "--gpus", 0, "--count", 1)
    assert sim.calls()["nvmlDeviceGetHandleByIndex_v2"] == 1


def test_intel_gpu_top_does_not_start_nvml(sim, gpuvane):
    assert "no Intel GPU" in gpuvane.run("intel-gpu-top", "-J", status=1).stderr
    assert not sim.calls()


@pytest.mark.parametrize(("seconds", "interval"), [(0.005, 0.1), (0.015, 1), (0.04, 1)])
def test_a_slow_driver_lowers_the_rate_and_is_not_unresponsive(sim, gpuvane, seconds, interval):
    sim.load(*EIGHT, realism={"lock": "all", "call_seconds": seconds})
    result = gpuvane.run("monitor", "-i", interval, "--count", 6, "--format", "jsonl")
    assert {gpu["state"] for line in result.stdout.splitlines() for gpu in json.loads(line)["gpus"]} == {"ok"}
    assert "while it is that slow" in result.stderr


def test_one_export_of_a_slow_driver_has_every_card(sim, gpuvane):
    sim.load(*EIGHT, realism={"lock": "all", "call_seconds": 0.01})
    assert gpuvane.run("export", "--once").stdout.count("DCGM_FI_DEV_GPU_UTIL{") == 8


def test_a_card_with_one_slow_call_comes_back_after_a_stall(sim, summarize):
    sim.load("h100", "h100")
    sim.fault("slow", seconds=0.6, gpu=1, function="nvmlDeviceGetUtilizationRates")
    sim.fault("hang", gpu=1, start=2, end=4)
    summary, _ = summarize("--duration", 8)
    assert summary["gpus"][1]["stats"]["memory_used_mib"]["count"] >= 3
    assert "critical" not in [finding["severity"] for finding in summary["findings"]]


def test_the_command_waits_for_the_first_sample(sim, summarize):
    sim.load("h100", realism={"start_seconds": 3})
    summary, messages = summarize("--", sim.workload_path, "alloc=1G", "compute=1.5")
    assert "slow to start" in messages
    assert summary["command"]["partial"] is False
    assert summary["gpus"][0]["energy_covered_s"] >= summary["command"]["run_time_s"] - 0.05


@pytest.mark.release_only
def test_a_command_that_could_not_wait_has_partial_figures(sim, summarize, gpuvane, tmp_path):
    sim.load("h100", realism={"start_seconds": 12})
    recording = tmp_path / "late.gpv"
    summary, messages = summarize("-o", recording, "--", sim.workload_path, "alloc=1G", "compute=5")
    assert "the command starts without one" in messages
    assert summary["command"]["partial"] is True
    assert "are partial" in gpuvane.run("compare", recording, recording).stdout
    assert "unknown" in gpuvane.run("report", recording, "--fail-on", "energy>1kWh", status=2).stderr


def test_a_command_that_cannot_start_leaves_the_files_as_they_were(sim, gpuvane, tmp_path):
    old, new = tmp_path / "old.gpv", tmp_path / "new.gpv"
    old.write_text("a week's run")
    for path in (old, new):
        result = gpuvane.run("monitor", "--force", "-o", path, "--", "no-such-command", status=127)
        assert result.stderr == "gpuvane: cannot run no-such-command: command not found\n"
    assert (old.read_text(), new.exists()) == ("a week's run", False)


def test_energy_is_read_at_each_mark(sim, summarize, gpuvane, tmp_path):
    """The simulated H100 draws about five times as much when it is busy."""
    rounds = '"$0" mark busy; "$1" alloc=1G compute=0.3; "$0" mark idle; sleep 0.67;' * 4
    rounds += '"$0" mark blink; sleep 0.03; "$0" mark rest; sleep 1.5'
    summary, _ = summarize("-o", tmp_path / "r.gpv", "--", "sh", "-c", rounds, gpuvane.path, sim.workload_path)
    phases = {phase["name"]: phase for phase in summary["phases"]}
    watts = {name: phases[name]["gpus"][0]["energy_j"] / phases[name]["duration_s"] for name in ("busy", "idle")}
    assert watts["busy"] > 2 * watts["idle"]
    assert phases["rest"]["gpus"][0]["notes"] == {}
    assert phases["blink"]["gpus"][0]["notes"] == {"energy_j": "estimated"}
    assert gpuvane.json("report", tmp_path / "r.gpv")["phases"] == summary["phases"]


def test_a_hidden_process_is_a_neighbour(sim, summarize, gpuvane):
    sim.load({"model": "h100", "process": [{"pid": 7, "memory_mib": 40000, "utilization": 60, "hidden": True}]})
    summary, _ = summarize("-i", 0.1, "--", sim.workload_path, "alloc=10G", "load=20", "sleep=3")
    assert summary["gpus"][0]["others"]["max_memory_used_mib"] == 40000
    assert summary["gpus"][0]["others"]["mean_utilization_percent"] > 30
    assert kinds(summary) == ["neighbour"]
    assert gpuvane.json("status")["gpus"][0]["notes"]["processes"] == "partial"
    assert "gpuvane_processes{" not in gpuvane.run("export", "--once").stdout


def test_a_small_hidden_process_is_found_by_its_load(sim, summarize):
    sim.load({"model": "h100", "process": [{"pid": 7, "memory_mib": 900, "utilization": 70, "hidden": True}]})
    summary, _ = summarize("--", sim.workload_path, "alloc=10G", "load=20", "sleep=8")
    assert kinds(summary) == ["neighbour"]


def test_a_crash_in_nvml_costs_a_command_only_its_summary(sim, gpuvane):
    sim.fault("crash", function="nvmlDeviceGetMemoryInfo", start=1)
    result = gpuvane.run("monitor", "-i", 0.1, "--", "sh", "-c", "sleep 2; exit 7", status=7)
    assert "the monitor died of signal" in result.stderr or sim.sanitized


def test_a_job_whose_memory_keeps_changing_is_not_its_own_neighbour(sim, summarize):
    steps = ["alloc=20G", "compute=0.13", "free=20G", "idle=0.07"] * 15
    summary, _ = summarize("-i", 0.02, "--", sim.workload_path, *steps)
    assert summary["gpus"][0]["others"]["max_memory_used_mib"] == 0
    assert "neighbour" not in kinds(summary)


def test_absurd_readings_are_unknown(sim, gpuvane):
    sim.fault("absurd")
    [gpu] = gpuvane.json("status")["gpus"]
    assert [gpu["metrics"][name] for name in ("utilization_percent", "power_w", "temperature_c")] == [None] * 3


@pytest.mark.parametrize("others", [[], [{"pid": 1, "memory_mib": 9000}]])
def test_an_xid_on_a_shared_card_may_be_anothers(sim, summarize, others):
    sim.load({"model": "h100", "process": others})
    sim.xid(109, at=1.5)
    summary, _ = summarize("-i", 0.1, "--", sim.workload_path, "alloc=1G", "sleep=2.5")
    [xid] = [finding for finding in summary["findings"] if finding["kind"] == "xid"]
    assert "The program is the usual cause" in xid["evidence"]
    assert ("another job's" in xid["message"]) == bool(others)


def test_an_xid_that_only_the_kernel_log_has_is_reported_for_its_card(sim, gpuvane, machine, tmp_path):
    sim.load("h100", "h100")
    address = gpuvane.json("status")["gpus"][1]["pci"].removesuffix(".0")
    record = f"4,1502,9310421,-;NVRM: Xid (PCI:{address}): {{}}, pid='<unknown>', name=<unknown>, text\n"
    machine.write({"dev/kmsg": record.format(120)})
    monitor = gpuvane.start("monitor", "-i", 0.05, "--count", 20, "--summary", tmp_path / "s.json")
    monitor.read_line()
    with (machine.root / "dev/kmsg").open("a") as log:
        log.write(record.format(79))
    monitor.finish()
    findings = json.loads((tmp_path / "s.json").read_text())["findings"]
    assert [(finding["gpu"], finding["xid"]) for finding in findings] == [(1, 79)]


def test_a_pager_that_nobody_turns_stops_neither_the_recording_nor_sigterm(sim, gpuvane, tmp_path):
    sim.load(*EIGHT)
    recording = tmp_path / "r.gpv"
    read_end, write_end = os.pipe()
    monitor = gpuvane.start("monitor", "-i", 0.02, "--format", "jsonl", "-o", recording, stdout=write_end)

    def samples():
        time.sleep(0.3)
        result = gpuvane.run("report", recording, "--format", "json", status=None)
        return json.loads(result.stdout)["samples"] if result.returncode == 0 else 0

    wait_until(lambda: samples() > 100, "more samples than a pipe holds")
    monitor.signal(signal.SIGTERM)
    result = monitor.finish()
    assert result.returncode == 0
    assert "nobody read them" in result.stderr
    assert "GPU Monitoring Summary" in result.stderr
    os.close(read_end)
    os.close(write_end)
