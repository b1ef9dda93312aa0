import ctypes
import time
from datetime import timedelta

import pytest

import gpuvane as gv
from support.programs import wait_until


def test_latest_is_there_at_once_and_follows_the_gpu(sim):
    with gv.watch(["utilization_percent"], "10ms") as watch:
        assert watch.latest().gpus[0].metrics == {"utilization_percent": 0}
        sim.change(0, utilization=70)
        wait_until(lambda: watch.latest().gpus[0].utilization_percent == 70)


def test_since_last_call_has_no_repeats_and_no_gaps(sim):
    seen = []
    with gv.watch("temperature_c", timedelta(milliseconds=2), keep=300) as watch:
        while len(seen) < 100:
            seen += watch.since_last_call()
    seen += watch.since_last_call()
    assert watch.since_last_call() == []
    times = [snapshot.elapsed_s for snapshot in seen]
    assert times == sorted(set(times)) == list(watch.to_pandas().elapsed_s)
    # The driver's own count. The last round may have been cut short.
    assert sim.calls()["nvmlDeviceGetTemperatureV"] - len(seen) in range(3)


def test_samples_that_outlived_keep_are_a_warning(sim):
    with gv.watch("temperature_c", 0.002, keep=0.02) as watch:
        wait_until(lambda: watch.latest().elapsed_s > 0.1)
    with pytest.warns(RuntimeWarning, match=r"\d+ samples were older than `keep`"):
        kept = watch.since_last_call()
    assert round(kept[-1].elapsed_s - kept[0].elapsed_s, 6) <= 0.02


def test_each_xid_error_is_given_once_and_not_to_a_later_watch(sim):
    with gv.watch("last_xid", 0.005) as watch:
        sim.xid(31)
        sim.xid(31)
        xids = []
        wait_until(lambda: xids.extend(x for s in watch.since_last_call() for x in s.gpus[0].xids) or len(xids) >= 2)
    assert xids == [31, 31]
    waits = sim.calls()["nvmlEventSetWait_v2"]
    sim.xid(43)
    sim.wait_for_calls("nvmlEventSetWait", waits + 1)
    with gv.watch("last_xid", 60) as later:
        assert later.latest().gpus[0].xids == []


@pytest.mark.parametrize("how", ["close", "drop"])
def test_sampling_ends_with_the_watch(sim, how):
    watch = gv.watch("temperature_c", 0.001)
    if how == "close":
        watch.close()
    else:
        del watch
    gv.snapshot("power_w")  # waits out a round that was under way
    before = sim.calls()
    time.sleep(0.05)
    assert sim.calls() == before


def test_sampling_goes_on_while_the_gil_is_held(sim):
    with gv.watch("temperature_c", 0.002) as watch, gv.monitor(interval=0.002) as run:
        watch.since_last_call()
        ctypes.PyDLL(None).usleep(500_000)  # unlike CDLL, this keeps the GIL
        during = watch.since_last_call()
    assert len(during) >= 5
    assert run.summary.samples >= 5
