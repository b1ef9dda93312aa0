"""The functions of `dcgm_agent` that give samples as DCGM's raw structs."""

from __future__ import annotations

import ctypes
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import dcgm_fields, dcgm_structs
from ._connection import Connection, Cursors, Handle, checked_fields
from ._engine import Entity, Key, engine, read_once
from ._entities import checked_entity
from .dcgm_structs import DCGMError

if TYPE_CHECKING:
    from ._engine import Row

_ARRAY = ctypes.POINTER(dcgm_structs.c_dcgmFieldValue_v1), ctypes.c_int32, ctypes.c_void_p
dcgmFieldValueEnumeration_f = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, *_ARRAY)
dcgmFieldValueEntityEnumeration_f = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, ctypes.c_uint32, *_ARRAY)


def running_process(value: tuple[int, int, float]) -> Any:
    return dcgm_structs.c_dcgmRunningProcess_v1(dcgm_structs.dcgmRunningProcess_version1, *value[:2])


def raw_values(connection: Connection, rows: list[Row], version: int = 1) -> Any:
    """An array of c_dcgmFieldValue_v1 or _v2."""
    struct = getattr(dcgm_structs, f"c_dcgmFieldValue_v{version}")
    array = (struct * len(rows))()
    for raw, (kind, entity_id, field_id, ts, value, _) in zip(array, rows, strict=True):
        raw.version = dcgm_structs.make_dcgm_version(struct, version)
        raw.fieldId, raw.fieldType, raw.ts = field_id, ord(dcgm_fields._BY_ID[field_id].fieldType), ts
        if version == 2:
            raw.entityGroupId, raw.entityId = kind, entity_id
        if value is None:
            is_watched = ts or connection.watch_of((kind, entity_id, field_id))
            raw.status = dcgm_structs.DCGM_ST_NO_DATA if is_watched else dcgm_structs.DCGM_ST_NOT_WATCHED
        elif isinstance(value, tuple):
            process = bytes(running_process(value))
            ctypes.memmove(raw.value.blob, process, len(process))
        elif isinstance(value, str):
            raw.value.str = value.encode()[: dcgm_structs.DCGM_MAX_STR_LENGTH - 1]
        elif isinstance(value, float):
            raw.value.dbl = value
        else:
            raw.value.i64 = value
    return array


def keys_of(kind: int, entity_id: int, field_ids: Iterable[int]) -> list[Key]:
    """Global fields, which DCGM keeps under no entity, are kept under every GPU."""
    fields = checked_fields(field_ids)
    if all(dcgm_fields._BY_ID[field].scope == dcgm_fields.DCGM_FS_GLOBAL for field in fields) and not kind:
        kind, entity_id = dcgm_fields.DCGM_FE_GPU, engine().gpu_ids[0]
    entity = checked_entity(kind, entity_id)
    return [(*entity, field) for field in fields]


def kept_between(connection: Connection, key: Key, start_us: int, end_us: int) -> list[Row]:
    """Both ends are included, and 0 is no limit."""
    return [row for row in connection.history(key) if start_us <= row[3] <= (end_us or row[3])]


def dcgmEntityGetLatestValues(dcgmHandle: Handle, entityGroup: int, entityId: int, fieldIds: Iterable[int]) -> Any:
    connection = Connection.of(dcgmHandle)
    return raw_values(connection, connection.latest_of(keys_of(entityGroup, entityId, fieldIds)))


def dcgmEntitiesGetLatestValues(
    dcgmHandle: Handle, entities: Iterable[Any], fieldIds: Iterable[int], flags: int
) -> Any:
    """With DCGM_FV_FLAG_LIVE_DATA it reads the driver, and needs no watch."""
    connection, fields = Connection.of(dcgmHandle), list(fieldIds)
    keys = [key for entity in entities for key in keys_of(entity.entityGroupId, entity.entityId, fields)]
    if not keys:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, "at least one entity is needed")
    if not flags & dcgm_structs.DCGM_FV_FLAG_LIVE_DATA:
        return raw_values(connection, connection.latest_of(keys), version=2)
    live = {row[:3]: row for row in read_once({key[:2] for key in keys}, set(fields))}
    return raw_values(connection, [live[key] for key in keys], version=2)


def _by_entity(rows: list[Row]) -> Iterator[tuple[Entity, list[Row]]]:
    for entity, own in itertools.groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[:2]):
        yield entity, list(own)


def enumerate_gpus(connection: Connection, rows: list[Row], callback: Callable[..., int], user_data: object) -> None:
    gpu_rows = [row for row in rows if row[0] == dcgm_fields.DCGM_FE_GPU]
    _enumerate_entities(connection, gpu_rows, lambda kind, *rest: callback(*rest), user_data)


