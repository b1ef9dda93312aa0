"""The scorer and the generator of `make test-torch`, without PyTorch."""

import pytest

from torch_jobs.faults import draw_names, make_job
from torch_jobs.job import Truth
from torch_jobs.scoring import Score, conclude, judge, why_void

pytestmark = pytest.mark.release_only

STARVED = Truth("starved", ["loader_cpu", "too_few_cores"], [("data.py", 7)], busy=(0.01, 0.55))
HUNG = Truth("hung", lines=[("data.py", 7)], ranks=[1])
KEY_ERROR = Truth("died", ["unknown"])


def finding(kind, line=7, severity="warning", **keys):
    where = line and {"file": "/home/ml/data.py", "line": line, "function": "decode"}
    return {"kind": kind, "severity": severity, "message": kind, "where": where, **keys}


@pytest.mark.parametrize(
    ("truth", "findings", "grade"),
    [
        (STARVED, [finding("starved", cause="loader_cpu")], "right"),
        (STARVED, [finding("starved", cause="too_few_cores")], "right"),
        (STARVED, [], "missed"),
        (STARVED, [finding("starved", line=30, cause="unknown")], "missed"),
        (STARVED, [finding("starved", line=None, cause="loader_cpu")], "missed"),
        (STARVED, [finding("starved", line=8, cause="loader_cpu")], "wrong"),
        (STARVED, [finding("starved", line=None, cause="disk")], "wrong"),
        (STARVED, [finding("starved", cause="loader_cpu"), finding("starved", cause="python")], "wrong"),
        (STARVED, [finding("starved", cause="loader_cpu"), finding("hung")], "wrong"),
        (HUNG, [finding("hung", suspect_ranks=[1]), finding("died", cause="signal")], "right"),
        (HUNG, [finding("hung", suspect_ranks=[])], "missed"),
        (HUNG, [finding("hung", suspect_ranks=[0, 1])], "wrong"),
        (HUNG, [finding("hung", suspect_ranks=[1]), finding("imbalance")], "wrong"),
        (KEY_ERROR, [], "right"),
        (KEY_ERROR, [finding("died", cause="gpu_oom")], "wrong"),
        (Truth("healthy"), [finding("starved", severity="info", cause="unknown")], "right"),
        (Truth("healthy"), [finding("idle")], "false alarm"),
    ],
)
def test_grades(truth, findings, grade):
    assert judge(truth, findings, None).grade == grade


def test_what_was_told_live_counts():
    hang = [finding("hung", suspect_ranks=[1])]
    assert [judge(HUNG, hang, live).grade for live in ([], hang)] == ["missed", "right"]
    assert judge(Truth("healthy"), [], hang).grade == "false alarm"


def test_a_job_is_void_unless_its_own_output_bears_the_planting_out():
    assert [bool(why_void(STARVED, output)) for output in ["busy 0.3\n", "busy 0.9\n", ""]] == [False, True, True]
    assert [bool(why_void(HUNG, output)) for output in ["event\n", "event\nbusy 1\n", ""]] == [False, True, True]
    stats = [f"nr_periods 200\nnr_throttled {count}\n" for count in (180, 20)]
    assert [bool(why_void(STARVED, "busy 0.3\n", stat)) for stat in stats] == [False, True]


@pytest.mark.parametrize(
    ("counts", "passes"),
    [
        ({"right": 90, "missed": 8, "wrong": 2}, True),
        ({"right": 89, "missed": 11}, False),
        ({"right": 97, "wrong": 3}, False),
        ({"right": 100, "false alarm": 1}, False),
        ({"right": 2, "void": 1}, False),
        ({}, False),
    ],
)
def test_the_bar(counts, passes):
    grades = [grade for grade, count in counts.items() for _ in range(count)]
    scores = [Score(grade, "healthy" if grade == "false alarm" else "hung", "") for grade in grades]
    assert conclude(scores)[1] == passes


def test_jobs_are_valid_python_that_follows_from_their_names():
    for name in [name for seed in range(5) for name in draw_names(seed)]:
        files, _ = make_job(name).script.render()
        for file, text in files.items():
            compile(text, file, "exec")
        assert files == make_job(name).script.render()[0]


def test_the_truth_has_the_planted_line():
    job = make_job("rank_queues@0")
    ((file, line),) = job.truth.lines
    assert job.script.render()[0][file].splitlines()[line - 1].strip() == "results.get()"
