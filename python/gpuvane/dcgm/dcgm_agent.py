"""DCGM's functions on raw handles. Each raises DCGMError where DCGM's would return an error."""

import re
from collections.abc import Iterable
from ctypes import c_void_p
from dataclasses import dataclass, field
from typing import Any

from .. import _native
from . import _connection, _entities, _settings, dcgm_fields, dcgm_structs, dcgm_structs_internal, dcgmvalue
from ._connection import Connection, Handle, Id, check_is_local
from ._engine import engine, known_values, read_once
from ._entities import checked_entity, entities_of
from ._health import dcgmHealthCheck as dcgmHealthCheck
from ._health import dcgmHealthGet as dcgmHealthGet
from ._health import dcgmHealthSet as dcgmHealthSet
from ._health import dcgmHealthSet_v2 as dcgmHealthSet_v2
from ._introspection import dcgmHostengineIsHealthy as dcgmHostengineIsHealthy
from ._introspection import dcgmIntrospectGetHostengineCpuUtilization as dcgmIntrospectGetHostengineCpuUtilization
from ._introspection import dcgmIntrospectGetHostengineMemoryUsage as dcgmIntrospectGetHostengineMemoryUsage
from ._settings import dcgmConfigGet as dcgmConfigGet
from ._settings import dcgmStatusClear as dcgmStatusClear
from ._settings import dcgmStatusCreate as dcgmStatusCreate
from ._settings import dcgmStatusDestroy as dcgmStatusDestroy
from ._settings import dcgmStatusGetCount as dcgmStatusGetCount
from ._settings import dcgmStatusPopError as dcgmStatusPopError
from ._settings import whole_number
from ._statistics import dcgmGetPidInfo as dcgmGetPidInfo
from ._statistics import dcgmJobGetStats as dcgmJobGetStats
from ._statistics import dcgmJobRemove as dcgmJobRemove
from ._statistics import dcgmJobRemoveAll as dcgmJobRemoveAll
from ._statistics import dcgmJobStartStats as dcgmJobStartStats
from ._statistics import dcgmJobStopStats as dcgmJobStopStats
from ._statistics import dcgmWatchJobFields as dcgmWatchJobFields
from ._statistics import dcgmWatchPidFields as dcgmWatchPidFields
from ._values import dcgmEntitiesGetLatestValues as dcgmEntitiesGetLatestValues
from ._values import dcgmEntityGetLatestValues as dcgmEntityGetLatestValues
from ._values import dcgmFieldValueEntityEnumeration_f as dcgmFieldValueEntityEnumeration_f
from ._values import dcgmFieldValueEnumeration_f as dcgmFieldValueEnumeration_f
from ._values import dcgmGetFieldSummary as dcgmGetFieldSummary
from ._values import dcgmGetLatestValues as dcgmGetLatestValues
from ._values import dcgmGetLatestValues_v2 as dcgmGetLatestValues_v2
from ._values import dcgmGetValuesSince as dcgmGetValuesSince
from ._values import dcgmGetValuesSince_v2 as dcgmGetValuesSince_v2
from .dcgm_structs import DCGMError, c_dcgmGroupEntityPair_t

DCGM_ST_OK: int = dcgm_structs.DCGM_ST_OK

dcgmConfigSet = dcgmConfigEnforce = dcgmConfigSetWorkloadPowerProfile = _settings.refuse_settings
dcgmCreateMigEntity = dcgmDeleteMigEntity = dcgmAttachDriver = dcgmDetachDriver = _settings.refuse_settings
dcgmPolicyGet = dcgmPolicySet = dcgmPolicyTrigger = _settings.refuse_policies
dcgmPolicyRegister = dcgmPolicyRegister_v2 = dcgmPolicyUnregister = _settings.refuse_policies
dcgmActionValidate = dcgmActionValidate_v2 = dcgmRunDiagnostic = _settings.refuse_diagnostics
dcgmRunMnDiagnostic = dcgmStopMnDiagnostic = _settings.refuse_diagnostics
dcgmGetDeviceTopology = dcgmGetGroupTopology = dcgmSelectGpusByTopology = _settings.refuse_topology
dcgmGetNvLinkLinkStatus = dcgmGetNvLinkP2PStatus = _settings.refuse_topology
dcgmGetCpuHierarchy = dcgmGetCpuHierarchy_v2 = _settings.refuse_topology

