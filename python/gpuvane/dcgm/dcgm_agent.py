"""DCGM's functions on raw handles. Each raises DCGMError where DCGM's would return an error."""

from collections.abc import Iterable
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any

from .. import _native
from . import dcgm_fields, dcgm_structs, dcgmvalue
from ._connection import Connection, Handle, Id, check_is_gpu, check_is_local
from ._engine import engine, read_once
from .dcgm_structs import DCGM_ST_OK, DCGMError, c_dcgmGroupEntityPair_t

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


@dataclass(frozen=True)
class GroupInfo:
    groupName: str
    count: int
    entityList: list[c_dcgmGroupEntityPair_t]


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


def dcgmDisconnect(dcgm_handle: Handle) -> int:
    Connection.of(dcgm_handle).close()
    return DCGM_ST_OK


dcgmStopEmbedded = dcgmDisconnect


def dcgmGetAllDevices(dcgm_handle: Handle) -> list[int]:
    Connection.of(dcgm_handle)
    return list(engine().gpu_ids)


dcgmGetAllSupportedDevices = dcgmGetAllDevices


def dcgmGetEntityGroupEntities(dcgm_handle: Handle, entityGroup: int, flags: int = 0) -> list[int]:
    gpu_ids = dcgmGetAllDevices(dcgm_handle)
    return gpu_ids if entityGroup == dcgm_fields.DCGM_FE_GPU else []


def dcgmGetDeviceAttributes(dcgm_handle: Handle, gpuId: int) -> DeviceAttributes:
    Connection.of(dcgm_handle)
    check_is_gpu(dcgm_fields.DCGM_FE_GPU, gpuId)
    f = dcgm_fields
    texts = [f.DCGM_FI_DEV_UUID, f.DCGM_FI_DEV_PCI_BUSID, f.DCGM_FI_DEV_NAME, f.DCGM_FI_DEV_BRAND]
    texts += [f.DCGM_FI_DEV_SERIAL, f.DCGM_FI_DEV_VBIOS_VERSION, f.DCGM_FI_DRIVER_VERSION]
    sizes = [f.DCGM_FI_DEV_FB_TOTAL, f.DCGM_FI_DEV_FB_USED, f.DCGM_FI_DEV_FB_FREE, f.DCGM_FI_DEV_BAR1_TOTAL]
    known: dict[int, Any] = {row[1]: row[3] for row in read_once([gpuId], texts + sizes) if not row[4]}
    return DeviceAttributes(
        Identifiers(*(known.get(field, dcgmvalue.DCGM_STR_NOT_SUPPORTED) for field in texts)),
        MemoryUsage(*(known.get(field, dcgmvalue.DCGM_INT32_NOT_SUPPORTED) for field in sizes)),
    )


def dcgmGroupCreate(dcgm_handle: Handle, type: int, groupName: str) -> Id:
    if type not in (dcgm_structs.DCGM_GROUP_DEFAULT, dcgm_structs.DCGM_GROUP_EMPTY):
        what = f"group type {type}; gpuvane's DCGM modules have only whole GPUs"
        raise DCGMError(dcgm_structs.DCGM_ST_NOT_SUPPORTED, what)
    gpu_ids = engine().gpu_ids if type == dcgm_structs.DCGM_GROUP_DEFAULT else []
    return Connection.of(dcgm_handle).create_group(groupName, gpu_ids)


def dcgmGroupDestroy(dcgm_handle: Handle, group_id: Handle) -> int:
    Connection.of(dcgm_handle).destroy_group(group_id)
    return DCGM_ST_OK


def dcgmGroupAddEntity(dcgm_handle: Handle, group_id: Handle, entityGroupId: int, entityId: int) -> int:
    group = Connection.of(dcgm_handle).group(group_id)
    check_is_gpu(entityGroupId, entityId)
    if entityId in group.gpu_ids:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"GPU {entityId} is already in the group")
    group.gpu_ids.append(entityId)
    return DCGM_ST_OK


def dcgmGroupRemoveEntity(dcgm_handle: Handle, group_id: Handle, entityGroupId: int, entityId: int) -> int:
    group = Connection.of(dcgm_handle).group(group_id)
    if entityGroupId != dcgm_fields.DCGM_FE_GPU or entityId not in group.gpu_ids:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"entity {entityId} is not in the group")
    group.gpu_ids.remove(entityId)
    return DCGM_ST_OK


def dcgmGroupAddDevice(dcgm_handle: Handle, group_id: Handle, gpu_id: int) -> int:
    return dcgmGroupAddEntity(dcgm_handle, group_id, dcgm_fields.DCGM_FE_GPU, gpu_id)


def dcgmGroupRemoveDevice(dcgm_handle: Handle, group_id: Handle, gpu_id: int) -> int:
    return dcgmGroupRemoveEntity(dcgm_handle, group_id, dcgm_fields.DCGM_FE_GPU, gpu_id)


def dcgmGroupGetInfo(dcgm_handle: Handle, group_id: Handle) -> GroupInfo:
    group = Connection.of(dcgm_handle).group(group_id)
    entities = [c_dcgmGroupEntityPair_t(dcgm_fields.DCGM_FE_GPU, gpu_id) for gpu_id in group.gpu_ids]
    return GroupInfo(group.name, len(entities), entities)


def dcgmFieldGroupCreate(dcgm_handle: Handle, fieldIds: Iterable[int], fieldGroupName: str) -> Id:
    """Names need not be unique, so that two readers with the default name leave each other alone."""
    return Connection.of(dcgm_handle).create_field_group(fieldIds)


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
    Connection.of(dcgm_handle)
    check_is_gpu(dcgm_fields.DCGM_FE_GPU, gpuId)
    return _metric_groups([gpuId])


def _metric_groups(gpu_ids: list[int]) -> MetricGroups:
    """The profiling fields that all these GPUs give. They form one group, since all can be watched together."""
    if not gpu_ids:
        raise DCGMError(dcgm_structs.DCGM_ST_GROUP_IS_EMPTY)
    lacking = {field_id for _, field_id, _, _, is_blank in read_once(gpu_ids, _PROFILING_FIELDS) if is_blank}
    fields = [field_id for field_id in _PROFILING_FIELDS if field_id not in lacking]
    if not fields:
        why = f"not all of GPUs {gpu_ids} give profiling metrics, which takes NVIDIA's Hopper or later, and permission"
        raise DCGMError(dcgm_structs.DCGM_ST_PROFILING_NOT_SUPPORTED, why)
    return MetricGroups(1, [MetricGroup(0, 0, len(fields), fields)])
