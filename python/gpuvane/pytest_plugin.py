"""Fails a test that leaks GPU memory or passes a ceiling.

Nothing loads this but `pytest_plugins = ["gpuvane.pytest_plugin"]` in conftest.py, or `-p gpuvane.pytest_plugin`.
"""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator

import pytest

from . import _native
from ._monitor import OwnMonitor, Run, make_settings
from ._summary import CheckFailed, Summary, describe_finding

_CHECKED = pytest.StashKey[tuple[Run, OwnMonitor, tuple[str, ...]]]()
_PROCESS_LIST_AGE_S = 0.1  # a sample may repeat a list of processes that is this old
_LONGEST_LAST_LOOK_S = 5


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        'gpuvane(*checks, **options): fail the test if a check trips, such as "memory_leak" (the default) or '
        '"max_memory>20G"; the options are those of gpuvane.monitor()',
    )


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if isinstance(item, pytest.Function) and item.get_closest_marker("gpuvane"):
            item.fixturenames = list(dict.fromkeys([*item.fixturenames, "gpu_monitor"]))


@pytest.fixture
def gpu_monitor(request: pytest.FixtureRequest) -> Iterator[Run]:
    """Monitors the test, and fails it on a leak or on the checks of its `gpuvane` mark."""
    __tracebackhide__ = True
    mark = request.node.get_closest_marker("gpuvane")
    checks = (mark and mark.args) or ("memory_leak",)
    options = {"interval": 0.05, "only_mine": True, **(mark.kwargs if mark else {})}
    monitor = OwnMonitor(make_settings(**options, tracks_progress=True))
    with Run(monitor) as run:
        request.node.stash[_CHECKED] = (run, monitor, checks)
        yield run
        del request.node.stash[_CHECKED]


# A check in the fixture's teardown would count as an error beside a test that had passed.
@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if _CHECKED not in item.stash:
        return (yield)
    run, monitor, checks = item.stash[_CHECKED]
    try:
        yield
    except Exception as error:
        run._end(error)
        _report_findings(item, run.summary)
        raise
    if not run._has_ended:
        _await_last_look(monitor)
    run.stop()
    try:
        run.summary.check(*checks)
    except (CheckFailed, _native.InputError) as failure:
        _report_findings(item, run.summary)
        raise pytest.fail.Exception(str(failure).replace("--fail-on ", "The check "), pytrace=False) from None


def _report_findings(item: pytest.Item, summary: Summary) -> None:
    """pytest prints the section with the failure. A test's own exception is only an info, and needs no retelling."""
    if texts := [describe_finding(finding) for finding in summary.findings if finding.severity != "info"]:
        item.add_report_section("call", "gpuvane", "\n".join(texts))


def _await_last_look(monitor: OwnMonitor) -> None:
    """A test may be shorter than the interval. What it has allocated, or left in PyTorch's cache, must still count."""
    wanted = time.time() + _PROCESS_LIST_AGE_S
    deadline = time.monotonic() + _LONGEST_LAST_LOOK_S
    while time.monotonic() < deadline and monitor.last_sampled() < wanted:
        time.sleep(0.01)
