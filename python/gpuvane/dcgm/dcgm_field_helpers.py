"""Values, their series, and collections of those."""

from __future__ import annotations

import bisect
import json
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from . import dcgm_agent, dcgm_fields, dcgm_structs
from ._connection import Connection, Cursors, Handle

if TYPE_CHECKING:
    from ._engine import Row
    from .pydcgm import DcgmFieldGroup

    _Fields: TypeAlias = DcgmFieldGroup | Handle

_Values = TypeVar("_Values")


@dataclass(slots=True)
class DcgmFieldValue:
    ts: int  # microseconds since 1970
    fieldId: int
    fieldType: str
    isBlank: bool
    value: Any  # None if there is no sample yet


def _plain(value: object) -> Any:
    """The value of a row, as DCGM gives it."""
    if type(value) is not tuple:
        return value
    return dcgm_structs.c_dcgmRunningProcess_v1(dcgm_structs.dcgmRunningProcess_version1, *value)


def _id_of(fields: _Fields) -> Handle:
    return fields if isinstance(fields, Handle) else fields.fieldGroupId


class DcgmFieldValueTimeSeries:
    def __init__(self) -> None:
        self.values: list[DcgmFieldValue] = []

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: int) -> DcgmFieldValue:
        return self.values[key]

    def __iter__(self) -> Iterator[DcgmFieldValue]:
        return iter(self.values)

    def __repr__(self) -> str:
        return f"DcgmFieldValueTimeSeries({self.values!r})"

    def InsertValue(self, value: DcgmFieldValue) -> None:
        bisect.insort(self.values, value, key=operator.attrgetter("ts"))


_ByGpu = dict[int, dict[int, DcgmFieldValueTimeSeries]]


class FieldValueEncoder(json.JSONEncoder):
    """Writes a series as a list of {Timestamp, FieldId, Value}, without its blanks."""

    def default(self, o: Any) -> Any:
        if isinstance(o, DcgmFieldValueTimeSeries):
            return [{"Timestamp": v.ts, "FieldId": v.fieldId, "Value": v.value} for v in o if not v.isBlank]
        if isinstance(o, dcgm_structs.c_dcgmRunningProcess_v1):
            return {"pid": o.pid, "memoryUsed": o.memoryUsed}
        return super().default(o)


class _Collection(Generic[_Values]):
    """Gathers the samples of a group in `values` until they are emptied."""

    def __init__(self, handle: Handle, groupId: Handle) -> None:
        self.values: dict[int, _Values] = {}
        self._handle = handle
        self._groupId = groupId
        self._cursors: Cursors = WeakKeyDictionary()  # weak, so that a cursor does not keep its watch sampling
        self._start_us = 0

    def GetLatestValues(self, fieldGroup: _Fields) -> None:
        self._add(Connection.of(self._handle).latest(self._groupId, _id_of(fieldGroup)))

    def GetAllSinceLastCall(self, fieldGroup: _Fields) -> int:
        """The first call gives all that is kept. Returns the number of new samples."""
        rows = Connection.of(self._handle).since(self._groupId, _id_of(fieldGroup), self._cursors, self._start_us)
        self._add(rows)
        return len(rows)

    def EmptyValues(self) -> None:
        self.values = {}

    def _by_gpu(self) -> _ByGpu:
        raise NotImplementedError

    def _add(self, rows: Iterable[Row]) -> None:
        for gpu_id, field_id, ts, value, is_blank in rows:
            fields = self._by_gpu().setdefault(gpu_id, {})
            if field_id not in fields:
                fields[field_id] = DcgmFieldValueTimeSeries()
            field_type = dcgm_fields._BY_ID[field_id].fieldType
            fields[field_id].InsertValue(DcgmFieldValue(ts, field_id, field_type, is_blank, _plain(value)))


class DcgmFieldValueCollection(_Collection[dict[int, DcgmFieldValueTimeSeries]]):
    """`values[gpuId][fieldId]` is a series."""

    def _by_gpu(self) -> _ByGpu:
        return self.values


class DcgmFieldValueEntityCollection(_Collection[_ByGpu]):
    """`values[entityGroupId][entityId][fieldId]` is a series."""

    def _by_gpu(self) -> _ByGpu:
        return self.values.setdefault(dcgm_fields.DCGM_FE_GPU, {})


class DcgmFieldGroupWatcher(DcgmFieldValueCollection):
    """A collection that sets its own watch."""

    def __init__(
        self,
        handle: Handle,
        groupId: Handle,
        fieldGroup: _Fields,
        operationMode: int,
        updateFreq: float,
        maxKeepAge: float,
        maxKeepSamples: int,
        startTimestamp: int = 0,
    ) -> None:
        super().__init__(handle, groupId)
        self._fieldGroup = fieldGroup
        self._operationMode = operationMode
        self._start_us = startTimestamp - 1 if startTimestamp else 0
        dcgm_agent.dcgmWatchFields(handle, groupId, _id_of(fieldGroup), updateFreq, maxKeepAge, maxKeepSamples)

    def GetAllSinceLastCall(self, fieldGroup: _Fields | None = None) -> int:
        if self._operationMode == dcgm_structs.DCGM_OPERATION_MODE_MANUAL:
            dcgm_agent.dcgmUpdateAllFields(self._handle)
        return super().GetAllSinceLastCall(fieldGroup or self._fieldGroup)

    GetMore = GetAllSinceLastCall