def _enumerate_entities(
    connection: Connection, rows: list[Row], callback: Callable[..., int], user_data: object
) -> None:
    """The callback gets the address of `user_data`, and ends the enumeration by returning other than 0."""
    for entity, own in _by_entity(rows):
        if callback(*entity, raw_values(connection, own), len(own), id(user_data)):
            return


def _since(connection: Connection, group_id: Handle, field_group_id: Handle, since_us: int) -> tuple[list[Row], int]:
    """The rows from that time on, and the time to ask for next."""
    cursors: Cursors = {}
    rows = connection.since(group_id, field_group_id, cursors, max(since_us - 1, 0))
    until_us = min(cursors.values(), default=time.time_ns() // 1000)
    return [row for row in rows if row[3] <= until_us], until_us + 1


def dcgmGetLatestValues(
    dcgm_handle: Handle, groupId: Handle, fieldGroupId: Handle, enumCB: Callable[..., int], userData: object
) -> int:
    connection = Connection.of(dcgm_handle)
    enumerate_gpus(connection, connection.latest(groupId, fieldGroupId), enumCB, userData)
    return 0


def dcgmGetLatestValues_v2(
    dcgm_handle: Handle, groupId: Handle, fieldGroupId: Handle, enumCB: Callable[..., int], userData: object
) -> int:
    connection = Connection.of(dcgm_handle)
    _enumerate_entities(connection, connection.latest(groupId, fieldGroupId), enumCB, userData)
    return 0


def dcgmGetValuesSince(
    dcgm_handle: Handle,
    groupId: Handle,
    fieldGroupId: Handle,
    sinceTimestamp: int,
    enumCB: Callable[..., int],
    userData: object,
) -> int:
    connection = Connection.of(dcgm_handle)
    rows, next_us = _since(connection, groupId, fieldGroupId, sinceTimestamp)
    enumerate_gpus(connection, rows, enumCB, userData)
    return next_us


def dcgmGetValuesSince_v2(
    dcgm_handle: Handle,
    groupId: Handle,
    fieldGroupId: Handle,
    sinceTimestamp: int,
    enumCB: Callable[..., int],
    userData: object,
) -> int:
    connection = Connection.of(dcgm_handle)
    rows, next_us = _since(connection, groupId, fieldGroupId, sinceTimestamp)
    _enumerate_entities(connection, rows, enumCB, userData)
    return next_us


def integral(points: list[tuple[int, Any]]) -> float:
    """The area under a series of times and values, by trapezoids, in its unit times microseconds."""
    return float(sum((t1 - t0) * (v0 + v1) / 2 for (t0, v0), (t1, v1) in itertools.pairwise(points)))


def dcgmGetFieldSummary(
    dcgmHandle: Handle,
    fieldId: int,
    entityGroupType: int,
    entityId: int,
    summaryMask: int,
    startTime: int,
    endTime: int,
) -> Any:
    """`response.values` has the summaries in the order of their bits in the mask. Blanks are left out."""
    connection, (key,) = Connection.of(dcgmHandle), keys_of(entityGroupType, entityId, [fieldId])
    field_type = dcgm_fields._BY_ID[fieldId].fieldType
    if field_type not in (dcgm_fields.DCGM_FT_INT64, dcgm_fields.DCGM_FT_DOUBLE):
        raise DCGMError(dcgm_structs.DCGM_ST_FIELD_UNSUPPORTED_BY_API, f"field {fieldId} is not a number")
    points: list[tuple[int, Any]] = [
        row[3:5] for row in kept_between(connection, key, startTime, endTime) if not row[5]
    ]
    if not points:
        raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA, f"field {fieldId} has no value in that time")
    values = [value for _, value in points]
    is_real = field_type == dcgm_fields.DCGM_FT_DOUBLE
    mean = sum(values) / len(values) if is_real else sum(values) // len(values)
    summaries = min(values), max(values), mean, sum(values), len(values), integral(points), values[-1] - values[0]
    wanted = [summary for bit, summary in enumerate(summaries) if summaryMask >> bit & 1]

    version = dcgm_structs.dcgmFieldSummaryRequest_version1
    request = dcgm_structs.c_dcgmFieldSummaryRequest_v1(
        version, fieldId, entityGroupType, entityId, summaryMask, startTime, endTime
    )
    request.response.fieldType, request.response.summaryCount = ord(field_type), len(wanted)
    for slot, summary in zip(request.response.values, wanted, strict=False):
        if is_real:
            slot.dbl = summary
        else:
            slot.i64 = int(summary)
    return request
