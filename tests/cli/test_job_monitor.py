"""The monitor that `run -o` and `sweep --record` put around a job ignores the configuration of `monitor`."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def config(sim, tmp_path, monkeypatch, no_stragglers):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "config/gpuvane/config.toml"
    path.parent.mkdir(parents=True)
    return path


def test_breaking_the_file_during_a_sweep_fails_no_job(gpuvane, config):
    script = f"echo {{i}} >> ran; echo '[broken' > {config}"
    gpuvane.run("sweep", "--record", "--dir", "s", "-p", "i=1,2,3", "--", "sh", "-c", script)
    assert Path("ran").read_text() == "1\n2\n3\n"
    gpuvane.run("monitor", "-n", 1, status=2)  # the file really is broken


@pytest.mark.parametrize("launcher", ["sweep --record --dir s", "run -o r.gpv"])
def test_a_check_for_monitor_is_not_made_on_a_launched_job(gpuvane, config, launcher):
    config.write_text('[monitor]\nfail-on = "duration<1h"\n')
    gpuvane.run("monitor", "--", "true", status=3)
    gpuvane.run(*launcher.split(), "--", "true")
    (recording,) = Path().rglob("*.gpv")
    assert gpuvane.json("report", recording)["samples"] >= 1


def test_the_helper_is_never_shown_or_suggested(gpuvane):
    assert "monitor-job" not in gpuvane.run("--help").stdout + gpuvane.run("manual").stdout
    assert "That is an option of `monitor`." in gpuvane.run("fields", "--duration", status=2).stderr
