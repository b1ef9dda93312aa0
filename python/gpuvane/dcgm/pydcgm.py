"""DCGM's objects: a handle, its system, and groups of GPUs and of fields."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Protocol, TypeVar

from . import dcgm_agent as dcgm_agent
from . import dcgm_field_helpers as dcgm_field_helpers
from . import dcgm_fields as dcgm_fields
from . import dcgm_structs as dcgm_structs
from ._connection import Handle
from .dcgm_field_helpers import DcgmFieldValueCollection, DcgmFieldValueEntityCollection

_Collection = TypeVar("_Collection", DcgmFieldValueCollection, DcgmFieldValueEntityCollection)

# For cleaning up after a handle that may have been shut down first.
_if_still_open = contextlib.suppress(dcgm_structs.DCGMError_ConnectionNotValid)


class Entity(Protocol):
    @property
    def entityGroupId(self) -> int: ...
    @property
    def entityId(self) -> int: ...


class DcgmHandle:
    """Borrows `handle`, or else opens its own, which lasts until Shutdown or until this is dropped."""

    _is_owner = False

    def __init__(
        self,
        handle: Handle | None = None,
        ipAddress: str | None = None,
        opMode: int = dcgm_structs.DCGM_OPERATION_MODE_AUTO,
        persistAfterDisconnect: bool = False,
        unixSocketPath: str | None = None,
        timeoutMs: int = 0,
    ) -> None:
        self.isEmbedded = handle is None and ipAddress is None and unixSocketPath is None
        if handle is not None:
            self.handle = handle
        elif self.isEmbedded:
            self.handle = dcgm_agent.dcgmStartEmbedded(opMode)
        else:
            self.handle = dcgm_agent.dcgmConnect(ipAddress or "localhost")
        self._is_owner = handle is None

    def GetSystem(self) -> DcgmSystem:
        return DcgmSystem(self)

    def Shutdown(self) -> None:
        if self._is_owner:
            self._is_owner = False
            with _if_still_open:
                dcgm_agent.dcgmDisconnect(self.handle)

    def __del__(self) -> None:
        # At exit, the modules that Shutdown needs may be gone.
        try:  # noqa: SIM105
            self.Shutdown()
        except Exception:
            pass


class DcgmFieldGroup:
    def __init__(self, dcgmHandle: DcgmHandle, name: str = "", fieldIds: Iterable[int] | None = None) -> None:
        self.name = name
        self.fieldIds = list(fieldIds or [])
        self.fieldGroupId = dcgm_agent.dcgmFieldGroupCreate(dcgmHandle.handle, self.fieldIds, name)
        self._dcgmHandle = dcgmHandle
        self._is_deleted = False

    def Delete(self) -> None:
        """Also ends the watches on it."""
        if not self._is_deleted:
            self._is_deleted = True
            with _if_still_open:
                dcgm_agent.dcgmFieldGroupDestroy(self._dcgmHandle.handle, self.fieldGroupId)


class DcgmGroupSamples:
    def __init__(self, dcgmHandle: DcgmHandle, groupId: Handle) -> None:
        self._dcgmHandle = dcgmHandle
        self._groupId = groupId

    def WatchFields(
        self, fieldGroup: DcgmFieldGroup, updateFreq: float, maxKeepAge: float, maxKeepSamples: int
    ) -> None:
        """The period is in microseconds and the age in seconds; a limit of 0 is none."""
        handle = self._dcgmHandle.handle
        dcgm_agent.dcgmWatchFields(
            handle, self._groupId, fieldGroup.fieldGroupId, updateFreq, maxKeepAge, maxKeepSamples
        )

    def UnwatchFields(self, fieldGroup: DcgmFieldGroup) -> None:
        dcgm_agent.dcgmUnwatchFields(self._dcgmHandle.handle, self._groupId, fieldGroup.fieldGroupId)

    def GetLatest(self, fieldGroup: DcgmFieldGroup) -> DcgmFieldValueCollection:
        return self._latest(DcgmFieldValueCollection, fieldGroup)

    def GetLatest_v2(self, fieldGroup: DcgmFieldGroup) -> DcgmFieldValueEntityCollection:
        return self._latest(DcgmFieldValueEntityCollection, fieldGroup)

    def GetAllSinceLastCall(
        self, dfvc: DcgmFieldValueCollection | None, fieldGroup: DcgmFieldGroup
    ) -> DcgmFieldValueCollection:
        """Given None, returns the latest values. Given an earlier result, adds the new samples, or else the latest."""
        return self.GetLatest(fieldGroup) if dfvc is None else self._more(dfvc, fieldGroup)

    def GetAllSinceLastCall_v2(
        self, dfvec: DcgmFieldValueEntityCollection | None, fieldGroup: DcgmFieldGroup
    ) -> DcgmFieldValueEntityCollection:
        return self.GetLatest_v2(fieldGroup) if dfvec is None else self._more(dfvec, fieldGroup)

    def _latest(self, kind: type[_Collection], fieldGroup: DcgmFieldGroup) -> _Collection:
        collection = kind(self._dcgmHandle.handle, self._groupId)
        collection.GetLatestValues(fieldGroup)
        return collection

    @staticmethod
    def _more(collection: _Collection, fieldGroup: DcgmFieldGroup) -> _Collection:
        collection.GetAllSinceLastCall(fieldGroup)
        if not collection.values:
            collection.GetLatestValues(fieldGroup)
        return collection


class DcgmGroupProfiling:
    def __init__(self, dcgmHandle: DcgmHandle, groupId: Handle) -> None:
        self._dcgmHandle = dcgmHandle
        self._groupId = groupId

    def GetSupportedMetricGroups(self) -> dcgm_agent.MetricGroups:
        entities = dcgm_agent.dcgmGroupGetInfo(self._dcgmHandle.handle, self._groupId).entityList
        return dcgm_agent._metric_groups([entity.entityId for entity in entities])


class DcgmGroup:
    """Opens the group `groupId`, or makes one."""

    def __init__(
        self,
        dcgmHandle: DcgmHandle,
        groupId: Handle | None = None,
        groupName: str | None = None,
        groupType: int = dcgm_structs.DCGM_GROUP_EMPTY,
    ) -> None:
        if groupId is None:
            groupId = dcgm_agent.dcgmGroupCreate(dcgmHandle.handle, groupType, groupName or "")
        self._dcgmHandle = dcgmHandle
        self._groupId = groupId
        self._is_deleted = False
        self.samples = DcgmGroupSamples(dcgmHandle, groupId)
        self.profiling = DcgmGroupProfiling(dcgmHandle, groupId)

    def GetId(self) -> Handle:
        return self._groupId

    def AddGpu(self, gpuId: int) -> None:
        self.AddEntity(dcgm_fields.DCGM_FE_GPU, gpuId)

    def RemoveGpu(self, gpuId: int) -> None:
        self.RemoveEntity(dcgm_fields.DCGM_FE_GPU, gpuId)

    def AddEntity(self, entityGroupId: int, entityId: int) -> None:
        dcgm_agent.dcgmGroupAddEntity(self._dcgmHandle.handle, self._groupId, entityGroupId, entityId)

    def RemoveEntity(self, entityGroupId: int, entityId: int) -> None:
        dcgm_agent.dcgmGroupRemoveEntity(self._dcgmHandle.handle, self._groupId, entityGroupId, entityId)

    def GetEntities(self) -> list[dcgm_structs.c_dcgmGroupEntityPair_t]:
        return dcgm_agent.dcgmGroupGetInfo(self._dcgmHandle.handle, self._groupId).entityList

    def GetGpuIds(self) -> list[int]:
        return [entity.entityId for entity in self.GetEntities()]

    def Delete(self) -> None:
        """Also ends the watches on it."""
        if not self._is_deleted:
            self._is_deleted = True
            with _if_still_open:
                dcgm_agent.dcgmGroupDestroy(self._dcgmHandle.handle, self._groupId)


class DcgmSystemDiscovery:
    def __init__(self, dcgmHandle: DcgmHandle) -> None:
        self._dcgmHandle = dcgmHandle

    def GetAllGpuIds(self) -> list[int]:
        return dcgm_agent.dcgmGetAllDevices(self._dcgmHandle.handle)

    def GetAllSupportedGpuIds(self) -> list[int]:
        return dcgm_agent.dcgmGetAllSupportedDevices(self._dcgmHandle.handle)

    def GetGpuAttributes(self, gpuId: int) -> dcgm_agent.DeviceAttributes:
        return dcgm_agent.dcgmGetDeviceAttributes(self._dcgmHandle.handle, gpuId)

    def GetEntityGroupEntities(self, entityGroupId: int, onlySupported: bool = False) -> list[int]:
        return dcgm_agent.dcgmGetEntityGroupEntities(self._dcgmHandle.handle, entityGroupId)


class DcgmSystemFields:
    def GetFieldById(self, fieldId: int) -> dcgm_fields.FieldMeta | None:
        return dcgm_fields.DcgmFieldGetById(fieldId)

    def GetFieldByTag(self, tag: str) -> dcgm_fields.FieldMeta | None:
        return dcgm_fields.DcgmFieldGetByTag(tag)


class DcgmSystem:
    def __init__(self, dcgmHandle: DcgmHandle) -> None:
        self._dcgmHandle = dcgmHandle
        self.discovery = DcgmSystemDiscovery(dcgmHandle)
        self.fields = DcgmSystemFields()

    def UpdateAllFields(self, waitForUpdate: int) -> int:
        return dcgm_agent.dcgmUpdateAllFields(self._dcgmHandle.handle, waitForUpdate)

    def GetDefaultGroup(self) -> DcgmGroup:
        return DcgmGroup(self._dcgmHandle, groupId=dcgm_structs.DCGM_GROUP_ALL_GPUS)

    def GetEmptyGroup(self, groupName: str) -> DcgmGroup:
        return DcgmGroup(self._dcgmHandle, groupName=groupName)

    def GetGroupWithGpuIds(self, groupName: str, gpuIds: Iterable[int]) -> DcgmGroup:
        return self._group_of(groupName, [(dcgm_fields.DCGM_FE_GPU, gpuId) for gpuId in gpuIds])

    def GetGroupWithEntities(self, groupName: str, entities: Iterable[Entity]) -> DcgmGroup:
        return self._group_of(groupName, [(entity.entityGroupId, entity.entityId) for entity in entities])

    def _group_of(self, name: str, members: list[tuple[int, int]]) -> DcgmGroup:
        group = self.GetEmptyGroup(name)
        try:
            for member in dict.fromkeys(members):
                group.AddEntity(*member)
        except dcgm_structs.DCGMError:
            group.Delete()
            raise
        return group
