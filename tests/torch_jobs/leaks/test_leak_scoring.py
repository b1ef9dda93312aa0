"""The scorer and the generator of leaking scripts, without PyTorch."""

import pytest

from torch_jobs.leaks import held_back, kinds
from torch_jobs.leaks.scoring import conclude, judge, why_void

pytestmark = pytest.mark.release_only

PLANTED = [("train.py", 7)]


def leak(layer="tensors", line=None):
    return {"layer": layer, "where": line and {"file": "/home/ml/train.py", "line": line}}


@pytest.mark.parametrize(
    ("planted", "findings", "grade"),
    [
        (PLANTED, [leak(line=7)], "named"),
        (PLANTED, [leak(line=7), leak(line=8)], "wrong line"),
        (PLANTED, [leak()], "missed"),
        (PLANTED, [], "missed"),
        ([], [leak("cache")], "quiet"),
        ([], [leak()], "false alarm"),
        ([], [leak(None)], "false alarm"),
    ],
)
def test_grades(planted, findings, grade):
    assert judge(planted, findings)[0] == grade


@pytest.mark.parametrize(
    ("others", "passes"),
    [(["missed"], True), (["missed", "wrong line"], False), (["false alarm"], False), (["void"] * 2, False)],
)
def test_it_passes_with_nine_in_ten_named_and_no_false_alarm(others, passes):
    assert conclude(["named"] * 9 + ["quiet", *others])[1] == passes


def test_a_script_that_did_not_leak_or_did_not_end_is_void():
    assert not why_void([10.0 * step for step in range(40)], 40, leaks=True)
    assert why_void([500.0] * 40, 40, leaks=True)
    assert why_void([500.0] * 39, 40, leaks=False)


@pytest.mark.parametrize("module", [kinds, held_back])
def test_every_script_compiles_and_only_those_that_leak_have_a_planted_line(module):
    for plant in module.LEAKING + module.HEALTHY:
        for seed in range(4):
            files, planted = kinds.make_script(plant, seed, 24, leaks=plant in module.LEAKING).render()
            assert bool(planted) == (plant in module.LEAKING), plant
            for name, text in files.items():
                compile(text, name, "exec")
