"""Groups, entities, raw values, attributes and configuration."""

import ctypes
import json

import pytest

from gpuvane.dcgm import dcgm_agent, dcgm_agent_internal, dcgm_field_helpers, dcgm_structs, dcgmvalue, pydcgm
from gpuvane.dcgm.dcgm_structs import c_dcgmGroupEntityPair_t as Pair
from gpuvane.dcgm.DcgmDiag import DcgmDiag
from gpuvane.dcgm.DcgmReader import DcgmReader
from support.dcgm import inject, now_us

pytestmark = pytest.mark.quick_driver

GPU, GPU_INSTANCE, COMPUTE_INSTANCE = 1, 4, 5
NAME, UUID, TEMPERATURE, POWER, PIDS, XID, TOTAL, USED = 50, 54, 150, 155, 221, 230, 250, 252
UNREAD_TEXT, UNREAD_INTEGER, UNREAD_REAL, UNREAD_BLOB = 82, 301, 1017, 60
NEVER = 3600 * 10**6


def test_groups_are_seen_by_all_handles_and_end_with_their_own(sim):
    owner, other = pydcgm.DcgmHandle(), pydcgm.DcgmHandle(ipAddress="localhost")
    before = other.GetSystem().GetAllGroupIds()
    group, fields = (
        owner.GetSystem().GetGroupWithGpuIds("g", [0]),
        pydcgm.DcgmFieldGroup(owner, "f", [TEMPERATURE, POWER]),
    )
    assert other.GetSystem().GetAllGroupIds() == [*before, group.GetId()]
    samples = pydcgm.DcgmGroup(other, groupId=group.GetId()).samples
    samples.WatchFields(fields, NEVER, 0, 0)
    assert samples.GetLatest(fields).values[0][TEMPERATURE][0].value == 41

    info = dcgm_agent.dcgmFieldGroupGetInfo(other.handle, fields.fieldGroupId)
    assert (info.fieldGroupName, info.fieldIds[: info.numFieldIds]) == ("f", [TEMPERATURE, POWER])
    every = other.GetSystem().GetAllFieldGroups()
    assert (every.numFieldGroups, every.fieldGroups[0].fieldGroupId) == (1, fields.fieldGroupId.value)
    owner.Shutdown()
    assert other.GetSystem().GetAllGroupIds() == before
    with pytest.raises(dcgm_structs.DCGMError_NoData):
        dcgm_agent.dcgmFieldGroupGetInfo(other.handle, fields.fieldGroupId)


def test_a_field_groups_name_is_taken_while_it_lives(sim):
    handle = pydcgm.DcgmHandle(ipAddress="localhost", persistAfterDisconnect=True)
    first = pydcgm.DcgmFieldGroup(handle, "name", [POWER])
    with pytest.raises(dcgm_structs.DCGMError_DuplicateKey):
        pydcgm.DcgmFieldGroup(handle, "name", [POWER])
    dropped = first.fieldGroupId
    del first
    with pytest.raises(dcgm_structs.DCGMError_NoData):
        dcgm_agent.dcgmFieldGroupGetInfo(handle.handle, dropped)
    second = pydcgm.DcgmFieldGroup(handle, "name", [TEMPERATURE])
    later = pydcgm.DcgmHandle()
    assert later.GetSystem().GetFieldGroupIdByName("name") is None
    handle.Shutdown()
    found = pydcgm.DcgmFieldGroup(later, fieldGroupId=later.GetSystem().GetFieldGroupIdByName("name"))
    assert (found.name, found.fieldIds, found.fieldGroupId) == ("name", [TEMPERATURE], second.fieldGroupId)


def test_the_default_group_cannot_be_changed(sim):
    handle = pydcgm.DcgmHandle()
    group = handle.GetSystem().GetDefaultGroup()
    with pytest.raises(pydcgm.DcgmException):
        group.RemoveGpu(0)
    with pytest.raises(dcgm_structs.DCGMError_NotConfigured):
        dcgm_agent.dcgmGroupDestroy(handle.handle, group.GetId())
    group.Delete()
    assert group.GetEntities() == [Pair(GPU, 0)]


