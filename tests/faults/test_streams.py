"""Every command with streams that fail, and with too few descriptors."""

import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from support.commands import USES

pytestmark = pytest.mark.release_only
PRINTERS = [use for use in USES if use.prints]


def test_the_table_has_every_command(gpuvane):
    assert set(re.findall(r"^  ([a-z-]+)  ", gpuvane.run("--help").stdout, re.M)) == {use.words[0] for use in USES}


@pytest.fixture
def closed_pipe():
    read_end, write_end = os.pipe()
    os.close(read_end)
    yield write_end
    os.close(write_end)


@pytest.mark.parametrize("use", USES, ids=str)
def test_closed_pipes_change_no_exit_status_and_stop_no_job(gpuvane, scene, closed_pipe, use):
    scene(use)
    gpuvane.run(*use.words, stdout=closed_pipe, stderr=closed_pipe, status=use.status)
    assert Path("ran").exists() == use.runs_a_job


@pytest.mark.parametrize("use", PRINTERS, ids=str)
def test_stdout_on_a_full_disk_is_an_error(gpuvane, scene, use):
    scene(use)
    with open("/dev/full", "w") as full:
        assert "No space left on device" in gpuvane.run(*use.words, stdout=full, status=1).stderr
    assert use.prints in gpuvane.run(*use.words).stdout  # nothing was lost


@pytest.mark.parametrize("use", PRINTERS, ids=str)
def test_a_quota_that_shows_only_on_closing_is_an_error(gpuvane, scene, shim, use):
    scene(use)
    shim.exceed_quota()
    with open("stdout", "w") as file:
        assert "quota exceeded" in gpuvane.run(*use.words, stdout=file, env=shim.environment, status=1).stderr


@pytest.mark.parametrize("use", USES, ids=str)
def test_with_too_few_descriptors_it_works_or_says_so(gpuvane, scene, use):
    """Tries each limit from the least that the loader needs, up to the first with which the command works."""
    for limit in range(4, 64):
        scene(use)
        shutil.rmtree("new", ignore_errors=True)
        Path("ran").unlink(missing_ok=True)
        result = gpuvane.run(
            *use.words, status=None, preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_NOFILE, (n, n))
        )
        if use.line.startswith("monitor --"):
            assert (result.returncode, Path("ran").exists()) == (7, True), (limit, result.stderr)
        if "Too many open files" not in result.stderr:
            assert (result.returncode, use.prints in result.stdout) == (use.status, True), (limit, result)
            assert Path("ran").exists() == use.runs_a_job
            return
    pytest.fail("it never worked")