# The fixed group whose members a new group of each type starts with.
_STARTS_AS = {
    dcgm_structs.DCGM_GROUP_DEFAULT: dcgm_structs.DCGM_GROUP_ALL_GPUS,
    dcgm_structs.DCGM_GROUP_DEFAULT_NVSWITCHES: dcgm_structs.DCGM_GROUP_ALL_NVSWITCHES,
    dcgm_structs.DCGM_GROUP_DEFAULT_INSTANCES: dcgm_structs.DCGM_GROUP_ALL_INSTANCES,
    dcgm_structs.DCGM_GROUP_DEFAULT_COMPUTE_INSTANCES: dcgm_structs.DCGM_GROUP_ALL_COMPUTE_INSTANCES,
    dcgm_structs.DCGM_GROUP_DEFAULT_ENTITIES: dcgm_structs.DCGM_GROUP_ALL_ENTITIES,
}
# The first compute capability of each architecture.
_ARCHITECTURES = {
    (3, 0): "KEPLER",
    (5, 0): "MAXWELL",
    (6, 0): "PASCAL",
    (7, 0): "VOLTA",
    (7, 5): "TURING",
    (8, 0): "AMPERE",
    (8, 9): "ADA",
    (9, 0): "HOPPER",
    (10, 0): "BLACKWELL",
}
_STATUSES = {"lost": "Lost", "unresponsive": "Inaccessible"}  # any other state is Ok
_NOT_APPLICABLE = 0xFFFFFFFF
_PROFILING_FIELDS = [field_id for field_id, name, *_ in _native.dcgm_fields() if name.startswith("PROF_")]


@dataclass(frozen=True)
class Identifiers:
    uuid: str
    pciBusId: str
    deviceName: str
    brandName: str
    serial: str
    vbios: str
    driverVersion: str
    inforomImageVersion: str = dcgmvalue.DCGM_STR_NOT_SUPPORTED
    pciDeviceId: int = dcgmvalue.DCGM_INT32_NOT_SUPPORTED
    pciSubSystemId: int = dcgmvalue.DCGM_INT32_NOT_SUPPORTED
    virtualizationMode: int = dcgmvalue.DCGM_INT32_NOT_SUPPORTED


@dataclass(frozen=True)
class MemoryUsage:
    """The sizes are in MiB."""

    fbTotal: int
    fbUsed: int
    fbFree: int
    bar1Total: int


@dataclass(frozen=True)
class DeviceAttributes:
    identifiers: Identifiers
    memoryUsage: MemoryUsage
    thermalSettings: Any = field(default_factory=dcgm_structs.c_dcgmDeviceThermals_v1)
    powerLimits: Any = field(default_factory=dcgm_structs.c_dcgmDevicePowerLimits_v1)
    settings: Any = field(default_factory=dcgm_structs.c_dcgmDeviceSettings_v2)
    clockSets: Any = field(default_factory=dcgm_structs.c_dcgmDeviceSupportedClockSets_v1)  # not read, so empty
    version: int = dcgm_structs.dcgmDeviceAttributes_version3


@dataclass(frozen=True)
class GroupInfo:
    groupName: str
    count: int
    entityList: list[c_dcgmGroupEntityPair_t]
    version: int = dcgm_structs.c_dcgmGroupInfo_version3


@dataclass(frozen=True)
class MetricGroup:
    majorId: int
    minorId: int
    numFieldIds: int
    fieldIds: list[int]


@dataclass(frozen=True)
class MetricGroups:
    numMetricGroups: int
    metricGroups: list[MetricGroup]


def dcgmInit() -> int:
    return DCGM_ST_OK


def dcgmShutdown() -> int:
    """Leaves all handles open, since other code in this process may have its own."""
    return DCGM_ST_OK


def dcgmStartEmbedded(opMode: int = dcgm_structs.DCGM_OPERATION_MODE_AUTO) -> c_void_p:
    """The mode is ignored, because watches always sample by themselves."""
    return c_void_p(Connection(is_embedded=True).id)


def dcgmConnect(ip_address: str) -> c_void_p:
    check_is_local(ip_address)
    return c_void_p(Connection(is_embedded=False).id)


