"""Recordings and marks, through `monitor -o` and `report`."""

import json
import resource
import signal
import sys
from pathlib import Path

import pytest

from support.programs import wait_until

FIXTURES = Path(__file__).parents[1] / "compatibility/fixtures"
FAST = ("--interval", "0.02")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.gpv"


@pytest.mark.parametrize(("name", "form"), [("live.md", "markdown"), ("live.json", "json")])
def test_the_report_equals_the_live_summary(sim, gpuvane, path, name, form):
    sim.load({"model": "h100", "noise": 9}, "h200-mig", "gb10", "l40s")
    sim.workload("alloc=3G")
    sim.fault("lost", gpu=3, start=0.4)
    steps = "alloc=9G load=70 sleep=0.5 alloc=40G sleep=0.1 free=40G sleep=0.3 exit=4"
    script = f"{gpuvane.path} mark warm; {sim.workload_path} {steps}"
    gpuvane.run("monitor", *FAST, "-o", path, "--summary", path.parent / name, "--", "sh", "-c", script, status=4)
    report = gpuvane.run("report", path, "--format", form)
    assert (report.stdout, report.stderr) == ((path.parent / name).read_text(), "")
    assert path.stat().st_mode & 0o077 == 0


def test_the_report_of_a_python_job_that_fails_equals_the_live_summary(sim, gpuvane, path):
    sim.install_fake_cuda()
    live, log = path.with_name("live.json"), path.with_name("log")
    job = sys.executable, "-c", "import sys, fake_cuda; fake_cuda.alloc(2048); sys.stdin.read(); {}['key']"
    with log.open("w") as stderr:
        monitor = gpuvane.start("monitor", *FAST, "-o", path, "--summary", live, "--", *job, stderr=stderr)
    wait_until(lambda: '"where"' in gpuvane.run("report", path, "--format", "jsonl", status=None).stdout, "a stack")
    assert monitor.finish().returncode == 1
    assert gpuvane.run("report", path, "--format", "json").stdout == live.read_text()
    summary = json.loads(live.read_text())
    assert [process["role"] for process in summary["job"]["processes"]] == ["rank"]
    assert [found["last_error"] for found in summary["findings"] if found["kind"] == "died"] == ["KeyError: 'key'"]


def test_an_excerpt_and_joined_files_keep_their_part_of_the_job(gpuvane):
    def job_of(*arguments):
        return gpuvane.json("report", FIXTURES / "recording-v1-job.gpv", *arguments)["job"]

    whole, early, late = job_of(), job_of("--to", 15), job_of("--from", 15)
    assert job_of("--gpus", 0) == whole
    assert (early["oom_kills"], late["oom_kills"]) == (0, 1)
    assert early["cpu_s"] + late["cpu_s"] == pytest.approx(whole["cpu_s"], abs=0.5)
    assert job_of(FIXTURES / "recording-v1-job.gpv")["cpu_s"] == pytest.approx(2 * whole["cpu_s"])


def test_it_can_be_read_while_it_grows_and_after_a_kill(sim, gpuvane, path):
    monitor = gpuvane.start("monitor", "--interval", "0.1", "--format", "csv", "-o", path)
    for _ in range(16):
        monitor.read_line()
    assert "still being written" in gpuvane.run("report", path).stderr
    monitor.signal(signal.SIGKILL)
    printed = 15 + len(monitor.finish().stdout.splitlines())
    assert printed - 10 <= gpuvane.json("report", path)["samples"] <= printed + 1


def test_an_existing_file_is_overwritten_only_by_force(sim, gpuvane, path):
    path.write_text("precious" * 1000)
    result = gpuvane.run("monitor", "-o", path, "--", "echo", "ran", status=2)
    assert (result.stdout, "--force" in result.stderr, path.read_text()[:8]) == ("", True, "precious")
    gpuvane.run("monitor", "-o", path, "--force", "--gpus", "7", status=2)
    assert path.read_text()[:8] == "precious"
    gpuvane.run("monitor", "-o", path, "--force", "--count", "1")
    assert gpuvane.run("report", path).stderr == ""


@pytest.mark.parametrize("extension", ["md", "markdown", "json", "html", "htm", "svg", "SVG", "trace", "csv", "jsonl"])
@pytest.mark.parametrize("command", ["monitor", "run"])
def test_a_recording_cannot_have_a_reports_extension(sim, gpuvane, tmp_path, command, extension):
    result = gpuvane.run(command, "-o", f"r.{extension}", "--", "touch", "ran", cwd=tmp_path, status=2)
    assert "binary recording" in result.stderr
    assert not [*tmp_path.glob("r.*"), *tmp_path.glob("ran")]


@pytest.mark.parametrize("extension", ["html", "htm", "svg", "trace", "csv", "jsonl"])
def test_a_summary_cannot_have_another_formats_extension(sim, gpuvane, tmp_path, extension):
    result = gpuvane.run("monitor", "-n", 1, "--summary", tmp_path / f"r.{extension}", status=2)
    assert f"`gpuvane report run.gpv -o run.{extension}`" in result.stderr
    assert not list(tmp_path.glob("r.*"))


def test_a_failed_start_leaves_no_file(gpuvane, path):
    gpuvane.run("monitor", "-o", path, status=1)
    assert not path.exists()


