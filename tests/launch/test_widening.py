"""A sweep that is run again in the same directory, with the same values or others."""

import json
import signal
from pathlib import Path

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

TALLIES = ("--", "sh", "-c", "echo {a}{b} | tee -a ran")
WAITS_FOR_GO = ("--", "sh", "-c", "echo {i} >> ran; until [ -e go ]; do sleep 0.01; done")


@pytest.fixture(autouse=True)
def in_scratch(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sweep(gpuvane):
    return lambda *words, **options: gpuvane.run("sweep", "--dir", "s", "--format", "json", *words, **options)


def ran():
    return sorted(Path("ran").read_text().split())


def column(result, key):
    return [job[key] for job in json.loads(result.stdout)["jobs"]]


def test_more_values_add_only_the_new_jobs_in_whatever_order(sweep):
    first = sweep("-p", "a=1,2", "-p", "b=x", *TALLIES)
    wider = ("-p", "b=y,x", "-p", "a=3,2,1", *TALLIES)
    assert sweep("--dry-run", *wider).stdout.startswith("4 new jobs, beside the sweep's 2:\n  sh -c 'echo 3y ")
    second = sweep(*wider)
    assert "added 4 jobs to the 2" in second.stderr
    order = ["1x", "2x", "3y", "3x", "2y", "1y"]
    assert [values["a"] + values["b"] for values in column(second, "params")] == order
    assert [Path(log).read_text().strip() for log in column(second, "log")] == order
    assert column(second, "start")[:2] == column(first, "start")
    for words in (wider, (), ("-p", "a=2", "-p", "b=y", *TALLIES)):
        assert "6 done, and nothing is left to run" in sweep(*words).stderr
    assert ran() == sorted(order)
    assert "a different sweep, with -p a -p b" in sweep("-p", "a=1", *TALLIES[:3], "echo {a}", status=2).stderr


def test_a_file_may_gain_lines_and_a_mended_line_is_a_new_job(sweep):
    sweep("--file", "-", input="echo a >> ran\nehco b >> ran", status=1)
    result = sweep("--file", "-", input="echo c >> ran\necho a >> ran\necho b >> ran")
    assert column(result, "state") == ["done", "failed", "done", "done"]
    assert ran() == ["a", "b", "c"]
    assert "a different sweep, with other lines" in sweep("--file", "-", input="true", status=2).stderr


def test_jobs_whose_values_are_left_out_do_not_run_until_they_are_given_again(sweep, gpuvane):
    launcher = gpuvane.start("sweep", "--dir", "s", "-j", 1, "-p", "i=1..4", *WAITS_FOR_GO)
    wait_until(Path("ran").exists)
    gpuvane.run("jobs", "cancel", 4)
    launcher.signal(signal.SIGINT)
    launcher.read_until(lambda line: "Ctrl-C" in line, "stderr")
    Path("go").touch()
    launcher.finish()
    fewer = sweep("-p", "i=1,3", *WAITS_FOR_GO)
    assert "cancelled 1 job whose values were left out" in fewer.stderr
    assert ran() == ["1", "3"]
    assert column(sweep("-p", "i=1..4", *WAITS_FOR_GO, status=1), "state") == ["done", "done", "done", "cancelled"]


def test_a_launcher_that_is_running_takes_the_new_jobs(sweep, gpuvane):
    first = gpuvane.start("sweep", "--dir", "s", "-p", "i=1", *WAITS_FOR_GO)
    wait_until(Path("ran").exists)
    assert "with other options" in sweep("--mem", "1G", "-p", "i=1,9", *WAITS_FOR_GO, status=2).stderr
    assert "takes them" in sweep("--detach", "-p", "i=2", *WAITS_FOR_GO).stderr
    third = gpuvane.start("sweep", "--dir", "s", "--format", "json", "-p", "i=1..3", *WAITS_FOR_GO)
    third.read_until(lambda line: "takes them" in line, "stderr")
    Path("go").touch()
    result = third.finish()
    assert (result.returncode, column(result, "state")) == (0, ["done"] * 3)
    assert first.finish().returncode == 0
    assert ran() == ["1", "2", "3"]


def test_a_launcher_of_version_0_1_is_given_no_jobs(sweep, gpuvane):
    first = gpuvane.start("sweep", "--dir", "s", "-p", "i=1", *WAITS_FOR_GO)
    wait_until(Path("ran").exists)
    with Path("s/journal").open("r+") as journal:
        journal.write(Path("s/journal").read_text().replace("@reads-more", "@not-known!"))
    assert "with an older gpuvane" in sweep("-p", "i=1,2", *WAITS_FOR_GO, status=2).stderr
    Path("go").touch()
    first.finish()


def test_a_journal_of_version_0_1_can_be_widened(sweep):
    Path("s").mkdir()
    records = ["gpuvane-sweep|1", "parameter|i|1|2", "shell|echo {i} >> ran", "jobs|2", "start|1|1", "end|1|exited|0|1"]
    Path("s/journal").write_text("".join(f"@{record}\n" for record in records).replace("|", "\t"))
    sweep("--file", "-", "-p", "i=0..2", input="echo {i} >> ran")
    assert ran() == ["0", "2"]


@pytest.mark.parametrize("detach", [(), ("--detach",)])
def test_with_nothing_left_to_run_it_says_how_to_run_it_again(sweep, gpuvane, detach):
    Path("x.sh").write_text("exit 1")
    sweep("--", "sh", "x.sh", status=1)
    Path("x.sh").write_text("echo mended >> ran")
    for status in (1, 0):
        said = sweep(*detach, "--", "sh", "x.sh", status=status).stderr
        assert "nothing is left to run" in said
        assert "background" not in said
        gpuvane.run(*said.split("`")[1].split()[1:])
        gpuvane.run("jobs", "wait", "s")
    assert ran() == ["mended"] * 2
