"""A sweep's launcher records its jobs, and `jobs report` explains them."""

import os
from pathlib import Path

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

# It holds its memory until the file `go` appears.
HOLDS = '(echo alloc={gib}G; until [ -e go ]; do sleep 0.01; done; echo {step}) | "$0" stdin'


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(gpuvane):
    return lambda job: gpuvane.json("jobs", "report", "s", job)


@pytest.fixture
def start_holders(sim, gpuvane):
    def start(gib, step, *options):
        parameters = ("-p", f"gib={gib}", "-p", f"step={step}")
        return gpuvane.start("sweep", "--dir", "s", *options, *parameters, "--", "sh", "-c", HOLDS, sim.workload_path)

    return start


def wait_until_it_shows(gpuvane, job, text):
    wait_until(lambda: text in gpuvane.run("jobs", "report", "s", job, "--format", "json", status=None).stdout, text)


def death(summary):
    [finding] = [finding for finding in summary["findings"] if finding["kind"] == "died"]
    return finding


def test_a_job_that_fails_at_once_is_explained(gpuvane, report):
    gpuvane.run("sweep", "--dir", "s", "-p", "i=0,3", "--", "sh", "-c", "echo KeyError: {i} >&2; exit {i}", status=1)
    assert report(1)["findings"] == []
    assert (death(report(2))["exit_status"], death(report(2))["last_error"]) == (3, "KeyError: 3")
    assert "KeyError: 3" in gpuvane.run("jobs", "report", "s", 2).stdout
    gpuvane.run("jobs", "report", "s", 2, "-o", "2.html", "--fail-on", "died", status=3)
    assert "KeyError: 3" in Path("2.html").read_text()
    brief = gpuvane.run("jobs", "report", "s", 2, "--brief").stdout
    assert "KeyError: 3" in brief
    assert brief == gpuvane.run("report", "s/logs/2.gpv", "--brief").stdout
    assert "takes one job" in gpuvane.run("jobs", "report", "s", status=2).stderr


def test_jobs_on_one_card_are_told_apart_without_a_monitor_each(gpuvane, report, start_holders):
    launcher = start_holders("3,5", "exit=0", "--mem", "10G")
    for job in (1, 2):
        wait_until_it_shows(gpuvane, job, '"workload"')
    assert "is still running" in gpuvane.run("jobs", "report", "s", 1).stderr
    for held in gpuvane.json("status")["reservations"]:
        [command] = Path(f"/proc/{held['pid']}/task/{held['pid']}/children").read_text().split()
        assert os.path.basename(os.readlink(f"/proc/{command}/exe")) != "gpuvane"
    wait_until(lambda: all(report(job)["gpus"][0]["others"]["max_memory_used_mib"] for job in (1, 2)))
    wait_until(lambda: "job" in report(1))
    Path("go").touch()
    launcher.finish()
    cards = [report(job)["gpus"][0] for job in (1, 2)]
    peaks = [(card["command"]["max_memory_used_mib"], card["others"]["max_memory_used_mib"]) for card in cards]
    assert peaks == [(3072, 5120), (5120, 3072)]


@pytest.mark.parametrize("monitor", [(), ("--record",)])
def test_the_report_of_a_running_job_says_that_it_is_not_final(gpuvane, report, start_holders, monitor):
    launcher = start_holders("3", "exit=0", *monitor)
    wait_until_it_shows(gpuvane, 1, '"workload"')
    assert report(1)["still_going"]
    assert "is still running, so" in gpuvane.run("jobs", "report", "s", 1).stderr
    Path("go").touch()
    launcher.finish()
    assert "still_going" not in report(1)


