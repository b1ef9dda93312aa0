"""DCGM's objects: a handle, its system, and groups of GPUs and of fields."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

from . import _connection
from . import dcgm_agent as dcgm_agent
from . import dcgm_field_helpers as dcgm_field_helpers
from . import dcgm_fields as dcgm_fields
from . import dcgm_structs as dcgm_structs
from ._connection import Handle, Id
from ._services import DcgmGroupAction as DcgmGroupAction
from ._services import DcgmGroupConfig as DcgmGroupConfig
from ._services import DcgmGroupDiscovery as DcgmGroupDiscovery
from ._services import DcgmGroupHealth as DcgmGroupHealth
from ._services import DcgmGroupPolicy as DcgmGroupPolicy
from ._services import DcgmGroupStats as DcgmGroupStats
from ._services import DcgmStatus as DcgmStatus
from ._services import DcgmSystemIntrospect as DcgmSystemIntrospect
from ._services import DcgmSystemProfiling as DcgmSystemProfiling
from ._settings import refuse_topology
from .dcgm_field_helpers import DcgmFieldValueCollection, DcgmFieldValueEntityCollection

_Collection = TypeVar("_Collection", DcgmFieldValueCollection, DcgmFieldValueEntityCollection)

# For cleaning up what may have ended already, with its handle or through another object.
_if_still_open = contextlib.suppress(
    dcgm_structs.DCGMError_ConnectionNotValid, dcgm_structs.DCGMError_NotConfigured, dcgm_structs.DCGMError_NoData
)


class DcgmException(Exception):
    """These classes were used wrongly."""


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
            parameters = dcgm_structs.c_dcgmConnectV2Params_v2(persistAfterDisconnect=persistAfterDisconnect)
            self.handle = dcgm_agent.dcgmConnect_v2(ipAddress or "localhost", parameters)
        self._ipAddress = ipAddress
        self._is_owner = handle is None

    def GetSystem(self) -> DcgmSystem:
        return DcgmSystem(self)

    def GetIpAddress(self) -> str | None:
        return self._ipAddress

    @staticmethod
    def Unload() -> None:
        dcgm_agent.dcgmShutdown()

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
    """Opens the field group `fieldGroupId`, or makes one."""

    _made: _connection.FieldGroup | None = None

    def __init__(
        self,
        dcgmHandle: DcgmHandle,
        name: str = "",
        fieldIds: Iterable[int] | None = None,
        fieldGroupId: Handle | None = None,
    ) -> None:
        is_new = fieldGroupId is None
        if fieldGroupId is None:
            fieldGroupId = dcgm_agent.dcgmFieldGroupCreate(dcgmHandle.handle, fieldIds or [], name)
        group = _connection.Connection.of(dcgmHandle.handle).field_group(fieldGroupId)
        self.name = group.name
        self.fieldIds = list(group.field_ids)
        self.fieldGroupId = Id(_connection.number(fieldGroupId))
        self._made = group if is_new else None
        self._dcgmHandle = dcgmHandle
        self._is_deleted = False

    def __del__(self) -> None:
        if self._made:
            self._made.is_listed = False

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

    def UpdateAllFields(self, waitForUpdate: int) -> None:
        dcgm_agent.dcgmUpdateAllFields(self._dcgmHandle.handle, waitForUpdate)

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
        group = _connection.Connection.of(self._dcgmHandle.handle).group(self._groupId)
        return dcgm_agent._metric_groups(group.gpu_ids)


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
        self.health = DcgmGroupHealth(dcgmHandle, groupId)
        self.stats = DcgmGroupStats(dcgmHandle, groupId)
        self.config = DcgmGroupConfig(dcgmHandle, groupId)
        self.policy = DcgmGroupPolicy()
        self.action = DcgmGroupAction()
        self.discovery = DcgmGroupDiscovery()
        self.name = groupName

    def GetId(self) -> Handle:
        return self._groupId

    def AddGpu(self, gpuId: int) -> None:
        self.AddEntity(dcgm_fields.DCGM_FE_GPU, gpuId)

    def RemoveGpu(self, gpuId: int) -> None:
        self.RemoveEntity(dcgm_fields.DCGM_FE_GPU, gpuId)

    def AddEntity(self, entityGroupId: int, entityId: int) -> None:
        dcgm_agent.dcgmGroupAddEntity(self._dcgmHandle.handle, self._changeable_id(), entityGroupId, entityId)

    def RemoveEntity(self, entityGroupId: int, entityId: int) -> None:
        dcgm_agent.dcgmGroupRemoveEntity(self._dcgmHandle.handle, self._changeable_id(), entityGroupId, entityId)

    def GetEntities(self) -> list[dcgm_structs.c_dcgmGroupEntityPair_t]:
        return dcgm_agent.dcgmGroupGetInfo(self._dcgmHandle.handle, self._groupId).entityList

    def GetGpuIds(self) -> list[int]:
        return [entity.entityId for entity in self.GetEntities() if entity.entityGroupId == dcgm_fields.DCGM_FE_GPU]

    def Delete(self) -> None:
        """Also ends the watches on it."""
        if not self._is_deleted:
            self._is_deleted = True
            with _if_still_open:
                dcgm_agent.dcgmGroupDestroy(self._dcgmHandle.handle, self._groupId)

    def _changeable_id(self) -> Handle:
        if _connection.number(self._groupId) in _connection.FIXED_GROUPS:
            raise DcgmException("a default group cannot be changed; make one with groupType=DCGM_GROUP_DEFAULT")
        return self._groupId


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

    def GetGpuStatus(self, gpuId: int) -> int:
        return dcgm_agent.dcgmGetGpuStatus(self._dcgmHandle.handle, gpuId)

    GetGpuTopology = GetNvLinkLinkStatus = GetNvLinkP2PStatus = SelectGpusByTopology = refuse_topology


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
        self.introspect = DcgmSystemIntrospect(dcgmHandle)
        self.profiling = DcgmSystemProfiling(dcgmHandle)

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

    def GetAllGroupIds(self) -> list[Id]:
        return dcgm_agent.dcgmGroupGetAllIds(self._dcgmHandle.handle)

    def GetAllFieldGroups(self) -> Any:
        return dcgm_agent.dcgmFieldGroupGetAll(self._dcgmHandle.handle)

    def GetFieldGroupIdByName(self, name: str) -> Id | None:
        """Looks only among this handle's and those left behind, as scripts delete what they find."""
        connection = _connection.Connection.of(self._dcgmHandle.handle)
        for field_group_id, group in list(_connection.field_groups.items()):
            if group.is_listed and group.name == name and not connection.is_anothers(group):
                return Id(field_group_id)
        return None

    def _group_of(self, name: str, members: list[tuple[int, int]]) -> DcgmGroup:
        group = self.GetEmptyGroup(name)
        try:
            for member in dict.fromkeys(members):
                group.AddEntity(*member)
        except dcgm_structs.DCGMError:
            group.Delete()
            raise
        return group
