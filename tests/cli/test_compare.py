"""What `compare` must not be fooled by, and its groups of runs."""

import math
import shutil
import statistics
from pathlib import Path

import pytest

from support.logs import gpu, write_log
from support.programs import wait_until

pytestmark = pytest.mark.quick_driver


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def record(sim, gpuvane):
    """Starts a monitored job, and returns once the recording has seen it take its memory. It ends with its stdin."""

    def start(name, gib, *options):
        monitor = gpuvane.start("monitor", "-i", "0.02", "-o", name, *options, "--", sim.workload_path, "stdin")
        monitor.write(f"alloc={gib}G\n")

        def has_memory():
            text = gpuvane.run("report", name, "--brief", status=None).stdout
            return f"{gib * 1024} MiB (the job's own)" in text

        wait_until(has_memory)
        return monitor

    return start


def squeezed(text):
    return " ".join(text.split())


def test_a_neighbour_does_not_hide_that_the_job_grew(sim, gpuvane, record):
    neighbour = sim.workload("alloc=20G")
    record("before.gpv", 40).finish()
    neighbour.finish()
    record("after.gpv", 50).finish()

    result = gpuvane.run("compare", "before.gpv", "after.gpv", "--fail-on", "max_memory>+5%", status=3)
    assert "25% more GPU memory" in result.stdout.splitlines()[2]
    assert "| Max Mem Used (job) | 40960 MiB | 51200 MiB (+25%) |" in squeezed(result.stdout)
    comparison = gpuvane.json("compare", "before.gpv", "after.gpv")
    assert comparison["runs"][1]["change_percent"]["max_memory_used_mib"] == 25
    assert [comparison["figures_of"][key] for key in ("max_memory_used_mib", "energy_j")] == ["job", "card"]

    # A log has only the card's memory, and the recording's includes the neighbour.
    write_log(Path("log.jsonl"), [(second, [gpu(memory_used_mib=51200)]) for second in range(5)])
    result = gpuvane.run("compare", "before.gpv", "log.jsonl", "--fail-on", "max_memory>+5%", status=2)
    assert "| Max Mem Used | 61440 MiB | 51200 MiB" in squeezed(result.stdout)
    assert "whole card's" in result.stdout


def test_a_run_that_failed_or_was_partly_measured_passes_no_check(sim, gpuvane, record):
    def check(*files, status):
        return gpuvane.run("compare", *files, "--fail-on", "max_memory>+5%", status=status)

    record("good.gpv", 1).finish()
    check("good.gpv", "good.gpv", status=0)

    failing = record("bad.gpv", 1)
    assert "still going" in check("good.gpv", "bad.gpv", status=2).stdout
    assert failing.finish("exit=7\n").returncode == 7
    result = check("good.gpv", "bad.gpv", status=2)
    assert "bad.gpv cannot be judged, because its command failed with status 7" in result.stdout
    assert "bad.gpv is no baseline" in check("bad.gpv", "good.gpv", status=2).stderr
    assert "status 7" in check("good.gpv", "bad.gpv", "--to", "0.3", status=2).stderr

    Path("cut.gpv").write_bytes(Path("good.gpv").read_bytes()[:-10])
    assert "because its recording is cut short" in check("good.gpv", "cut.gpv", status=2).stdout

    gpuvane.run("monitor", "-i", "0.01", "-n", "2", "-o", "part.gpv", "--", sim.workload_path, "alloc=1G", "sleep=1")
    assert "without being sampled" in check("good.gpv", "part.gpv", status=2).stdout


OLD_S = [100, 102, 99, 101]
NEW_S = [110, 113, 111, 109]


@pytest.fixture
def groups(tmp_path):
    """Logs of runs that were made in turns. The new ones take a tenth longer, in the same memory."""
    for name, durations, offset in (("old", OLD_S, 0), ("new", NEW_S, 200)):
        for run, duration in enumerate(durations):
            start = 400 * run + offset
            samples = [(start + s, [gpu(memory_used_mib=1000, power_w=100)]) for s in range(duration + 1)]
            write_log(tmp_path / f"{name}-{run}.jsonl", samples)
    return [f"old-{run}.jsonl" for run in range(4)] + ["vs"] + [f"new-{run}.jsonl" for run in range(4)]


