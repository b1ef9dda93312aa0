import base64
import contextlib
import json
import os
import re
import signal
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import gpuvane as gv
from support.programs import wait_until


def wait_for_samples(sim, count=3):
    """Waits until a monitor of one GPU has taken more samples."""
    reads = sim.calls()["nvmlDeviceGetUtilizationRates"]
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", reads + count + 1)


@pytest.mark.quick_driver
def test_a_run_gives_statistics_phases_and_energy_and_records_them(sim, gpuvane, tmp_path):
    sim.load("l40s", "h100")
    job = sim.workload("alloc=10G", "load=100", visible=1)
    with gv.monitor(gpus=[1], interval=0.01, output=tmp_path / "run.gpv") as run:
        run.phase("train")
        wait_for_samples(sim)
        with pytest.raises(gv.Error, match="still going on"):
            _ = run.summary
        with run.phase("eval"):
            wait_for_samples(sim)  # one that began before the mark may still be reading
            job.do("alloc=5G")
            wait_for_samples(sim)
            job.do("free=5G")
            wait_for_samples(sim)
        wait_for_samples(sim)

    summary = run.summary
    (gpu,) = summary.gpus
    assert (gpu.index, gpu.stats["utilization_percent"].mean, gpu.stats["memory_used_mib"].max) == (1, 100, 15360)
    train, evaluation = summary.phases["train"], summary.phases["eval"]
    assert (train.times, train.gpus[0].max_memory_used_mib) == (2, 10240)
    assert (evaluation.times, evaluation.gpus[0].max_memory_used_mib) == (1, 15360)
    # A fully loaded simulated H100 draws 631.95 W. A read can lag its tick.
    assert summary.energy_j == pytest.approx(631.95 * summary.duration_s, abs=631.95 * 0.15)
    assert summary.energy_j > 0
    assert summary.to_dict() == gpuvane.json("report", tmp_path / "run.gpv")
    assert str(summary) == gpuvane.run("report", tmp_path / "run.gpv").stdout
    assert gv.load(tmp_path / "run.gpv").summary.to_dict() == summary.to_dict()


def test_time_outside_all_phase_blocks_belongs_to_no_phase(sim, tmp_path):
    with gv.monitor(interval=0.005, output=tmp_path / "run.gpv") as run:
        with run.phase("a"):
            wait_for_samples(sim)
        wait_for_samples(sim)
    assert list(run.summary.phases)[-2:] == ["a", "(between phases)"]
    phases = gv.load(tmp_path / "run.gpv").to_pandas().phase
    assert list(phases.dropna().unique()) == ["a"]
    assert phases.isna().iloc[-1]

    with gv.monitor(interval=60) as run:
        for name in "ab":
            with run.phase(name):
                pass
    assert list(run.summary.phases) == ["(before the first mark)", "a", "b"]


def test_findings_are_typed_and_can_fail_a_check(sim):
    with gv.monitor(interval=0.01) as run, gv.watch("last_xid", 0.01) as watch:
        sim.xid(79)
        wait_until(lambda: watch.latest().gpus[0].last_xid == 79)
        wait_for_samples(sim)
    (finding,) = run.summary.findings
    assert (finding.kind, finding.gpu, finding.severity) == ("xid", 0, "critical")
    assert run.summary.start <= finding.start <= run.summary.end
    run.summary.check("max_memory>1G")
    with pytest.raises(gv.CheckFailed, match="'xid' tripped"):
        run.summary.check("max_memory>1G", "xid")
    with pytest.warns(RuntimeWarning, match="too short"):
        run.summary.check("memory_leak")
    with pytest.raises(gv.InputError, match="bogus"):
        run.summary.check("bogus")


def test_a_check_on_something_unknown_fails(sim):
    sim.load("h200-mig")
    with gv.monitor() as run:
        pass
    assert run.summary.gpus[0].stats["utilization_percent"].mean is None
    with pytest.raises(gv.CheckFailed, match="avg_utilization"):
        run.summary.check("avg_utilization<50")