def test_a_report_never_overwrites_a_recording_or_its_input(sim, gpuvane, path):
    gpuvane.run("monitor", "-o", path, "--count", "1")
    log = path.with_suffix(".csv")
    log.write_text("utilization.gpu [%]\n5 %\n")
    before = path.read_bytes(), log.read_bytes()
    gpuvane.run("report", log, "-o", path, status=2)
    gpuvane.run("report", log, "-o", log, status=2)
    assert (path.read_bytes(), log.read_bytes()) == before


def test_a_full_disk_is_said_once_and_stops_nothing(sim, gpuvane):
    result = gpuvane.run("monitor", *FAST, "-o", "/dev/full", "--", "sh", "-c", "sleep 1.2; echo ran")
    assert (result.stdout, result.stderr.count("No space left")) == ("ran\n", 1)
    assert "## GPU Monitoring Summary" in result.stderr


def test_at_a_file_size_limit_what_was_written_can_be_read(sim, gpuvane, path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    result = gpuvane.run("monitor", *FAST, "--count", "60", "-q", "-o", path, preexec_fn=limit, status=1)
    assert "**Samples Collected**: 60" in result.stdout
    assert 1 <= gpuvane.json("report", path)["samples"] < 60


@pytest.mark.quick_driver
def test_phases_get_their_own_time_memory_and_energy(sim, gpuvane, path):
    mark, work = f"{gpuvane.path} mark", sim.workload_path
    script = f"{mark} train; {work} alloc=20G compute=0.8; {mark} eval; {work} alloc=5G idle=0.6"
    script += f"; {mark} train; {mark} bye"
    gpuvane.run("monitor", *FAST, "-o", path, "--", "sh", "-c", script)
    summary = gpuvane.json("report", path)
    phases = {phase["name"]: {**phase, **phase["gpus"][0]} for phase in summary["phases"]}
    assert list(phases)[-3:] == ["train", "eval", "bye"]
    train, evaluate = phases["train"], phases["eval"]
    assert (train["times"], train["max_memory_used_mib"], evaluate["max_memory_used_mib"]) == (2, 20480, 5120)
    assert (train["duration_s"] >= 0.4, evaluate["duration_s"] >= 0.6) == (True, True)
    assert (train["mean_utilization_percent"] > 20, evaluate["mean_utilization_percent"]) == (True, 0)
    assert sum(phase["energy_j"] or 0 for phase in phases.values()) == pytest.approx(summary["gpus"][0]["energy_j"])


def test_a_mark_reaches_a_detached_monitor_by_name(sim, gpuvane):
    gpuvane.run("monitor", "--detach", "--name", "bench")
    gpuvane.run("mark", "<b>|\x1b[1m", "--name", "bench")
    assert "| &lt;b>\\|\ufffd\\[1m " in gpuvane.run("stop", "bench").stdout


def test_outside_a_monitor_a_mark_does_nothing(gpuvane, tmp_path):
    (tmp_path / "file").write_text("")
    for environment in ({}, {"GPUVANE_MONITOR": tmp_path / "file"}, {"GPUVANE_MONITOR": tmp_path / "gone"}):
        result = gpuvane.run("mark", "train", env=environment)
        assert result.stdout + result.stderr == ""
    assert (tmp_path / "file").read_text() == ""


def test_the_commands_mailbox_is_removed_even_if_we_are_killed(sim, gpuvane, tmp_path):
    monitor = gpuvane.start("monitor", "--", "sh", "-c", "echo $GPUVANE_MONITOR; read line", env={"TMPDIR": tmp_path})
    mailbox = Path(monitor.read_line())
    sim.wait_for_calls("nvmlInit")
    assert mailbox.is_fifo()
    monitor.signal(signal.SIGKILL)
    wait_until(lambda: not mailbox.parent.exists())


def test_a_selection_starts_inside_the_phase_that_was_running(gpuvane):
    whole = gpuvane.json("report", FIXTURES / "recording-v1.gpv")
    tail = gpuvane.json("report", FIXTURES / "recording-v1.gpv", "--from", "2", "--gpus", "0")
    assert [phase["name"] for phase in tail["phases"]] == ["train"]
    assert (len(tail["gpus"]), tail["end"]) == (1, whole["end"])


def test_a_summary_file_ending_in_json_is_json(sim, gpuvane, tmp_path):
    gpuvane.run("monitor", "--count", "1", "--summary", tmp_path / "s.json")
    assert json.loads((tmp_path / "s.json").read_text())["host_load"]["max_memory_used_mib"] > 0


@pytest.mark.parametrize("order", [1, -1])
def test_joining_files_does_not_hide_that_one_of_their_commands_failed(gpuvane, order):
    killed, whole = FIXTURES / "recording-v1-job.gpv", FIXTURES / "recording-v1-host-leak.gpv"
    warnings = gpuvane.run("report", *[killed, whole][::order]).stderr.splitlines()
    (failure,) = [line for line in warnings if "its command failed" in line]
    assert killed.name in failure


def test_a_job_id_is_sent_on_to_jobs_report(gpuvane):
    assert "`gpuvane jobs report j12`" in gpuvane.run("report", "j12", status=2).stderr
