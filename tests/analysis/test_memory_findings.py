"""Leaks, memory that is taken in advance, and profiling, through the real program."""

import json
import sys

import pytest

pytestmark = pytest.mark.quick_driver

# The job and its two forked workers share a list of 200 MiB. Reading an item changes its count of references, so the
# kernel copies the page. The workers take 16 s over it, in which the job keeps GPU memory in each "eval".
LEAKY_JOB = """
import os, subprocess, sys, time
import fake_cuda as cuda

dataset = [bytes(2000) + str(i).encode() for i in range(100_000)]
cuda.alloc(2048)
cuda.launch(600)
start = time.monotonic()
for _ in range(2):
    if os.fork() == 0:
        read = 0
        while read < len(dataset):
            due = int((time.monotonic() - start) / 16 * len(dataset))
            sum(len(item) for item in dataset[read:due])
            read = due
            time.sleep(0.05)
        os._exit(0)
while time.monotonic() < start + 15:
    subprocess.run([sys.argv[1], "mark", "train"], check=True)
    time.sleep(0.6)
    subprocess.run([sys.argv[1], "mark", "eval"], check=True)
    cuda.alloc(300)
    time.sleep(0.6)
os.wait()
os.wait()
"""


def findings(summary, kind):
    return [finding for finding in summary["findings"] if finding["kind"] == kind]


def log(columns, rows):
    return f"timestamp, {columns}\n" + "".join(
        ", ".join(map(str, (1_772_000_000 + second, *row))) + "\n" for second, row in enumerate(rows)
    )


@pytest.mark.release_only
def test_forked_workers_copy_their_dataset_and_one_phase_keeps_gpu_memory(gpuvane, sim, tmp_path):
    sim.install_fake_cuda()
    script, recording = tmp_path / "job.py", tmp_path / "run.gpv"
    script.write_text(LEAKY_JOB)
    gpuvane.run("monitor", "-i", "50ms", "-o", recording, "--", sys.executable, script, gpuvane.path)
    summary = gpuvane.json("report", recording)

    (host,) = findings(summary, "host_memory_leak")
    assert "2 loader workers" in host["message"]
    assert "copy-on-write" in json.dumps(host)
    assert host["rate_mib_per_min"] == pytest.approx(2 * 200 / 16 * 60, rel=0.3)
    assert host["seconds_to_full"] > 0
    assert [leak["phase"] for leak in findings(summary, "memory_leak")] == ["eval"]


def test_memory_that_is_taken_in_advance_hides_leaks_and_gives_no_warning(gpuvane, sim, tmp_path):
    path = tmp_path / "summary.json"
    job = (sim.workload_path, "alloc=77G", "load=90", "sleep=1.5")
    result = gpuvane.run("monitor", "-i", "20ms", "--summary", path, "--fail-on", "memory_leak", "--", *job)
    assert "memory that was taken in advance would hide a leak" in result.stderr
    summary = json.loads(path.read_text())
    assert summary["gpus"][0]["leak_verdict"] == "hidden"
    assert [finding["severity"] for finding in findings(summary, "near_oom")] == ["info"]


def test_a_small_card_is_full_although_its_total_is_not_reached(gpuvane):
    text = log("memory.used [MiB], memory.free [MiB], memory.total [MiB]", [(7775, 18, 8192)] * 3)
    result = gpuvane.run("report", "-", "--fail-on", "near_oom", input=text, status=3)
    assert "7775 of 7793 MiB" in result.stderr


def test_the_check_on_a_full_card_also_trips_on_an_allocation_that_failed(gpuvane, sim, processes, tmp_path):
    recording = tmp_path / "run.gpv"
    job = (sim.workload_path, "alloc=60G", "load=90", "sleep=1", "alloc=30G")
    monitor = (gpuvane.path, "monitor", "-i", "50ms", "-o", recording, "--", *job)
    processes.run("sh", "-c", '"$@" 2>"$0"', tmp_path / "log", *monitor)
    assert not findings(gpuvane.json("report", recording), "near_oom")
    gpuvane.run("report", recording, "--fail-on", "near_oom", status=3)


def test_used_and_free_are_enough_to_pass_the_check(gpuvane):
    text = log("memory.used [MiB], memory.free [MiB]", [(1000, 7000)] * 3)
    gpuvane.run("report", "-", "--fail-on", "near_oom", input=text)


def test_loading_a_model_is_no_leak(gpuvane):
    def verdict(percent_while_growing):
        rows = [(percent_while_growing, 500 + 400 * i, 81559) for i in range(120)] + [(100, 48100, 81559)] * 8
        text = log("utilization.gpu [%], memory.used [MiB], memory.total [MiB]", rows)
        return gpuvane.json("report", "-", input=text)["gpus"][0]["leak_verdict"]

    assert (verdict(0), verdict(90)) == ("too_short", "leak")


def test_a_busy_card_that_uses_few_sms(gpuvane, sim, tmp_path):
    path = tmp_path / "summary.json"
    job = (sim.workload_path, "alloc=9G", "sms=10", "load=100", "sleep=2")
    gpuvane.run("monitor", "-i", "50ms", "--summary", path, "--", *job)
    (finding,) = findings(json.loads(path.read_text()), "few_sms")
    assert (finding["severity"], "uncalibrated" in finding["message"]) == ("info", True)
    assert finding["sm_active_percent"] <= 11


@pytest.mark.parametrize("name", ["csv-shared-server-74d.csv", "csv-v100s-underfed.csv"])
def test_real_logs_of_flickering_jobs_have_no_spike_pause_or_imbalance(gpuvane, captures, name):
    """This is model-labelled, from plots of the logs."""
    kinds = {finding["kind"] for finding in gpuvane.json("report", captures / "logs" / name)["findings"]}
    assert not kinds & {"memory_leak", "memory_spike", "idle", "imbalance"}
