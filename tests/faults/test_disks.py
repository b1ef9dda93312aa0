"""Every file that a command writes, on a disk that is full, read-only or not there."""

import contextlib
import os
from pathlib import Path

import pytest

from support.commands import WRITERS
from support.programs import wait_until

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]
FAULTS = {
    "No space left on device": lambda disk: disk.fill(),
    "Read-only file system": lambda disk: disk.make_read_only(),
}


def check_complaint(result, use, path, cause):
    assert [line for line in result.stderr.splitlines() if str(path) in line and cause in line], result.stderr
    if use.runs_a_job:
        assert (result.returncode, Path("ran").exists()) == (use.status, True)
    else:
        assert result.returncode in (1, 2)


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize("use", WRITERS, ids=str)
def test_the_error_names_the_file_and_the_cause(gpuvane, scene, disk, use, cause):
    scene(use)
    FAULTS[cause](disk)
    check_complaint(gpuvane.run(*use.to(disk.path / "out"), status=None), use, disk.path / "out", cause)
    assert not (disk.path / "out").is_file()  # an empty file would block the next try, or be taken for a result


@pytest.mark.parametrize("use", WRITERS, ids=str)
def test_a_missing_directory_is_an_error_unless_a_directory_is_asked_for(gpuvane, scene, use):
    scene(use)
    result = gpuvane.run(*use.to("absent/out"), status=None)
    if use.words[0] in ("sweep", "doctor"):
        assert (result.returncode, Path("absent/out").is_dir()) == (0, True)
    else:
        check_complaint(result, use, "absent/out", "No such file or directory")


@pytest.mark.parametrize(
    "line", ["report run.gpv --format html -o", "monitor -n 1 --summary", "export --once --textfile"]
)
def test_a_file_that_has_no_room_to_grow_keeps_what_it_held(gpuvane, sim, disk, line):
    sim.load(*["h100"] * 128)  # for more than one block
    gpuvane.run("monitor", "-n", 1, "-o", "run.gpv")
    (disk.path / "out").write_text("yesterday's")
    disk.fill()
    gpuvane.run(*line.split(), disk.path / "out", status=1)
    assert (disk.path / "out").read_text() == "yesterday's"
    assert sorted(os.listdir(disk.path)) == ["filler", "out"]


@pytest.mark.parametrize("old_size", [5, 100_000])
def test_a_file_that_is_written_again_has_only_the_new_content(gpuvane, old_size):
    gpuvane.run("monitor", "-n", 1, "-o", "run.gpv")
    Path("out").write_text("x" * old_size)
    gpuvane.run("report", "run.gpv", "-o", "out")
    assert Path("out").read_text() == gpuvane.run("report", "run.gpv").stdout


@pytest.mark.parametrize("cause", FAULTS)
def test_without_a_directory_for_state_only_what_needs_one_fails(gpuvane, disk, cause):
    FAULTS[cause](disk)
    places = {"XDG_STATE_HOME": disk.path, "TMPDIR": disk.path, "GPUVANE_LEASE_DIR": disk.path}
    for line in ["monitor --detach", "sweep -- true"]:
        assert cause in gpuvane.run(*line.split(), env=places, status=None).stderr
    assert "no detached monitor" in gpuvane.run("stop", env=places, status=1).stderr
    for line in ["monitor -- true", "run --policy round-robin -- true", "sweep --dir s -- true", "jobs s", "status"]:
        gpuvane.run(*line.split(), env=places)


def test_a_recording_goes_on_when_there_is_room_again_and_says_what_it_lacks(gpuvane, sim, disk):
    sim.load(*[{"model": "h100", "utilization": 50, "noise": 40}] * 32)
    monitor = gpuvane.start("monitor", "-q", "-i", 0.005, "-o", disk.path / "run.gpv")
    wait_until(lambda: (disk.path / "run.gpv").exists() and (disk.path / "run.gpv").stat().st_size)
    disk.fill()
    monitor.read_until(lambda line: "No space left" in line, "stderr")
    size = (disk.path / "run.gpv").stat().st_size
    disk.make_room()
    wait_until(lambda: (disk.path / "run.gpv").stat().st_size > size)
    monitor.signal(2)
    result = monitor.finish()
    assert (result.returncode, "GPU Monitoring Summary" in result.stdout) == (1, True)
    assert "lost 1 chunk" in gpuvane.run("report", disk.path / "run.gpv").stderr.replace("2 chunks", "1 chunk")


def test_a_detached_monitor_keeps_its_summary_though_the_disk_has_filled(gpuvane, disk):
    state = {"XDG_STATE_HOME": disk.path}
    gpuvane.run("monitor", "--detach", env=state)
    disk.fill()
    assert "GPU Monitoring Summary" in gpuvane.run("stop", env=state).stdout


def test_a_sweep_waits_for_room_to_write_an_end_and_repeats_no_job(gpuvane, disk):
    script = "echo >> ran; until [ -e go ]; do sleep 0.01; done"
    launcher = gpuvane.start("sweep", "--dir", disk.path / "s", "--", "sh", "-c", script)
    wait_until(Path("ran").exists)
    disk.fill()
    with (disk.path / "s/journal").open("ab", buffering=0) as journal:
        journal.write(b"\n" * 100_000)  # to the end of its last block
    Path("go").touch()
    assert "No space left" in launcher.read_until(lambda line: "wait for room" in line, "stderr")
    disk.make_room()
    assert (launcher.finish().returncode, Path("ran").read_text()) == (0, "\n")


@pytest.mark.parametrize("cause", FAULTS)
def test_a_sweep_can_be_read_but_not_changed_there(gpuvane, disk, cause):
    sweep = disk.path / "s"
    gpuvane.run("sweep", "--dir", sweep, "--", "false", status=1)
    FAULTS[cause](disk)
    with contextlib.suppress(OSError), (sweep / "journal").open("ab", buffering=0) as journal:
        journal.write(b"\n" * 100_000)  # to the end of its last block
    assert cause in gpuvane.run("jobs", "retry", sweep, status=None).stderr
    assert [job["state"] for job in gpuvane.json("jobs", sweep)["jobs"]] == ["failed"]


def test_sampling_goes_on_when_the_server_of_the_jobs_log_is_dead(sim, gpuvane, shim, tmp_path):
    command = ("sh", "-c", 'exec "$0" alloc=1G stdin 2> own.log', sim.workload_path)
    environment = {**shim.environment, "GPUVANE_TEST_DEAD_FILE": tmp_path / "own.log"}
    monitor = gpuvane.start("monitor", "-i", 0.02, "--", *command, env=environment)
    monitor.read_until(lambda line: line == "stuck", "stderr")
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 20)
    monitor.write("exit=3\n")
    result = monitor.finish()
    assert (result.returncode, "Summary" in result.stderr) == (3, True)
