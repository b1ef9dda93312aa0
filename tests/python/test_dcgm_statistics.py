import pytest

from gpuvane.dcgm import dcgm_structs, dcgmvalue, pydcgm
from support.dcgm import now_us
from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

NEVER = 3600 * 10**6
MIB = 1 << 20
ENERGY, REPLAYS, POWER_VIOLATION = 83, 94, 74  # NVML's fields


def counters(energy_mj, replays=0, violation_ns=0):
    values = {ENERGY: energy_mj, REPLAYS: replays, POWER_VIOLATION: violation_ns}
    return [{"id": field, "value": value} for field, value in values.items()]


def spread(summary):
    return summary.minValue, summary.maxValue, summary.average


def test_a_jobs_figures_cover_its_time_on_each_gpu(sim):
    sim.load({"model": "h100", "field": counters(1000)}, {"model": "h100", "utilization": 20, "field": counters(50)})
    group = pydcgm.DcgmHandle().GetSystem().GetDefaultGroup()
    group.stats.WatchJobFields(NEVER, 3600, 0)
    sim.change(0, utilization=40, memory_mib=3000, field=counters(5000, 2))
    began = now_us()
    group.stats.StartJobStats("job")
    sim.change(0, utilization=80, memory_mib=2000, field=counters(12000, 5, 7_000_000))
    sim.change(1, field=counters(550))
    group.stats.StopJobStats("job")
    ended = now_us()
    sim.change(0, utilization=0, field=counters(99000))

    info = group.stats.GetJobStats("job")
    first, second = info.gpus[: info.numGpus]
    assert (first.gpuId, first.energyConsumed, first.pcieReplays, first.powerViolationTime) == (0, 7000, 3, 7000)
    assert (spread(first.smUtilization), first.maxGpuMemoryUsed) == ((40, 80, 60), 3000 * MIB)
    assert (second.gpuId, second.energyConsumed, spread(second.smUtilization)) == (1, 500, (20, 20, 20))
    assert (info.summary.energyConsumed, spread(info.summary.smUtilization)) == (7500, (20, 80, 40))
    assert info.summary.powerUsage.average == pytest.approx(first.powerUsage.average + second.powerUsage.average)
    assert began <= info.summary.startTime < info.summary.endTime <= ended
    assert first.pcieRxBandwidth.average == dcgmvalue.DCGM_INT64_BLANK
    assert first.overallHealth == dcgmvalue.DCGM_INT32_BLANK  # nothing has checked it


def test_a_job_outlasts_the_kept_samples_and_has_its_xids_and_health(sim):
    sim.load({"model": "h100", "field": counters(0), "process": [{"pid": 4_000_001, "memory_mib": 100}]}, "geforce")
    handle = pydcgm.DcgmHandle()
    group = handle.GetSystem().GetDefaultGroup()
    group.stats.WatchJobFields(NEVER, 0, 1)
    group.health.Set(dcgm_structs.DCGM_HEALTH_WATCH_MEM)
    group.stats.StartJobStats("job")
    sim.change(0, field=counters(900))
    handle.GetSystem().UpdateAllFields(1)
    sim.xid(48, gpu=0)
    wait_until(lambda: (gpu := group.stats.GetJobStats("job").gpus[0]).numXidCriticalErrors and gpu.incidentCount)
    info = group.stats.GetJobStats("job")
    assert (info.gpus[0].energyConsumed, info.gpus[0].computePids[0].pid) == (900, 4_000_001)
    assert (info.summary.overallHealth, info.gpus[1].overallHealth, info.summary.systems[0].system) == (20, 0, 0x10)
    assert (info.gpus[0].eccDoubleBit, info.summary.eccDoubleBit) == (0, dcgmvalue.DCGM_INT32_BLANK)


def test_jobs_need_no_watch_and_have_distinct_names(sim):
    stats = pydcgm.DcgmHandle().GetSystem().GetDefaultGroup().stats
    for name in "abc":
        stats.StartJobStats(name)
    assert stats.GetJobStats("a").summary.powerUsage.maxValue == 69.85
    with pytest.raises(dcgm_structs.DCGMError_DuplicateKey):
        stats.StartJobStats("a")
    for remove, name in ((lambda: stats.RemoveJob("a"), "a"), (stats.RemoveAllJobs, "b")):
        stats.GetJobStats(name)
        remove()
        with pytest.raises(dcgm_structs.DCGMError_NoData, match=f"no job '{name}'"):
            stats.GetJobStats(name)


def test_a_process_has_the_figures_of_its_life(sim):
    other = {"pid": 4_000_002, "memory_mib": 300}
    sim.load("h100", {"model": "h100", "field": counters(0), "process": [other]})
    handle = pydcgm.DcgmHandle()
    stats = handle.GetSystem().GetDefaultGroup().stats
    with pytest.raises(dcgm_structs.DCGMError_NotWatched):
        stats.GetPidInfo(4_000_001)
    stats.WatchPidFields(NEVER, 3600, 0)
    with pytest.raises(dcgm_structs.DCGMError_NoData, match="has not been seen"):
        stats.GetPidInfo(4_000_001)

    began = now_us()
    for memory_mib, energy_mj in ((5000, 1000), (2000, 4000)):
        process = {"pid": 4_000_001, "memory_mib": memory_mib, "utilization": 60}
        sim.change(1, process=[process, other], field=counters(energy_mj))
        assert stats.GetPidInfo(4_000_001).summary.endTime == 0
    sim.change(1, process=[other], field=counters(9000))
    info = stats.GetPidInfo(4_000_001)
    (gpu,) = info.gpus[: info.numGpus]
    assert (info.pid, gpu.gpuId, gpu.energyConsumed, gpu.maxGpuMemoryUsed) == (4_000_001, 1, 3000, 5000 * MIB)
    assert (gpu.processUtilization.smUtil, gpu.otherComputePids[: gpu.numOtherComputePids]) == (60, [4_000_002])
    assert began <= info.summary.startTime < info.summary.endTime < now_us()


def test_a_process_that_was_seen_once_has_used_an_unknown_energy(sim):
    sim.load({"model": "h100", "field": counters(0)})
    stats = pydcgm.DcgmHandle().GetSystem().GetDefaultGroup().stats
    stats.WatchPidFields(NEVER, 3600, 0)
    sim.change(0, process=[{"pid": 4_000_001, "memory_mib": 5000}], field=counters(1000))
    summary = stats.GetPidInfo(4_000_001).summary
    assert (summary.energyConsumed, summary.maxGpuMemoryUsed) == (dcgmvalue.DCGM_INT64_BLANK, 5000 * MIB)