def test_only_mine_leaves_other_peoples_gpus_out_of_the_checks(sim):
    sim.load({"model": "h100", "process": [{"pid": 1, "memory_mib": 70000}]}, "h100")
    sim.workload("alloc=1G", visible=1)
    with gv.monitor(interval=0.01, only_mine=True) as mine, gv.monitor(interval=0.01) as whole:
        wait_for_samples(sim, 12)
    mine.summary.check("max_memory>2G")
    with pytest.raises(gv.CheckFailed):
        mine.summary.check("max_memory>0.5G")
    with pytest.raises(gv.CheckFailed):
        whole.summary.check("max_memory>2G")


def test_the_summary_renders_in_a_notebook_and_names_stay_text(sim):
    with gv.monitor(interval=0.005) as run:
        run.phase("<script>x</script>\udc80")
        wait_for_samples(sim)
    html = run.summary._repr_html_()
    assert "<script" not in html
    assert "&lt;script&gt;x" in html
    chart = ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)', html)[1]))
    assert "Utilization" in "".join(chart.itertext())
    assert run.summary.to_html().lower().startswith("<!doctype html>")


def test_an_existing_file_is_kept_unless_overwriting_really_starts(sim, tmp_path):
    path = tmp_path / "run.gpv"
    path.write_text("precious")
    with pytest.raises(gv.InputError, match="overwrite=True"):
        gv.monitor(output=path)
    with pytest.raises(gv.InputError, match="no GPU 7"):
        gv.monitor(gpus=7, output=path, overwrite=True)
    assert path.read_text() == "precious"
    gv.monitor(output=path, overwrite=True).stop()
    assert gv.load(path).summary.samples >= 1


def test_a_full_disk_is_a_warning_and_the_summary_survives(sim):
    with pytest.warns(RuntimeWarning, match="No space left"), gv.monitor(output="/dev/full") as run:
        pass
    assert run.summary.samples >= 1


def test_an_exception_passes_through_and_the_run_is_complete(sim, tmp_path):
    with pytest.raises(ZeroDivisionError), gv.monitor(output=tmp_path / "run.gpv") as run:
        _ = 1 / 0
    assert gv.load(tmp_path / "run.gpv").summary.samples == run.summary.samples


def test_mark_reaches_the_monitors_inside_and_the_one_around(sim, gpuvane, script, tmp_path):
    gv.mark("nobody listens")
    command = script("""
        import gpuvane
        with gpuvane.monitor() as run:
            gpuvane.mark("everywhere")
            run.phase("inside")
        print(*run.summary.phases, sep=",")
    """)
    inner = gpuvane.run("monitor", "-o", tmp_path / "outer.gpv", "--", *command).stdout.strip().split(",")
    outer = [phase["name"] for phase in gpuvane.json("report", tmp_path / "outer.gpv")["phases"]]
    assert inner[-2:] == ["everywhere", "inside"]
    assert outer[-1] == "everywhere"


LOG = """\
timestamp, index, utilization.gpu [%], memory.used [MiB]
2026/03/01 10:00:00.000, 0, 10 %, 100 MiB
2026/03/01 10:00:00.000, 1, [N/A], 200 MiB
2026/03/01 10:00:02.500, 0, 30 %, 300 MiB
2026/03/01 10:00:02.500, 1, 40 %, 400 MiB
"""


def test_a_log_loads_into_pandas_with_unknowns_as_nan(tmp_path):
    (tmp_path / "gpu.csv").write_text(LOG)
    log = gv.load(tmp_path / "gpu.csv")
    table = log.to_pandas()
    assert list(table.gpu) == [0, 1, 0, 1]
    assert list(table.utilization_percent.fillna(-1)) == [10, -1, 30, 40]
    assert list(table.memory_used_mib) == [100, 200, 300, 400]
    assert list(table.elapsed_s) == [0, 0, 2.5, 2.5]
    assert table.time.iloc[-1].isoformat() == "2026-03-01T10:00:02.500000+00:00"
    assert set(table.state) == {"ok"}
    table.loc[0, "memory_used_mib"] = 0  # the table is the caller's own
    assert log.summary.gpus[0].stats["utilization_percent"].mean == 20
    assert log.summary.energy_j is None


def test_a_log_without_times_or_a_header_takes_them_as_arguments(tmp_path):
    (tmp_path / "bare.csv").write_text("0, 5, 100\n0, 7, 200\n")
    table = gv.load(
        tmp_path / "bare.csv", columns=["index", "utilization.gpu", "memory.used"], interval="2s"
    ).to_pandas()
    assert (list(table.utilization_percent), list(table.elapsed_s)) == ([5, 7], [0, 2])
    assert table.time.isna().all()


