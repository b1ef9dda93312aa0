"""The real recorder, on the simulator."""

import getpass
import json
import os
import shlex
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.disk import Disk
from support.programs import wait_until
from support.shim import Shim

pytestmark = [pytest.mark.quick_driver, pytest.mark.usefixtures("sim")]


def status(gpuvane):
    return gpuvane.json("history", "status")


def wait_for_sample(gpuvane):
    """Returns once a sample that was taken after this call is in the files."""
    for _ in range(2):
        last = status(gpuvane)["last_sample"]
        wait_until(lambda last=last: status(gpuvane)["last_sample"] != last, "a sample")


def kill(gpuvane):
    os.kill(status(gpuvane)["pid"], signal.SIGKILL)
    wait_until(lambda: not status(gpuvane)["running"], "the recorder to end")


def test_it_starts_once_and_tells_who_holds_an_idle_card(gpuvane, sim, folder):
    sim.load("h100", "h100", "h100")
    sim.workload("alloc=2G", "load=70", visible=0)
    resting = sim.workload("alloc=4G", visible=1)
    racers = [gpuvane.start("history", "start", "--interval", "0.5") for _ in range(3)]
    results = [racer.finish() for racer in racers]
    assert [result.returncode for result in results] == [0, 0, 0]
    assert sorted("already" in result.stderr for result in results) == [False, True, True]
    assert (status(gpuvane)["running"], status(gpuvane)["interval_s"]) == (True, 0.5)

    wait_for_sample(gpuvane)
    result = gpuvane.run("usage", "--format", "json")
    usage = json.loads(result.stdout)
    (user,) = usage["users"]
    assert (result.stderr, user["user"], user["peak_memory_mib"]) == ("", getpass.getuser(), 4096)
    assert user["gpu_hours"] == pytest.approx(2 * user["idle_gpu_hours"]) != 0
    assert user["energy_j"] > 0
    assert [[holder["pids"] for holder in gpu["idle_now"]] for gpu in usage["gpus"]] == [[], [[resting.pid]], []]
    assert resting.popen.poll() is None

    gpuvane.run("history", "stop")
    assert not status(gpuvane)["running"]
    assert "no recorder" in gpuvane.run("history", "stop").stderr
    for day in folder.glob("*.gpv"):
        assert (day.stat().st_mode & 0o777, gpuvane.run("report", day).stderr) == (0o600, "")


def test_the_cron_line_brings_it_back_after_a_kill(gpuvane, processes, folder):
    lines = gpuvane.run("history", "start", "--interval", "1m").stdout
    assert lines == gpuvane.run("history", "cron", "--interval", "1m").stdout
    kill(gpuvane)
    when, command = lines.splitlines()[0].split(" ", 1)
    result = processes.run("sh", "-c", f"unset XDG_STATE_HOME; {command}")
    assert (when, result.returncode, result.stdout + result.stderr) == ("@reboot", 0, "")
    assert (status(gpuvane)["interval_s"], status(gpuvane)["files"]) == (60, 2)
    # The time between the two lives is far shorter than an interval, and was still not observed.
    assert gpuvane.json("usage")["observed_percent"] == 0
    assert gpuvane.run("report", "--history").stderr == ""


def test_the_advice_keeps_the_options_and_says_how_to_change_them(gpuvane):
    assert "`gpuvane history unit --max-size 5G`" in gpuvane.run("history", "start", "--max-size", "5G").stderr
    assert "`gpuvane history stop` first" in gpuvane.run("history", "start", "--interval", "5s").stderr
    gpuvane.run("history", "stop")


def test_odd_paths_are_escaped_for_cron_and_for_systemd(gpuvane):
    odd = {"env": {"XDG_STATE_HOME": '/data/100% "$mine"', "XDG_CONFIG_HOME": "/c"}}
    cron = gpuvane.run("history", "cron", **odd).stdout.splitlines()[0]
    assert shlex.split(cron)[2] == r'XDG_STATE_HOME=/data/100\% "$mine"'
    unit = gpuvane.run("history", "unit", **odd).stdout
    assert rf'env "XDG_STATE_HOME=/data/100%% \"$$mine\"" XDG_CONFIG_HOME=/c {gpuvane.path} history start' in unit
    assert "history start --foreground\n" in unit


def test_the_cron_line_finds_the_configuration(gpuvane, processes, tmp_path):
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text('[history]\ninterval = "7m"\n')
    command = gpuvane.run("history", "cron").stdout.splitlines()[0].removeprefix("@reboot ")
    processes.run("sh", "-c", f"unset XDG_STATE_HOME XDG_CONFIG_HOME; {command}")
    assert status(gpuvane)["interval_s"] == 420


@pytest.mark.release_only
def test_a_sleep_of_the_machine_is_a_gap(gpuvane, sim, build, tmp_path):
    shim = Shim(build, tmp_path)
    sim.workload("alloc=1G")
    gpuvane.run("history", "start", "--interval", "0.5", env=shim.environment)
    shim.suspend(3 * 3600)
    wait_until(lambda: status(gpuvane)["files"] >= 2, "a second file")
    wait_for_sample(gpuvane)
    assert gpuvane.json("usage", env=shim.environment)["users"][0]["idle_gpu_hours"] < 0.1
    assert 3 <= gpuvane.json("report", "--history", env=shim.environment)["unobserved_s"] / 3600 < 3.1


@pytest.mark.release_only
def test_it_outlasts_a_full_disk(gpuvane, sim, tmp_path, monkeypatch):
    try:
        disk = Disk(tmp_path / "disk")
    except OSError as error:
        pytest.skip(f"cannot mount a file system: {error}")
    monkeypatch.setenv("XDG_STATE_HOME", str(disk.path))
    sim.load(*["h100"] * 64)
    try:
        gpuvane.run("history", "start", "--interval", "20ms")
        disk.fill()
        wait_until(lambda: "No space left on device" in (status(gpuvane)["warning"] or ""), "the warning")
        last = status(gpuvane)["last_sample"]
        disk.make_room()
        wait_until(lambda: status(gpuvane)["last_sample"] != last, "a new sample")
        assert gpuvane.run("usage").stderr == ""
    finally:
        gpuvane.run("history", "stop")
        disk.remove()


def test_the_oldest_days_are_deleted_to_stay_under_the_cap(gpuvane, play, folder):
    now = int(time.time())
    play("restless", f"run {now - 5 * 86_400} {now - 60} 600 4")
    days = sorted(folder.glob("*.gpv"))
    assert status(gpuvane)["bytes"] > 256 << 10
    gpuvane.run("history", "start", "--max-size", "256K")
    wait_until(lambda: status(gpuvane)["bytes"] < 200 << 10, "room to be made")
    kept = [day.exists() for day in days]
    assert (kept == sorted(kept), kept[0], kept[-1]) == (True, False, True)


def test_it_carries_on_if_its_folder_is_deleted(gpuvane, folder):
    gpuvane.run("history", "start", "--interval", "0.1")
    shutil.rmtree(folder, ignore_errors=True)
    wait_until(lambda: status(gpuvane)["last_sample"], "a new file")
    gpuvane.run("history", "stop")
    assert not status(gpuvane)["running"]


def test_without_a_gpu_it_says_so_and_leaves_nothing_running(gpuvane):
    result = gpuvane.run("history", "start", env={"GPUVANE_NVML_LIBRARY": Path("absent").absolute()}, status=1)
    assert ("GPU" in result.stderr, result.stdout, status(gpuvane)["running"]) == (True, "", False)