def test_mig_instances_are_entities(sim):
    """The simulated H200 has GPU instances 2, 3, 9 and 10, and the first has two compute instances."""
    sim.load("h100", {"model": "h200-mig", "process": [{"pid": 4_000_001, "memory_mib": 1000, "mig_device": 1}]})
    nv = sim.pynvml()
    devices = [nv.nvmlDeviceGetMigDeviceHandleByIndex(nv.nvmlDeviceGetHandleByIndex(1), slot) for slot in range(5)]
    handle = pydcgm.DcgmHandle()
    hierarchy = dcgm_agent.dcgmGetGpuInstanceHierarchy(handle.handle)
    assert [
        (
            row.entity.entityGroupId,
            row.entity.entityId,
            row.parent.entityId,
            row.info.nvmlInstanceId,
            row.info.nvmlProfileSlices,
        )
        for row in hierarchy.entityList[: hierarchy.count]
    ][:5] == [(4, 8, 1, 2, 3), (5, 8, 8, 2, 1), (5, 9, 8, 2, 2), (4, 9, 1, 3, 2), (5, 10, 9, 3, 2)]
    assert handle.GetSystem().discovery.GetEntityGroupEntities(GPU_INSTANCE, True) == [8, 9, 10, 11]

    group = pydcgm.DcgmGroup(handle, groupName="all", groupType=dcgm_structs.DCGM_GROUP_DEFAULT_ENTITIES)
    assert group.GetGpuIds() == [0, 1]
    reader = DcgmReader(fieldIds=[UUID, TOTAL, USED, POWER, PIDS, 1004], entities=group.GetEntities())
    latest = reader.GetLatestEntityValuesAsFieldIdDict()
    for position, device in enumerate(devices):
        values, memory = latest[COMPUTE_INSTANCE][8 + position], nv.nvmlDeviceGetMemoryInfo(device)
        assert (values[UUID], values[TOTAL]) == (nv.nvmlDeviceGetUUID(device), memory.total >> 20)
        assert (values[USED], values[POWER]) == (pytest.approx(memory.used >> 20, abs=1), latest[GPU][1][POWER])
        assert 1004 not in values
    assert [values[TOTAL] for values in latest[GPU_INSTANCE].values()] == [71424, 33280, 16384, 16384]
    users = [(kind, number) for kind, each in latest.items() for number, values in each.items() if PIDS in values]
    assert users == [(GPU, 1), (GPU_INSTANCE, 8), (COMPUTE_INSTANCE, 9)]
    assert list(reader.GetLatestGpuValuesAsFieldIdDict()) == [0, 1]

    inject(handle, USED, 7, now_us() + NEVER, gpu=9, kind=GPU_INSTANCE)
    latest = reader.GetLatestEntityValuesAsFieldIdDict()
    assert latest[GPU_INSTANCE][9][USED] == 7 != latest[COMPUTE_INSTANCE][9][USED]
    with pytest.raises(dcgm_structs.DCGMError_Badparam, match="no GPU instance 0"):
        group.AddEntity(GPU_INSTANCE, 0)


def test_an_entity_watcher_and_the_default_handler_name_instances(sim, capfd):
    sim.load("h200-mig")
    handle = pydcgm.DcgmHandle()
    fields = pydcgm.DcgmFieldGroup(handle, "f", [TOTAL])
    watcher = dcgm_field_helpers.DcgmFieldGroupEntityWatcher(
        handle.handle,
        dcgm_structs.DCGM_GROUP_ALL_INSTANCES,
        fields,
        dcgm_structs.DCGM_OPERATION_MODE_MANUAL,
        NEVER,
        0,
        0,
        0,
    )
    assert watcher.GetAllSinceLastCall() == 4
    assert [value.value for value in watcher.values[GPU_INSTANCE][1][TOTAL]] == [33280, 33280]
    DcgmReader(fieldIds=[NAME], entities=[Pair(GPU_INSTANCE, 1)]).Process()
    assert capfd.readouterr().out == "GPU INSTANCE 1 field name=NVIDIA H200 MIG 2g.35gb\n"


def test_a_field_that_is_not_read_is_blank_and_can_be_injected(sim):
    handle = pydcgm.DcgmHandle()
    reader = DcgmReader(fieldIds=[UNREAD_TEXT, UNREAD_INTEGER, UNREAD_REAL, UNREAD_BLOB], ignoreBlank=False)
    assert reader.GetLatestGpuValuesAsFieldNameDict()[0] == {
        "inforom_image_version": "<<<NOT_SUPPORTED>>>",
        "ecc_pending": 0x7FFFFFFFFFFFFFF2,
        "nvdec0_active": 2**47 + 2,
        "system_topology_pci": None,
    }
    inject(handle, UNREAD_INTEGER, 1, 0)
    assert reader.GetLatestGpuValuesAsFieldIdDict()[0][UNREAD_INTEGER] == 1