def test_groups_get_the_verdicts_of_bench(gpuvane, groups):
    result = gpuvane.json("compare", *groups)
    assert [[run["duration_s"] for run in group["runs"]] for group in result["commands"]] == [OLD_S, NEW_S]
    assert [group["name"] for group in result["commands"]] == ["old-*", "new-*"]
    changes = {change["measure"]: change for change in result["comparisons"]}
    assert (changes["duration_s"]["verdict"], changes["max_memory_used_mib"]["verdict"]) == ("higher", "same")
    ratio = statistics.geometric_mean(NEW_S) / statistics.geometric_mean(OLD_S)
    assert math.isclose(changes["duration_s"]["change_percent"], 100 * (ratio - 1), abs_tol=1e-3)
    assert changes["duration_s"]["low_percent"] < 10 < changes["duration_s"]["high_percent"]
    assert (result["paired"], result["notes"]) == (False, [])
    assert gpuvane.json("compare", *groups, "--margin", "20")["comparisons"][0]["verdict"] == "same"
    assert "new-\\* is slower than old-\\*" in gpuvane.run("compare", *groups).stdout.splitlines()[2]


@pytest.mark.parametrize(
    ("check", "status"),
    [("duration>+2%", 3), ("duration>+10%", 0), ("max_power>+1%", 0), ("max_power>90", 3), ("avg_temperature>+1", 2)],
)
def test_a_check_on_groups_trips_only_on_a_clear_verdict(gpuvane, groups, check, status):
    gpuvane.run("compare", *groups, "--fail-on", check, status=status)


def test_the_margin_holds_for_single_runs_too(gpuvane, groups):
    runs = ("old-0.jsonl", "new-0.jsonl")
    assert "took 10% more time" in gpuvane.json("compare", *runs)["answer"]
    assert "within 12.5% of old-0.jsonl in time" in gpuvane.json("compare", *runs, "--margin", "12.5")["answer"]


def test_a_group_is_named_by_whole_characters(gpuvane, groups):
    for source, name in zip(groups, ["caf\u00e9", "caf\u00e8"], strict=False):
        shutil.copy(source, name)
    assert gpuvane.json("compare", "caf\u00e9", "caf\u00e8", "vs", "new-*")["commands"][0]["name"] == "caf*"


def test_two_runs_are_too_few_for_a_verdict(gpuvane, groups):
    result = gpuvane.run("compare", *groups[2:7], "--fail-on", "duration>+2%", status=2)
    assert "at least 3 runs" in result.stderr


def test_groups_that_were_not_made_in_turns_get_a_note(gpuvane, groups):
    assert "one after another" in gpuvane.run("compare", "*-[01].jsonl", "*-[23].jsonl").stdout


def test_a_pattern_or_a_directory_is_a_group(gpuvane, groups, tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        for path in tmp_path.glob(f"{name}-*"):
            shutil.copy(path, tmp_path / name / f"{path.stem}.gpv")
    expected = gpuvane.json("compare", *groups)["comparisons"]
    assert gpuvane.json("compare", "old-*", "new-*")["comparisons"] == expected
    assert gpuvane.json("compare", "old", "new")["comparisons"] == expected


def test_a_file_keeps_its_name_whatever_that_looks_like(gpuvane, groups):
    for name in ("vs", "run[1]*"):
        shutil.copy(groups[0], name)
    assert [run["name"] for run in gpuvane.json("compare", groups[0], "vs", "run[1]*")["runs"]][1:] == ["vs", "run[1]*"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("old-* vs", "both sides"),
        ("vs old-*", "both sides"),
        ("old-* vs vs new-*", "both sides"),
        ("old-* old-1.jsonl vs new-*", "old-1.jsonl is in one group twice"),
        ("old-* ./old-1.jsonl vs new-*", "old-1.jsonl is in one group twice"),
        ("*.jsonl new-*", "new-0.jsonl is in two groups"),
        ("old-* none-*", "no file matches none-*"),
        ("old-* .", "has no recordings"),
        ("old-* new-* --margin much", "not a percentage"),
    ],
)
def test_bad_groups_are_refused(gpuvane, groups, words, message):
    assert message in gpuvane.run("compare", *words.split(), status=2).stderr
