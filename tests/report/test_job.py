"""A real job's processes, limits and activity in each kind of output."""

import json
import os
import sys

import pytest

from support.programs import wait_until

# A rank with two loader workers, which each write 8 MiB and then wait, as it does.
JOB = """
import ctypes, os, sys
import fake_cuda as cuda

cuda.set_device(1)
cuda.alloc(2048)
ballast = b"x" * (64 << 20)
ending, end = os.pipe()
for _ in range(2):
    if os.fork() == 0:
        os.close(end)
        ctypes.CDLL(None).prctl(15, b"pt_data_worker")
        with open(os.devnull, "wb") as sink:
            sink.write(bytes(8 << 20))
        os.read(ending, 1)
        os._exit(0)

def wait_for_the_test():
    sys.stdin.read()

wait_for_the_test()
os.close(end)
os.wait(), os.wait()
"""
WAITING_LINE = JOB.splitlines().index("    sys.stdin.read()") + 1


def is_settled(sample):
    job = sample.get("job") or {"processes": []}
    workers = [each for each in job["processes"] if each["role"] == "loader_worker" and (each["written_mib"] or 0) >= 8]
    is_waiting = any(each.get("where", {}).get("line") == WAITING_LINE for each in job["processes"])
    return len(workers) == 2 and is_waiting and (job["proportional_mib"] or 0) >= 64


@pytest.fixture
def job_run(sim, gpuvane, tmp_path):
    """The recording of that job on the second of three cards, and one of its samples."""
    sim.load("h100", "h100", "l40s")
    sim.install_fake_cuda()
    script = tmp_path / "<img src=x>.py"
    script.write_text(JOB)
    recording = tmp_path / "run.gpv"
    monitor = gpuvane.start("monitor", "-i", 0.1, "-o", recording, "--", sys.executable, script, env={"RANK": 5})

    def settled_samples():
        lines = gpuvane.run("report", recording, "--format", "jsonl", status=None).stdout.splitlines()
        samples = [sample for sample in map(json.loads, lines) if is_settled(sample)]
        return samples[5:]

    samples = wait_until(settled_samples)
    assert monitor.finish().returncode == 0
    return recording, samples[-1]


def test_the_summary_has_the_job(gpuvane, job_run):
    recording, sample = job_run
    (rank,) = (each for each in sample["job"]["processes"] if each["role"] == "rank")
    assert (rank["rank"], rank["where"]["function"]) == (5, "wait_for_the_test")
    assert rank["pid"] == sample["gpus"][1]["processes"][0]["pid"]

    job = gpuvane.json("report", recording)["job"]
    assert job["allowed_cores"] == len(os.sched_getaffinity(0))
    shm = os.statvfs("/dev/shm")
    assert job["shm_total_mib"] == pytest.approx(shm.f_blocks * shm.f_frsize / 2**20, abs=1)
    workers = [each for each in job["processes"] if each["role"] == "loader_worker"]
    assert [(each["parent"], each["rank"], round(each["written_mib"])) for each in workers] == [(rank["pid"], 5, 8)] * 2
    # Each of the three has the ballast resident, but it is there only once.
    assert all(each["max_resident_mib"] > 64 for each in workers)
    assert 64 < job["max_proportional_mib"] < 3 * 64

    text = " ".join(gpuvane.run("report", recording).stdout.split())
    assert "| 2 \u00d7 pt_data_worker | loader_worker | 5 |" in text
    assert "| 16 MiB |" in text


def test_the_page_draws_the_job_and_only_its_card(gpuvane, job_run, browser, tmp_path):
    gpuvane.run("report", job_run[0], "-o", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.each("#utilization .lane", "1") == [1]
    assert browser.texts("#utilization .legend li") == ["GPU 1"]
    assert {"job-cpu", "job-memory"} < set(browser.each("figure", "e.id"))
    browser.hover("#job-memory .chart", 0.9)
    assert "Job host memory" in browser.texts("#tooltip")[0]
    assert browser.each("img", "1") == browser.complaints == []


def test_activity_is_given_for_the_cards_that_have_it(sim, gpuvane):
    sim.load("h100", "l40s")
    for index in range(2):
        sim.workload("alloc=1G", "load=100", visible=index)
    means = gpuvane.json("status", "--fields", "sm_active_percent,tensor_active_percent,dram_active_percent")
    sm, tensor, dram = (means["gpus"][0]["metrics"][f"{part}_active_percent"] for part in ("sm", "tensor", "dram"))
    text = " ".join(gpuvane.run("monitor", "--quiet", "--count", 2, "--interval", 0.2).stdout.split())
    activity = text.partition("### Activity")[2].partition("###")[0]
    assert f"% | {sm:.0f}% | {tensor:.0f}% | {dram:.0f}% |" in activity
    assert "GPU 1" not in activity
    assert "Activity" not in gpuvane.run("monitor", "--quiet", "--count", 1, "--gpus", 1).stdout