def test_an_xid_just_before_the_end_is_that_jobs_alone(sim, gpuvane, report, start_holders):
    launcher = start_holders("3", "exit=1,exit=2")
    wait_until_it_shows(gpuvane, 1, '"workload"')
    sim.xid(79, gpu=0)
    wait_until_it_shows(gpuvane, 1, "Xid 79")
    Path("go").touch()
    launcher.finish()
    assert [death(report(job))["cause"] for job in (1, 2)] == ["gpu_fault", "unknown"]
    assert [job["cause"] for job in gpuvane.json("jobs", "s")["jobs"]] == ["gpu_fault", "unknown"]


def test_the_next_launcher_goes_on_with_the_recording(gpuvane, report, start_holders):
    first = start_holders("3", "exit=7")
    wait_until_it_shows(gpuvane, 1, '"workload"')
    first.kill()
    samples = report(1)["samples"]
    second = start_holders("3", "exit=7")
    wait_until(lambda: report(1)["samples"] > samples)
    Path("go").touch()
    second.finish()
    assert gpuvane.run("report", "s/logs/1.gpv").stderr == ""
    assert death(report(1))["exit_status"] == 7


def test_a_job_that_outlives_its_launcher_still_has_its_end(gpuvane, report, start_holders):
    launcher = start_holders("3", "alloc=200G")
    wait_until_it_shows(gpuvane, 1, '"workload"')
    launcher.kill()
    Path("go").touch()
    wait_until(lambda: gpuvane.json("jobs", "s")["jobs"][0]["state"] == "failed")
    assert death(report(1))["cause"] == "gpu_oom"
    assert "stops before the job did" in gpuvane.run("jobs", "report", "s", 1).stderr


def test_a_job_that_is_adopted_as_it_ends_leaves_no_damaged_recording(gpuvane, start_holders):
    first = start_holders("3", "exit=0", "--no-record")
    wait_until(lambda: gpuvane.json("status")["gpus"][0]["processes"])
    first.kill()
    second = start_holders("3", "exit=0")
    second.read_until(lambda line: "adopted" in line, "stderr")
    Path("go").touch()
    second.finish()
    assert "damaged" not in gpuvane.run("jobs", "report", "s", 1, status=None).stderr


def test_the_report_says_that_a_job_ran_out_of_time(gpuvane):
    gpuvane.run("sweep", "--dir", "s", "--job-timeout", "10ms", "--", "sleep", 60, status=1)
    assert "its time had run out" in gpuvane.run("jobs", "report", "s", 1).stderr


def test_a_retry_replaces_the_recording(gpuvane, report):
    gpuvane.run("sweep", "--dir", "s", "--retries", 1, "--", "sh", "-c", "[ -e tried ] || { touch tried; exit 1; }")
    assert report(1)["findings"] == []


@pytest.mark.parametrize("diagnosis", [(), ("--hang-after", "1h")])
def test_no_record_leaves_no_recording(gpuvane, diagnosis):
    gpuvane.run("sweep", "--dir", "s", "--no-record", *diagnosis, "--", "true")
    assert not Path("s/logs/1.gpv").exists()
    assert "--no-record" in gpuvane.run("jobs", "report", "s", 1, status=1).stderr
    gpuvane.run("sweep", "--record", "--no-record", "--", "true", status=2)


def test_a_monitor_that_a_diagnosis_needs_records_its_job(gpuvane, report):
    gpuvane.run("sweep", "--dir", "s", "--hang-after", "1h", "--", "sh", "-c", "exit 5", status=1)
    assert death(report(1))["exit_status"] == 5


def test_a_flag_overrides_the_choice_of_recording_in_the_last_launch_or_a_file(gpuvane):
    gpuvane.run("sweep", "--dir", "s", "--record", "--", "false", status=1)
    assert Path("s/logs/1.gpv").exists()
    gpuvane.run("sweep", "--dir", "s", "--no-record", "--retries", 1, status=1)
    assert not Path("s/logs/1.gpv").exists()

    Path("t.toml").write_text('command = ["true"]\n[options]\nno-record = true\n')
    gpuvane.run("sweep", "t.toml", "--dir", "t", "--record")
    assert Path("t/logs/1.gpv").exists()
