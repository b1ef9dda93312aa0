"""Single fields of single GPUs, and injection.

Injected samples are made up, for testing code that reads DCGM. They never reach gpuvane's own API or recordings.
"""

from collections.abc import Callable, Iterable
from typing import Any

from . import dcgm_fields, dcgm_structs, dcgm_structs_internal
from ._connection import NO_GROUP, Connection, Handle
from ._engine import Watch, dcgm_errors, engine
from ._settings import refusal, refuse_diagnostics
from ._values import dcgmEntityGetLatestValues, enumerate_gpus, kept_between, keys_of, raw_values
from .dcgm_structs import DCGMError
from .dcgm_structs_internal import dcgmInjectFieldValue_version1

dcgmStopDiagnostic = refuse_diagnostics
dcgmCreateFakeEntities = dcgmSetEntityNvLinkLinkState = dcgmInjectEntityFieldValueToNvml = refusal(
    "makes up no devices; inject values into a real GPU, or use its simulator"
)


def dcgmInjectEntityFieldValue(dcgmHandle: Handle, entityGroupId: int, entityId: int, value: Any) -> int:
    """`value` is a c_dcgmInjectFieldValue_v1."""
    Connection.of(dcgmHandle)
    if value.version != dcgmInjectFieldValue_version1:
        raise DCGMError(dcgm_structs.DCGM_ST_VER_MISMATCH, "set `version` to dcgmInjectFieldValue_version1")
    (key,) = keys_of(entityGroupId, entityId, [value.fieldId])
    readings = {
        ord(dcgm_fields.DCGM_FT_INT64): value.value.i64,
        ord(dcgm_fields.DCGM_FT_DOUBLE): value.value.dbl,
        ord(dcgm_fields.DCGM_FT_STRING): value.value.str,
    }
    if value.fieldType not in readings:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, "only an int64, a double or a string can be injected")
    reading = readings[value.fieldType] if value.status == dcgm_structs.DCGM_ST_OK else None
    with dcgm_errors():
        engine().cache.inject(key[:2], value.fieldId, value.ts, reading)
    return 0


def dcgmInjectFieldValue(dcgmHandle: Handle, gpuId: int, value: Any) -> int:
    return dcgmInjectEntityFieldValue(dcgmHandle, dcgm_fields.DCGM_FE_GPU, gpuId, value)


def dcgmWatchFieldValue(
    dcgmHandle: Handle, gpuId: int, fieldId: int, updateFreq: float, maxKeepAge: float, maxKeepEntries: int
) -> int:
    connection, (key,) = Connection.of(dcgmHandle), keys_of(dcgm_fields.DCGM_FE_GPU, gpuId, [fieldId])
    connection.watches[NO_GROUP, key] = Watch([key[:2]], [fieldId], updateFreq, maxKeepAge, maxKeepEntries)
    return 0


def dcgmUnwatchFieldValue(dcgmHandle: Handle, gpuId: int, fieldId: int, clearCache: int = 1) -> int:
    """A watch's samples always end with it."""
    connection, (key,) = Connection.of(dcgmHandle), keys_of(dcgm_fields.DCGM_FE_GPU, gpuId, [fieldId])
    connection.watches.pop((NO_GROUP, key), None)
    return 0


def dcgmGetLatestValuesForFields(dcgmHandle: Handle, gpuId: int, fieldIds: Iterable[int]) -> Any:
    return dcgmEntityGetLatestValues(dcgmHandle, dcgm_fields.DCGM_FE_GPU, gpuId, fieldIds)


def dcgmGetMultipleValuesForField(
    dcgmHandle: Handle, gpuId: int, fieldId: int, maxCount: int, startTs: int, endTs: int, order: int
) -> list[Any]:
    connection, (key,) = Connection.of(dcgmHandle), keys_of(dcgm_fields.DCGM_FE_GPU, gpuId, [fieldId])
    if not (rows := kept_between(connection, key, startTs, endTs)):
        raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA if connection.watch_of(key) else dcgm_structs.DCGM_ST_NOT_WATCHED)
    if order == dcgm_structs.DCGM_ORDER_DESCENDING:
        rows.reverse()
    return list(raw_values(connection, rows[:maxCount]))


def dcgmGetFieldValuesSince(
    dcgmHandle: Handle,
    groupId: Handle,
    sinceTimestamp: int,
    fieldIds: Iterable[int],
    enumCB: Callable[..., int],
    userData: object,
) -> int:
    """Returns the time to ask for next."""
    connection, fields = Connection.of(dcgmHandle), list(fieldIds)
    keys = [key for gpu in connection.group(groupId).gpu_ids for key in keys_of(dcgm_fields.DCGM_FE_GPU, gpu, fields)]
    rows = [row for key in keys for row in kept_between(connection, key, sinceTimestamp, 0)]
    enumerate_gpus(connection, rows, enumCB, userData)
    return max((row[3] + 1 for row in rows), default=sinceTimestamp)


def dcgmGetCacheManagerFieldInfo(dcgmHandle: Handle, entityId: int, entityGroupId: int, fieldId: int) -> Any:
    """Describes the one watch that this handle's reads of the field use."""
    connection, (key,) = Connection.of(dcgmHandle), keys_of(entityGroupId, entityId, [fieldId])
    info = dcgm_structs_internal.dcgmCacheManagerFieldInfo_v4(dcgm_structs_internal.dcgmCacheManagerFieldInfo_version4)
    info.entityId, info.entityGroupId, info.fieldId = entityId, entityGroupId, fieldId
    if rows := connection.history(key):
        info.numSamples, info.oldestTimestamp, info.newestTimestamp = len(rows), rows[0][3], rows[-1][3]
    if watch := connection.watch_of(key):
        info.flags, info.numWatchers = dcgm_structs_internal.DCGM_CMI_F_WATCHED, 1
        info.monitorIntervalUsec, info.maxAgeUsec = watch.period_us, watch.keep_us
        info.watchers[0] = dcgm_structs_internal.DcgmWatcherTypeClient, connection.id, watch.period_us, watch.keep_us
    return info