def test_single_fields_as_raw_structs(sim):
    sim.load({"model": "h100", "process": [{"pid": 4_000_001, "memory_mib": 3}]}, "geforce")
    handle = (owner := pydcgm.DcgmHandle()).handle
    for field_id in (TEMPERATURE, POWER, NAME, PIDS, XID):
        dcgm_agent_internal.dcgmWatchFieldValue(handle, 0, field_id, NEVER, 60, 0)
    values = dcgm_agent_internal.dcgmGetLatestValuesForFields(handle, 0, [TEMPERATURE, POWER, NAME, PIDS, XID, USED])
    assert [(chr(raw.fieldType), raw.status) for raw in values] == list(
        zip("idsbii", [0, 0, 0, 0, -14, -16], strict=True)
    )
    assert (values[0].value.i64, values[1].value.dbl, values[2].value.str) == (41, 69.85, "NVIDIA H100 80GB HBM3")
    process = dcgm_structs.c_dcgmRunningProcess_t.from_buffer_copy(values[3].value.blob)
    assert (process.pid, process.memoryUsed) == (4_000_001, 3 << 20)

    info = dcgm_agent_internal.dcgmGetCacheManagerFieldInfo(handle, 0, GPU, POWER)
    assert (info.flags, info.numSamples, info.monitorIntervalUsec, info.maxAgeUsec) == (1, 1, NEVER, 60 * 10**6)
    dcgm_agent_internal.dcgmUnwatchFieldValue(handle, 0, POWER, 1)
    assert dcgm_agent_internal.dcgmGetCacheManagerFieldInfo(handle, 0, GPU, POWER).numWatchers == 0

    def read(flags):
        values = dcgm_agent.dcgmEntitiesGetLatestValues(handle, [Pair(GPU, 1), Pair(GPU, 0)], [191], flags)
        return [(raw.entityId, raw.status, raw.value.i64) for raw in values]

    assert read(0) == [(1, -16, 0), (0, -16, 0)]
    assert read(dcgm_structs.DCGM_FV_FLAG_LIVE_DATA) == [(1, 0, 38), (0, 0, dcgmvalue.DCGM_INT64_NOT_SUPPORTED)]
    inject(owner, 1, "999.9", 0, kind=0)
    assert dcgm_agent.dcgmEntityGetLatestValues(handle, 0, 0, [1])[0].value.str == "999.9"


def test_ranges_and_summaries(sim):
    handle = (owner := pydcgm.DcgmHandle()).handle
    for ts, value in ((1000, 4), (1010, 10), (1020, dcgmvalue.DCGM_INT64_BLANK), (1030, 6), (1040, 1)):
        inject(owner, UNREAD_INTEGER, value, ts)
    newest = dcgm_agent_internal.dcgmGetMultipleValuesForField(handle, 0, UNREAD_INTEGER, 2, 0, 1035, 2)
    assert [raw.ts for raw in newest] == [1030, 1020]
    response = dcgm_agent.dcgmGetFieldSummary(handle, UNREAD_INTEGER, GPU, 0, 0x7F, 0, 1030).response
    assert [value.i64 for value in response.values[: response.summaryCount]] == [4, 10, 6, 20, 3, 70 + 160, 2]
    with pytest.raises(dcgm_structs.DCGMError_NoData):
        dcgm_agent.dcgmGetFieldSummary(handle, UNREAD_INTEGER, GPU, 0, 1, 2000, 0)
    with pytest.raises(dcgm_structs.DCGMError_FieldUnsupportedByApi):
        dcgm_agent.dcgmGetFieldSummary(handle, NAME, GPU, 0, 1, 0, 0)


def test_callbacks_get_each_sample_once(sim):
    def collect(*arguments):
        *entity, values, count, user_data = arguments
        ctypes.cast(user_data, ctypes.py_object).value.extend((*entity, raw.value.i64) for raw in values[:count])
        return 0

    def call(function, *arguments):
        is_v2, seen = function.__name__.endswith("v2"), []
        kind = dcgm_agent.dcgmFieldValueEntityEnumeration_f if is_v2 else dcgm_agent.dcgmFieldValueEnumeration_f
        return function(handle, group, *arguments, kind(collect), seen), seen

    sim.load({"model": "h100", "memory_mib": 100})
    handle, group = dcgm_agent.dcgmStartEmbedded(), dcgm_structs.DCGM_GROUP_ALL_GPUS
    fields = dcgm_agent.dcgmFieldGroupCreate(handle, [USED], "f")
    dcgm_agent.dcgmWatchFields(handle, group, fields, NEVER, 0, 0)
    cursor, seen = call(dcgm_agent.dcgmGetValuesSince, fields, 0)
    assert seen == [(0, 100)]
    sim.change(0, memory_mib=200)
    dcgm_agent.dcgmUpdateAllFields(handle, 1)
    assert call(dcgm_agent.dcgmGetValuesSince_v2, fields, cursor)[1] == [(GPU, 0, 200)]
    assert call(dcgm_agent.dcgmGetLatestValues, fields)[1] == [(0, 200)]
    assert call(dcgm_agent.dcgmGetLatestValues_v2, fields)[1] == [(GPU, 0, 200)]
    assert call(dcgm_agent_internal.dcgmGetFieldValuesSince, 0, [USED])[1] == [(0, 100), (0, 200)]