def dcgmConnect_v2(ip_address: str, connectParams: Any, version: int | None = None) -> c_void_p:
    """No socket is opened: any Unix socket stands for this machine."""
    if not getattr(connectParams, "addressIsUnixSocket", False):
        check_is_local(ip_address)
    return c_void_p(Connection(is_embedded=False, leaves_groups=bool(connectParams.persistAfterDisconnect)).id)


def dcgmConnect_v3(connection_string: str, connectParams: Any, version: int | None = None) -> c_void_p:
    address = "localhost" if connection_string.startswith("unix://") else connection_string.removeprefix("tcp://")
    return dcgmConnect_v2(address, connectParams)


def dcgmDisconnect(dcgm_handle: Handle) -> int:
    Connection.of(dcgm_handle).close()
    return DCGM_ST_OK


dcgmStopEmbedded = dcgmDisconnect


def dcgmGetAllDevices(dcgm_handle: Handle) -> list[int]:
    Connection.of(dcgm_handle)
    return list(engine().gpu_ids)


dcgmGetAllSupportedDevices = dcgmGetAllDevices


def dcgmGetEntityGroupEntities(dcgm_handle: Handle, entityGroup: int, flags: int = 0) -> list[int]:
    Connection.of(dcgm_handle)
    return [entity_id for _, entity_id in entities_of(entityGroup)]


def dcgmGetGpuInstanceHierarchy(dcgm_handle: Handle) -> Any:
    Connection.of(dcgm_handle)
    hierarchy = dcgm_structs.c_dcgmMigHierarchy_v2(dcgm_structs.c_dcgmMigHierarchy_version2)
    for slot, (entity, parent, gpu, instance) in zip(hierarchy.entityList, _entities.divisions(), strict=False):
        is_compute = entity[0] == dcgm_fields.DCGM_FE_GPU_CI
        slices = re.search(r"(\d+)[cg]" if is_compute else r"(\d+)g", instance.profile)  # as in "1c.3g.71gb"
        slot.entity, slot.parent, info = entity, parent, slot.info
        info.gpuUuid, info.nvmlGpuIndex, info.nvmlInstanceId = gpu.uuid or "", gpu.index, instance.gpu_instance
        info.nvmlComputeInstanceId = instance.compute_instance if is_compute else _NOT_APPLICABLE
        info.nvmlMigProfileId = dcgmvalue.DCGM_INT32_NOT_SUPPORTED
        info.nvmlProfileSlices = int(slices[1]) if slices else dcgmvalue.DCGM_INT32_NOT_SUPPORTED
        hierarchy.count += 1
    return hierarchy


def _check_gpu(dcgm_handle: Handle, gpu_id: int) -> None:
    Connection.of(dcgm_handle)
    checked_entity(dcgm_fields.DCGM_FE_GPU, gpu_id)


def dcgmGetGpuStatus(dcgm_handle: Handle, gpuId: int) -> int:
    _check_gpu(dcgm_handle, gpuId)
    (gpu,) = _entities.look_at_gpus([gpuId])
    return int(getattr(dcgm_structs_internal, "DcgmEntityStatus" + _STATUSES.get(gpu.state, "Ok")))


def dcgmGetGpuChipArchitecture(dcgm_handle: Handle, gpuId: int) -> int:
    _check_gpu(dcgm_handle, gpuId)
    field_id = dcgm_fields.DCGM_FI_DEV_CUDA_COMPUTE_CAPABILITY
    capability = divmod(known_values(gpuId, [field_id]).get(field_id, 0), 1 << 16)
    names = ["UNKNOWN", *(name for first, name in _ARCHITECTURES.items() if first <= capability)]
    return int(getattr(dcgm_structs, f"DCGM_CHIP_ARCH_{names[-1]}"))


