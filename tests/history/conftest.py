from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, no_stragglers):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(gpuvane):
    return Path(gpuvane.json("history", "status")["directory"])


@pytest.fixture
def play(build, processes, folder):
    """Writes a history from the lines of a schedule, which play_history.cc describes."""

    def write(*lines, into=folder):
        result = processes.run(build / "tests/history/play_history", into, input="\n".join(lines))
        assert (result.returncode, result.stderr) == (0, "")

    return write