def test_attributes_and_configuration_are_the_drivers(sim):
    sim.load({"model": "h100", "compute_mode": "exclusive"}, "geforce", "h200-mig")
    nv = sim.pynvml()
    gpu = nv.nvmlDeviceGetHandleByIndex(0)
    system = pydcgm.DcgmHandle().GetSystem()
    attributes = system.discovery.GetGpuAttributes(0)
    assert attributes.powerLimits.curPowerLimit == attributes.powerLimits.enforcedPowerLimit == 700
    assert attributes.thermalSettings.shutdownTemp == nv.nvmlDeviceGetTemperatureThreshold(gpu, 0)
    assert (attributes.version >> 24, attributes.clockSets.count) == (3, 0)
    assert [system.discovery.GetGpuAttributes(n).settings.migModeEnabled for n in range(3)] == [0, 0, 1]

    assert attributes.identifiers.pciDeviceId == nv.nvmlDeviceGetPciInfo(gpu).pciDeviceId
    assert (
        dcgm_agent.dcgmGetGpuChipArchitecture(dcgm_agent.dcgmStartEmbedded(), 0) == dcgm_structs.DCGM_CHIP_ARCH_HOPPER
    )

    config = system.GetDefaultGroup().config
    first, second, _ = config.Get(dcgm_structs.DCGM_CONFIG_CURRENT_STATE)
    assert (first.gpuId, first.mEccMode, first.mComputeMode, first.mPowerLimit.val) == (0, 1, 2, 700)
    assert json.loads(json.dumps(second, cls=dcgm_structs.DcgmJSONEncoder))["mEccMode"] == 0x7FFFFFF2
    assert config.Get(dcgm_structs.DCGM_CONFIG_TARGET_STATE)[0].mPowerLimit.val == 0x7FFFFFF0
    value = dcgmvalue.DcgmValue(0)
    value.SetFromInt32(second.mEccMode)
    assert (value.IsBlank(), value.value, dcgmvalue.DcgmValue(1.5).IsBlank()) == (True, 0x7FFFFFFFFFFFFFF2, False)


def test_the_host_engine_is_this_process(sim):
    handle = pydcgm.DcgmHandle()
    system, ballast = handle.GetSystem(), b"x" * (50 << 20)
    assert len(ballast) < system.introspect.memory.GetForHostengine().bytesUsed < 4 << 30
    load = system.introspect.cpuUtil.GetForHostengine()
    assert load.total == pytest.approx(load.user + load.kernel)
    assert dcgm_agent.dcgmHostengineIsHealthy(handle.handle).overallHealth == 0
    assert (system.profiling.Pause(), system.profiling.Resume()) == (0, 0)


def test_settings_policies_and_diagnostics_are_refused(sim):
    handle = pydcgm.DcgmHandle()
    group, status = handle.GetSystem().GetDefaultGroup(), pydcgm.DcgmStatus()
    for call, why in [
        (lambda: group.config.Set(dcgm_structs.c_dcgmDeviceConfig_v1()), "changes no setting"),
        (group.config.Enforce, "changes no setting"),
        (lambda: dcgm_agent.dcgmConfigSet(handle.handle, group.GetId(), None, status.handle), "changes no setting"),
        (lambda: group.policy.Set(dcgm_structs.c_dcgmPolicy_v1()), "no policies"),
        (lambda: group.policy.Register(dcgm_structs.DCGM_POLICY_COND_XID, print), "no policies"),
        (lambda: group.action.RunDiagnostic(dcgm_structs.DCGM_DIAG_LVL_SHORT), "no diagnostics"),
        (lambda: DcgmDiag(gpuIds=[0]), "no diagnostics"),
        (lambda: handle.GetSystem().discovery.GetGpuTopology(0), "connected"),
    ]:
        with pytest.raises(dcgm_structs.DCGMError_NotSupported, match=why):
            call()
    assert (dcgm_agent.dcgmStatusGetCount(status.handle), dcgm_agent.dcgmStatusPopError(status.handle)) == (0, None)