def dcgmGetDeviceAttributes(dcgm_handle: Handle, gpuId: int, version: int | None = None) -> DeviceAttributes:
    _check_gpu(dcgm_handle, gpuId)

    def ids(names: str) -> list[int]:
        return [getattr(dcgm_fields, f"DCGM_FI_{name}") for name in names.split()]

    texts = ids("DEV_UUID DEV_PCI_BUSID DEV_NAME DEV_BRAND DEV_SERIAL DEV_VBIOS_VERSION DRIVER_VERSION")
    pci = ids("DEV_PCI_COMBINED_ID DEV_PCI_SUBSYS_ID")
    sizes = ids("DEV_FB_TOTAL DEV_FB_USED DEV_FB_FREE DEV_BAR1_TOTAL")
    temperatures = ids("DEV_SLOWDOWN_TEMP DEV_SHUTDOWN_TEMP")
    limits = ids("DEV_POWER_MGMT_LIMIT DEV_POWER_MGMT_LIMIT_DEF DEV_ENFORCED_POWER_LIMIT")
    limits += ids("DEV_POWER_MGMT_LIMIT_MIN DEV_POWER_MGMT_LIMIT_MAX")
    modes = ids("DEV_PERSISTENCE_MODE DEV_MIG_MODE")
    known = known_values(gpuId, texts + pci + sizes + temperatures + limits + modes)

    def numbers(field_ids: list[int]) -> list[int]:
        return [whole_number(known, field_id) for field_id in field_ids]

    def versioned(struct: Any, number: int, members: list[int]) -> Any:
        return struct(dcgm_structs.make_dcgm_version(struct, number), *members)

    identifiers: list[Any] = [known.get(field_id, dcgmvalue.DCGM_STR_NOT_SUPPORTED) for field_id in texts]
    identifiers += [dcgmvalue.DCGM_STR_NOT_SUPPORTED, *numbers(pci)]
    # Scripts test the modes for truth, so one that the GPU lacks is off.
    settings = [known.get(field_id, 0) for field_id in modes]
    return DeviceAttributes(
        Identifiers(*identifiers),
        MemoryUsage(*numbers(sizes)),
        versioned(dcgm_structs.c_dcgmDeviceThermals_v1, 1, numbers(temperatures)),
        versioned(dcgm_structs.c_dcgmDevicePowerLimits_v1, 1, numbers(limits)),
        versioned(dcgm_structs.c_dcgmDeviceSettings_v2, 2, settings),
    )


def dcgmGroupCreate(dcgm_handle: Handle, type: int, groupName: str) -> Id:
    connection = Connection.of(dcgm_handle)
    if type != dcgm_structs.DCGM_GROUP_EMPTY and type not in _STARTS_AS:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"there is no group type {type}")
    return connection.create_group(groupName, connection.group(_STARTS_AS[type]).entities if type in _STARTS_AS else [])


def dcgmGroupDestroy(dcgm_handle: Handle, group_id: Handle) -> int:
    Connection.of(dcgm_handle).destroy_group(group_id)
    return DCGM_ST_OK


def dcgmGroupAddEntity(dcgm_handle: Handle, group_id: Handle, entityGroupId: int, entityId: int) -> int:
    group = Connection.of(dcgm_handle).changeable_group(group_id)
    entity = checked_entity(entityGroupId, entityId)
    if entity in group.entities:
        what = f"{_entities.KINDS[entityGroupId]} {entityId} is already in the group"
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, what)
    group.entities.append(entity)
    return DCGM_ST_OK


def dcgmGroupRemoveEntity(dcgm_handle: Handle, group_id: Handle, entityGroupId: int, entityId: int) -> int:
    group = Connection.of(dcgm_handle).changeable_group(group_id)
    if (entityGroupId, entityId) not in group.entities:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"entity {entityId} is not in the group")
    group.entities.remove((entityGroupId, entityId))
    return DCGM_ST_OK


def dcgmGroupAddDevice(dcgm_handle: Handle, group_id: Handle, gpu_id: int) -> int:
    return dcgmGroupAddEntity(dcgm_handle, group_id, dcgm_fields.DCGM_FE_GPU, gpu_id)


def dcgmGroupRemoveDevice(dcgm_handle: Handle, group_id: Handle, gpu_id: int) -> int:
    return dcgmGroupRemoveEntity(dcgm_handle, group_id, dcgm_fields.DCGM_FE_GPU, gpu_id)


def dcgmGroupGetInfo(dcgm_handle: Handle, group_id: Handle, version: int | None = None) -> GroupInfo:
    group = Connection.of(dcgm_handle).group(group_id)
    return GroupInfo(group.name, len(group.entities), [c_dcgmGroupEntityPair_t(*entity) for entity in group.entities])


def dcgmGroupGetAllIds(dcgmHandle: Handle) -> list[Id]:
    Connection.of(dcgmHandle)
    always = dcgm_structs.DCGM_GROUP_ALL_GPUS, dcgm_structs.DCGM_GROUP_ALL_NVSWITCHES
    return [Id(group_id) for group_id in (*always, *_connection.groups)]


