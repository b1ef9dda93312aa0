"""DCGM's DcgmReader. There is no `__all__`, because scripts take the modules below from a star import of this one."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from . import dcgm_fields as dcgm_fields
from . import dcgm_structs as dcgm_structs
from . import pydcgm as pydcgm
from ._connection import Connection, Handle
from ._engine import read_once as _read_once
from ._entities import cards_of as _cards_of
from .dcgm_field_helpers import (
    DcgmFieldValue,
    DcgmFieldValueEntityCollection,
    DcgmFieldValueTimeSeries,
    _plain,
)

_Result = TypeVar("_Result")
_Fields = dict[int, DcgmFieldValueTimeSeries]
_Latest = dict[int, dict[Any, Any]]
_Recent = dict[int, dict[Any, list[DcgmFieldValue]]]

_ENTITY_WORDS = {
    dcgm_fields.DCGM_FE_GPU: "GPU",
    dcgm_fields.DCGM_FE_GPU_I: "GPU INSTANCE",
    dcgm_fields.DCGM_FE_GPU_CI: "COMPUTE INSTANCE",
}

# fmt: off
defaultFieldIds = [
    155, 150, 100, 203,      # power, temperature, SM clock, utilization
    392, 390, 391,           # retired pages
    310, 311, 312, 313,      # ECC errors
    250, 251, 252,           # memory
    202, 1501,               # PCIe replays and errors
    240, 241, 230,           # power and thermal violations, Xid errors
    409, 419, 429, 439,      # NVLink errors
    101, 140, 156, 204,      # memory clock and temperature, energy, memory load
    449, 200, 201,           # NVLink and PCIe traffic
]
# fmt: on


class DcgmReader:
    """Watches some fields of some GPUs. Read it through its getters, or override a handler and call Process.

    Constructing one touches nothing: the first read, Init or SetHandle starts the watch.
    """

    def __init__(
        self,
        hostname: str = "localhost",
        fieldIds: Iterable[int] | None = None,
        updateFrequency: float = 10_000_000,
        maxKeepAge: float = 3600.0,
        ignoreList: Iterable[int] | None = None,
        fieldGroupName: str = "dcgm_fieldgroupData",
        gpuIds: Iterable[int] | None = None,
        entities: Iterable[pydcgm.Entity] | None = None,
        fieldIntervalMap: Mapping[float, Iterable[int]] | None = None,
        ignoreBlank: bool = True,
    ) -> None:
        """`updateFrequency` and the keys of `fieldIntervalMap` are periods in microseconds; the age is in seconds."""
        periods = fieldIntervalMap or {updateFrequency: list(fieldIds or ()) or defaultFieldIds}
        self.m_dcgmHostName = hostname
        self.m_updateFreq = updateFrequency
        self.m_maxKeepAge = maxKeepAge
        self.m_publishFields = {period: list(ids) for period, ids in periods.items()}
        self.m_publishFieldIds = list(dict.fromkeys(field for ids in self.m_publishFields.values() for field in ids))
        self.m_dcgmIgnoreFields = list(ignoreList or ())
        self.m_fieldGroupName = fieldGroupName
        self.m_requestedGpuIds = list(gpuIds or ())
        self.m_requestedEntities = list(entities or ())
        self.m_ignoreBlank = ignoreBlank
        self.m_lock = threading.RLock()
        self.m_fieldIdToInfo: dict[int, dcgm_fields.FieldMeta] = {}
        self.m_gpuIdToBusId: dict[int, str] = {}
        self.m_gpuIdToUUId: dict[int, str] = {}

        # None while disconnected. Subclasses use them without looking, so they are not typed as optional.
        self.m_dcgmHandle: Any = None
        self.m_dcgmSystem: Any = None
        self.m_dcgmGroup: Any = None
        self.m_fieldGroup: Any = None

        self.__pid = os.getpid()
        self.__field_groups: list[pydcgm.DcgmFieldGroup] = []
        self.__collections: dict[str, DcgmFieldValueEntityCollection] = {}  # each getter sees every sample

    # Handlers, for subclasses

    def CustomFieldHandler(self, gpuId: int, fieldId: int, fieldTag: str, val: DcgmFieldValue) -> None:
        print(f"GPU {gpuId} field {fieldTag}={val.value}")

    def CustomFieldHandler_v2(
        self, entityGroupId: int, entityId: int, fieldId: int, fieldTag: str, val: DcgmFieldValue
    ) -> None:
        print(f"{_ENTITY_WORDS[entityGroupId]} {entityId} field {fieldTag}={val.value}")

    def CustomDataHandler(self, fvs: dict[int, _Fields]) -> None:
        """Passes the newest sample of each field to CustomFieldHandler."""
        for gpuId, fields in fvs.items():
            for field in self.__newest(fields):
                self.CustomFieldHandler(gpuId, *field)

    def CustomDataHandler_v2(self, fvs: dict[int, dict[int, _Fields]]) -> None:
        for entityGroupId, entities in fvs.items():
            for entityId, fields in entities.items():
                for field in self.__newest(fields):
                    self.CustomFieldHandler_v2(entityGroupId, entityId, *field)

    def LogDebug(self, msg: str) -> None:
        logging.getLogger().debug(msg)

    def LogInfo(self, msg: str) -> None:
        logging.getLogger().info(msg)

    def LogError(self, msg: str) -> None:
        logging.getLogger().error(msg)

    def AddDebugOutput(self) -> None:
        """Sends all that the root logger gets to stdout."""
        logging.getLogger().addHandler(logging.StreamHandler(sys.stdout))
        logging.getLogger().setLevel(logging.DEBUG)

    # Life cycle

    def Init(self, libpath: str | None = None) -> None:
        with self.__lock():
            self.InitWrapped(libpath)

    def InitWrapped(self, path: str | None = None) -> None:
        self.Reconnect()

    def Reconnect(self) -> None:
        if self.m_dcgmHandle is None:
            self.__connect(pydcgm.DcgmHandle(ipAddress=self.m_dcgmHostName))

    def SetHandle(self, handle: Handle) -> None:
        """Starts watching through a raw handle, which stays open after Shutdown."""
        with self.__lock():
            self.SetDisconnected()
            self.__connect(pydcgm.DcgmHandle(handle))

    def Shutdown(self) -> None:
        with self.__lock():
            self.SetDisconnected()

    def SetDisconnected(self) -> None:
        for owned in (*self.__field_groups, self.m_dcgmGroup):
            if owned is not None:
                owned.Delete()
        if self.m_dcgmHandle is not None:
            self.m_dcgmHandle.Shutdown()
        self.m_dcgmHandle = self.m_dcgmSystem = self.m_dcgmGroup = self.m_fieldGroup = None
        self.__field_groups = []
        self.__collections = {}

    def __enter__(self: _Result) -> _Result:
        return self

    def __exit__(self, *exception: object) -> None:
        self.Shutdown()

    def __del__(self) -> None:
        # Without this, a borrowed handle would keep the watches going. It can fail if the constructor did not run, or
        # if Python is exiting.
        try:  # noqa: SIM105
            DcgmReader.SetDisconnected(self)
        except Exception:
            pass

    # The steps of connecting

    def InitializeFromHandle(self) -> None:
        self.m_dcgmSystem = system = self.m_dcgmHandle.GetSystem()
        gpu_ids = self.m_requestedGpuIds or ([] if self.m_requestedEntities else system.discovery.GetAllGpuIds())
        gpus = [dcgm_structs.c_dcgmGroupEntityPair_t(dcgm_fields.DCGM_FE_GPU, gpu_id) for gpu_id in gpu_ids]
        self.m_dcgmGroup = system.GetGroupWithEntities(self.m_fieldGroupName, [*gpus, *self.m_requestedEntities])
        self.GetFieldMetadata()
        self.SetupGpuIdBusMappings()
        self.SetupGpuIdUUIdMappings()
        self.AddFieldWatches()

    def SetupGpuIdBusMappings(self) -> None:
        self.m_gpuIdToBusId = self.__identifiers(dcgm_fields.DCGM_FI_DEV_PCI_BUSID)

    def SetupGpuIdUUIdMappings(self) -> None:
        self.m_gpuIdToUUId = self.__identifiers(dcgm_fields.DCGM_FI_DEV_UUID)

    def GetFieldMetadata(self) -> None:
        self.m_fieldGroup = self.__field_group(field for ids in self.m_publishFields.values() for field in ids)
        self.m_fieldIdToInfo = {field: dcgm_fields._BY_ID[field] for field in self.m_fieldGroup.fieldIds}

    def AddFieldWatches(self) -> None:
        watched: set[int] = set()
        for period, ids in sorted(self.m_publishFields.items()):
            # Of several periods for a field, the shortest wins.
            if fields := [field for field in ids if field not in watched]:
                group = self.m_fieldGroup if len(self.m_publishFields) == 1 else self.__field_group(fields)
                self.m_dcgmGroup.samples.WatchFields(group, period, self.m_maxKeepAge, 0)
                watched.update(fields)

    # Reading

    def Process(self) -> None:
        """Gives the data handler the samples since the last call; at first, or if none are new, the latest."""

        def handle() -> None:
            if self.m_requestedEntities:
                self.CustomDataHandler_v2(self.__advance("process")[0])
            else:
                self.CustomDataHandler(self.__advance("process")[0].get(dcgm_fields.DCGM_FE_GPU, {}))

        self.__read(handle, None)

    def GetLatestGpuValuesAsDict(self, mapById: bool) -> _Latest:
        """{gpuId: {id or tag: value}}"""
        return self.GetLatestEntityValuesAsDict(mapById).get(dcgm_fields.DCGM_FE_GPU, {})

    def GetLatestEntityValuesAsDict(self, mapById: bool) -> dict[int, _Latest]:
        return self.__read(lambda: self.__latest(mapById), {})

    def GetAllGpuValuesAsDictSinceLastCall(self, mapById: bool) -> _Recent:
        """{gpuId: {id or tag: [DcgmFieldValue, oldest first]}}

        As in DCGM, the first call gives {} and the second all that is kept; and if nothing is new, the latest again.
        """
        return self.__read(lambda: self.__recent("gpus", mapById).get(dcgm_fields.DCGM_FE_GPU, {}), {})

    def GetAllEntityValuesAsDictSinceLastCall(self, mapById: bool) -> dict[int, _Recent]:
        return self.__read(lambda: self.__recent("entities", mapById), {})

    def GetLatestGpuValuesAsFieldIdDict(self) -> _Latest:
        return self.GetLatestGpuValuesAsDict(True)

    def GetLatestGpuValuesAsFieldNameDict(self) -> _Latest:
        return self.GetLatestGpuValuesAsDict(False)

    def GetLatestEntityValuesAsFieldIdDict(self) -> dict[int, _Latest]:
        return self.GetLatestEntityValuesAsDict(True)

    def GetLatestEntityValuesAsFieldNameDict(self) -> dict[int, _Latest]:
        return self.GetLatestEntityValuesAsDict(False)

    def GetAllGpuValuesAsFieldIdDictSinceLastCall(self) -> _Recent:
        return self.GetAllGpuValuesAsDictSinceLastCall(True)

    def GetAllGpuValuesAsFieldNameDictSinceLastCall(self) -> _Recent:
        return self.GetAllGpuValuesAsDictSinceLastCall(False)

    def GetAllEntityValuesAsFieldIdDictSinceLastCall(self) -> dict[int, _Recent]:
        return self.GetAllEntityValuesAsDictSinceLastCall(True)

    def GetAllEntityValuesAsFieldNameDictSinceLastCall(self) -> dict[int, _Recent]:
        return self.GetAllEntityValuesAsDictSinceLastCall(False)

    def __lock(self) -> threading.RLock:
        # A forked child needs a new lock, because another thread may have held the old one at the fork.
        if self.__pid != os.getpid():
            self.__pid, self.m_lock = os.getpid(), threading.RLock()
        return self.m_lock

    def __connect(self, handle: pydcgm.DcgmHandle) -> None:
        self.m_dcgmHandle = handle
        try:
            self.InitializeFromHandle()
        except BaseException:
            self.SetDisconnected()
            raise
        self.LogDebug(f"Watching fields {list(self.m_fieldIdToInfo)} of GPUs {list(self.m_gpuIdToUUId)}")

    def __read(self, read: Callable[[], _Result], if_disconnected: _Result) -> _Result:
        with self.__lock():
            self.Reconnect()
            try:
                return read()
            except dcgm_structs.DCGMError_ConnectionNotValid as error:
                self.LogError(f"{error}; the next read connects again")
                self.SetDisconnected()
                return if_disconnected

    def __field_group(self, field_ids: Iterable[int]) -> pydcgm.DcgmFieldGroup:
        name, fields = self.m_fieldGroupName, list(field_ids)
        while True:
            try:
                self.__field_groups.append(pydcgm.DcgmFieldGroup(self.m_dcgmHandle, name, fields))
                return self.__field_groups[-1]
            except dcgm_structs.DCGMError_DuplicateKey:
                name += "+"  # readers that share a handle and a name leave each other alone

    def __identifiers(self, field_id: int) -> dict[int, str]:
        entities = Connection.of(self.m_dcgmHandle.handle).group(self.m_dcgmGroup.GetId()).entities
        return {row[1]: str(row[4]) for row in _read_once(_cards_of(entities), [field_id])}

    def __latest(self, mapById: bool) -> dict[int, _Latest]:
        # Pollers call this often, so it reads the rows directly instead of making a value object for each.
        connection = Connection.of(self.m_dcgmHandle.handle)
        group_id, info, keeps_blanks = self.m_dcgmGroup.GetId(), self.m_fieldIdToInfo, not self.m_ignoreBlank
        kinds: dict[int, _Latest] = {}
        for kind, entity_id in connection.group(group_id).entities:
            kinds.setdefault(kind, {})[entity_id] = {}
        for kind, entity_id, field_id, _, value, is_blank in connection.latest(
            group_id, self.m_fieldGroup.fieldGroupId
        ):
            if keeps_blanks or not is_blank:
                key = field_id if mapById else info[field_id].tag
                kinds[kind][entity_id][key] = _plain(value) if type(value) is tuple else value
        return kinds

    def __advance(self, way: str) -> tuple[dict[int, dict[int, _Fields]], bool]:
        """Returns the samples that this getter has not yet seen, and whether this is its first call."""
        earlier = self.__collections.get(way)
        collection = self.__collections[way] = self.m_dcgmGroup.samples.GetAllSinceLastCall_v2(
            earlier, self.m_fieldGroup
        )
        kinds = collection.values
        collection.EmptyValues()
        # Handlers look up every field that they asked for, but Xid errors have samples only when they occur.
        if (xid := dcgm_fields.DCGM_FI_DEV_XID_ERRORS) in self.m_fieldIdToInfo:
            for fields in (fields for entities in kinds.values() for fields in entities.values() if xid not in fields):
                fields[xid] = DcgmFieldValueTimeSeries()
                fields[xid].InsertValue(
                    DcgmFieldValue(time.time_ns() // 1000, xid, dcgm_fields.DCGM_FT_INT64, True, None)
                )
        return kinds, earlier is None

    def __recent(self, way: str, mapById: bool) -> dict[int, _Recent]:
        def by_key(fields: _Fields) -> dict[Any, list[DcgmFieldValue]]:
            found = {}
            for field_id, series in fields.items():
                if kept := [value for value in series if not (value.isBlank and self.m_ignoreBlank)]:
                    found[field_id if mapById else self.m_fieldIdToInfo[field_id].tag] = kept
            return found

        kinds, is_first = self.__advance(way)
        if is_first:
            return {}
        return {kind: {number: by_key(fields) for number, fields in each.items()} for kind, each in kinds.items()}

    def __newest(self, fields: _Fields) -> Iterable[tuple[int, str, DcgmFieldValue]]:
        for field_id, info in self.m_fieldIdToInfo.items():
            if field_id in fields and field_id not in self.m_dcgmIgnoreFields:
                newest = fields[field_id][-1]
                if not (newest.isBlank and self.m_ignoreBlank):
                    yield field_id, info.tag, newest