def test_loading_says_what_is_wrong(sim, tmp_path):
    with pytest.raises(FileNotFoundError):
        gv.load(tmp_path / "absent.gpv")
    (tmp_path / "empty.csv").touch()
    with pytest.raises(gv.InputError, match=r"empty\.csv: "):
        gv.load(tmp_path / "empty.csv")

    path = tmp_path / "run.gpv"
    gv.monitor(output=path).stop()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.warns(RuntimeWarning, match=r"run\.gpv: "):
        damaged = gv.load(path)
    sys.modules["pandas"] = None
    with pytest.raises(ImportError, match="pip install pandas"):
        damaged.to_pandas()


def test_a_crash_in_nvml_does_not_reach_the_job(sim):
    with gv.monitor(interval=0.05) as run:
        assert str(sim.library) not in Path("/proc/self/maps").read_text()
        with pytest.raises(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
        starts = sim.calls()["nvmlInit_v2"]
        sim.fault("crash", function="nvmlDeviceGetPowerUsage")
        sim.wait_for_calls("nvmlInit", starts + 1)
        sim.heal()
        sim.change(0, memory_mib=7000)
        sim.wait_for_calls("nvmlDeviceGetPowerUsage", sim.calls()["nvmlDeviceGetPowerUsage"] + 4)
    assert run.summary.gpus[0].stats["memory_used_mib"].max == 7000


@pytest.mark.quick_driver
def test_a_monitor_watches_its_own_process_tree(sim, tmp_path):
    sim.load("h100")
    child = sim.workload("alloc=2G")
    with open(os.devnull, "wb") as sink:
        sink.write(bytes(64 << 20))  # before the run, so it does not count
        with gv.monitor(interval=0.1, output=tmp_path / "run.gpv") as run:
            run.phase("train")
            wait_for_samples(sim)
            sink.write(bytes(16 << 20))
            wait_for_samples(sim, 12)

    uses = {process.pid: process for process in run.summary.job.processes}
    assert uses[child.pid].parent == os.getpid()
    assert os.getppid() not in uses
    assert uses[os.getpid()].written_mib == pytest.approx(16, abs=2)

    recording = gv.load(tmp_path / "run.gpv")
    job, table = recording.job_to_pandas(), recording.processes_to_pandas()
    assert job.allowed_cores.iloc[-1] == len(os.sched_getaffinity(0))
    assert job.processes.sum() == len(table)
    own = table[table.pid == os.getpid()]
    assert own.written_mib.max() - own.written_mib.min() == pytest.approx(uses[os.getpid()].written_mib, abs=1e-3)
    assert own.phase.iloc[-1] == "train"
    assert any(line.startswith(("programs.py:", "simulator.py:")) for line in own["where"].dropna())


def test_a_log_has_no_job(tmp_path):
    (tmp_path / "log.csv").write_text("utilization.gpu [%]\n10 %\n")
    log = gv.load(tmp_path / "log.csv")
    assert log.summary.job is None
    assert log.job_to_pandas().empty
    assert list(log.processes_to_pandas().pid) == []


@pytest.mark.quick_driver
def test_no_file_of_a_child_stays_open_between_samples(sim, gpuvane, tmp_path):
    def open_in_proc():
        targets = []
        for name in os.listdir("/proc/self/fd"):
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(f"/proc/self/fd/{name}"))
        return [target for target in targets if re.match(r"/proc/\d+/(mem|stat|schedstat|io|wchan)$", target)]

    def has_a_stack():
        lines = gpuvane.run("report", tmp_path / "run.gpv", "--format", "jsonl", status=None).stdout.splitlines()
        jobs = [json.loads(line).get("job") or {} for line in lines]
        return any(each["pid"] == child and "where" in each for job in jobs for each in job.get("processes", []))

    sim.workload("alloc=1G")
    if (child := os.fork()) == 0:
        time.sleep(600)
        os._exit(0)
    try:
        with gv.monitor(interval=0.1, output=tmp_path / "run.gpv"):
            wait_until(has_a_stack)
            wait_until(lambda: not open_in_proc())
    finally:
        os.kill(child, signal.SIGKILL)