def dcgmFieldGroupCreate(dcgm_handle: Handle, fieldIds: Iterable[int], fieldGroupName: str) -> Id:
    return Connection.of(dcgm_handle).create_field_group(fieldGroupName, fieldIds)


def _describe_field_group(field_group_id: int, group: _connection.FieldGroup) -> Any:
    """The struct has room for the first 128 fields."""
    field_ids = group.field_ids[: dcgm_structs.DCGM_MAX_FIELD_IDS_PER_FIELD_GROUP]
    name = group.name.encode()[: dcgm_structs.DCGM_MAX_STR_LENGTH - 1]
    version = dcgm_structs.dcgmFieldGroupInfo_version1
    return dcgm_structs.c_dcgmFieldGroupInfo_v1(version, len(field_ids), field_group_id, name, tuple(field_ids))


def dcgmFieldGroupGetInfo(dcgm_handle: Handle, fieldGroupId: Handle) -> Any:
    group = Connection.of(dcgm_handle).field_group(fieldGroupId)
    if not group.is_listed:
        raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA, f"the field group {group.name!r} has been dropped")
    return _describe_field_group(_connection.number(fieldGroupId), group)


def dcgmFieldGroupGetAll(dcgm_handle: Handle) -> Any:
    Connection.of(dcgm_handle)
    named = [item for item in list(_connection.field_groups.items()) if item[1].is_listed]
    infos = tuple(_describe_field_group(*item) for item in named[: dcgm_structs.DCGM_MAX_NUM_FIELD_GROUPS])
    return dcgm_structs.c_dcgmAllFieldGroup_v1(dcgm_structs.dcgmAllFieldGroup_version1, len(infos), infos)


def dcgmFieldGroupDestroy(dcgm_handle: Handle, fieldGroupId: Handle) -> int:
    Connection.of(dcgm_handle).destroy_field_group(fieldGroupId)
    return DCGM_ST_OK


def dcgmWatchFields(
    dcgm_handle: Handle,
    groupId: Handle,
    fieldGroupId: Handle,
    updateFreq: float,
    maxKeepAge: float,
    maxKeepSamples: int,
) -> int:
    """Returns once every field has been read. The period is in microseconds and the age in seconds; 0 is no limit."""
    Connection.of(dcgm_handle).watch(groupId, fieldGroupId, updateFreq, maxKeepAge, maxKeepSamples)
    return DCGM_ST_OK


def dcgmUnwatchFields(dcgm_handle: Handle, groupId: Handle, fieldGroupId: Handle) -> int:
    Connection.of(dcgm_handle).unwatch(groupId, fieldGroupId)
    return DCGM_ST_OK


def dcgmUpdateAllFields(dcgm_handle: Handle, waitForUpdate: int = 1) -> int:
    """Reads all that this handle watches. It waits for the result even if told not to."""
    Connection.of(dcgm_handle).update()
    return DCGM_ST_OK


def dcgmProfGetSupportedMetricGroups(dcgm_handle: Handle, gpuId: int) -> MetricGroups:
    _check_gpu(dcgm_handle, gpuId)
    return _metric_groups([gpuId])


def dcgmProfPause(dcgmHandle: Handle) -> int:
    """DCGM pauses so that a profiler can have the counters. gpuvane does not take them, and goes on reading."""
    Connection.of(dcgmHandle)
    return DCGM_ST_OK


dcgmProfResume = dcgmProfPause


def _metric_groups(gpu_ids: list[int]) -> MetricGroups:
    """The profiling fields that all these GPUs give. They form one group, since all can be watched together."""
    if not gpu_ids:
        raise DCGMError(dcgm_structs.DCGM_ST_GROUP_IS_EMPTY)
    rows = read_once([(dcgm_fields.DCGM_FE_GPU, gpu_id) for gpu_id in gpu_ids], _PROFILING_FIELDS)
    lacking = {field_id for _, _, field_id, _, _, is_blank in rows if is_blank}
    fields = [field_id for field_id in _PROFILING_FIELDS if field_id not in lacking]
    if not fields:
        why = f"not all of GPUs {gpu_ids} give profiling metrics, which takes NVIDIA's Hopper or later, and permission"
        raise DCGMError(dcgm_structs.DCGM_ST_PROFILING_NOT_SUPPORTED, why)
    return MetricGroups(1, [MetricGroup(0, 0, len(fields), fields)])
