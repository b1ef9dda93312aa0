"""The keys of every kind of finding. See test_interface.py for how promises are kept and added."""

import re
from pathlib import Path

import pytest
from compatibility.test_interface import check_promises, keys_of, troubled_log

from support.logs import gpu, write_log

FIXTURES = Path(__file__).parent / "fixtures"
BUSY = {"utilization_percent": 95, "memory_used_mib": 9000, "memory_total_mib": 80000}

pytestmark = pytest.mark.release_only


def log_of_bad_cards(path):
    """A card that is lost, one that stalls for a while, one that its hardware slows, and one that uses few SMs."""

    def cards(second):
        return [
            gpu(0, **BUSY) if second < 50 else {**gpu(0), "state": "lost", "error": "GPU is lost"},
            {**gpu(1), "state": "unresponsive"} if 20 <= second < 30 else gpu(1, **BUSY),
            gpu(2, **BUSY, throttle_reasons=0x48),
            gpu(3, **BUSY, sm_active_percent=5, tensor_active_percent=1, dram_active_percent=2),
        ]

    return write_log(path, ((second, cards(second)) for second in range(60)))


def log_of_an_uneven_job(path):
    """One command on two cards, of which the second has little to do, and dips regularly on the first."""

    def cards(second):
        loads = [10 if second % 10 == 0 else 95, 30]
        return [
            gpu(index, processes={"train": 9000}, **{**BUSY, "utilization_percent": load})
            for index, load in enumerate(loads)
        ]

    return write_log(path, ((second, cards(second)) for second in range(120)))


@pytest.fixture
def findings(gpuvane, tmp_path):
    logs = [write(tmp_path / write.__name__) for write in (troubled_log, log_of_bad_cards, log_of_an_uneven_job)]
    runs = [*logs, *sorted(FIXTURES.glob("recording-*.gpv"))]
    return [finding for run in runs for finding in gpuvane.json("report", run)["findings"]]


def test_the_keys_of_findings(findings):
    check_promises("findings.txt", keys_of(findings, "findings"))


def test_every_kind_is_among_them(gpuvane, findings):
    refusal = gpuvane.run("report", FIXTURES / "recording-v1.gpv", "--fail-on", "?", status=2).stderr
    kinds = re.search(r"kind of finding \((.*?)\)", refusal)[1].split(", ")
    assert {finding["kind"] for finding in findings} == set(kinds)
