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
from ._values import running_process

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
    return running_process(value) if type(value) is tuple else value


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


_ByField = dict[int, DcgmFieldValueTimeSeries]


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

    @property
    def _nextSinceTimestamp(self) -> int:
        """DCGM's cursor, which scripts read and move."""
        return min(self._cursors.values(), default=self._start_us) + 1

    @_nextSinceTimestamp.setter
    def _nextSinceTimestamp(self, time_us: int) -> None:
        self._cursors.clear()
        self._start_us = max(time_us - 1, 0)

    def GetLatestValues(self, fieldGroup: _Fields) -> None:
        self._add(Connection.of(self._handle).latest(self._groupId, _id_of(fieldGroup)))

    def GetAllSinceLastCall(self, fieldGroup: _Fields) -> int:
        """The first call gives all that is kept. Returns the number of new samples."""
        rows = Connection.of(self._handle).since(self._groupId, _id_of(fieldGroup), self._cursors, self._start_us)
        self._add(rows)
        return len(rows)

    def EmptyValues(self) -> None:
        self.values = {}

    def _fields_of(self, kind: int, entity_id: int) -> _ByField | None:
        """None for an entity that this collection leaves out."""
        raise NotImplementedError

    def _add(self, rows: Iterable[Row]) -> None:
        for kind, entity_id, field_id, ts, value, is_blank in rows:
            if (fields := self._fields_of(kind, entity_id)) is None:
                continue
            if field_id not in fields:
                fields[field_id] = DcgmFieldValueTimeSeries()
            field_type = dcgm_fields._BY_ID[field_id].fieldType
            fields[field_id].InsertValue(DcgmFieldValue(ts, field_id, field_type, is_blank, _plain(value)))


class DcgmFieldValueCollection(_Collection[_ByField]):
    """`values[gpuId][fieldId]` is a series."""

    def _fields_of(self, kind: int, entity_id: int) -> _ByField | None:
        return self.values.setdefault(entity_id, {}) if kind == dcgm_fields.DCGM_FE_GPU else None


class DcgmFieldValueEntityCollection(_Collection[dict[int, _ByField]]):
    """`values[entityGroupId][entityId][fieldId]` is a series."""

    def _fields_of(self, kind: int, entity_id: int) -> _ByField:
        return self.values.setdefault(kind, {}).setdefault(entity_id, {})


class DcgmFieldGroupWatcher(DcgmFieldValueCollection):
    """A collection that sets its own watch, and starts with that watch's first samples."""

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
        self._nextSinceTimestamp = startTimestamp
        dcgm_agent.dcgmWatchFields(handle, groupId, _id_of(fieldGroup), updateFreq, maxKeepAge, maxKeepSamples)
        super().GetAllSinceLastCall(fieldGroup)

    def GetAllSinceLastCall(self, fieldGroup: _Fields | None = None) -> int:
        if self._operationMode == dcgm_structs.DCGM_OPERATION_MODE_MANUAL:
            dcgm_agent.dcgmUpdateAllFields(self._handle)
        return super().GetAllSinceLastCall(fieldGroup or self._fieldGroup)

    GetMore = GetAllSinceLastCall


class DcgmFieldGroupEntityWatcher(DcgmFieldValueEntityCollection, DcgmFieldGroupWatcher):
    """The same with the values of a DcgmFieldValueEntityCollection."""
