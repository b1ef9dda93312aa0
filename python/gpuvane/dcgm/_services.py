"""The members of a `DcgmGroup` and a `DcgmSystem` that only pass their calls on to `dcgm_agent`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import dcgm_agent, dcgm_fields, dcgm_structs
from ._connection import Handle
from ._settings import refuse_diagnostics, refuse_policies, refuse_settings, refuse_topology

if TYPE_CHECKING:
    from .pydcgm import DcgmHandle


class _OfGroup:
    def __init__(self, dcgmHandle: DcgmHandle, groupId: Handle) -> None:
        self._dcgmHandle = dcgmHandle
        self._groupId = groupId

    @property
    def _target(self) -> tuple[Handle, Handle]:
        return self._dcgmHandle.handle, self._groupId


class DcgmGroupHealth(_OfGroup):
    def Set(self, systems: int, updateInterval: float | None = None, maxKeepAge: float | None = None) -> None:
        """`systems` is a mask of DCGM_HEALTH_WATCH_…. The interval is in microseconds, and the age in seconds."""
        if updateInterval is None or maxKeepAge is None:
            dcgm_agent.dcgmHealthSet(*self._target, systems)
        else:
            dcgm_agent.dcgmHealthSet_v2(*self._target, systems, updateInterval, maxKeepAge)

    def Get(self) -> int:
        return dcgm_agent.dcgmHealthGet(*self._target)

    def Check(self, version: int = dcgm_structs.dcgmHealthResponse_version5) -> Any:
        return dcgm_agent.dcgmHealthCheck(*self._target, version)


class DcgmGroupStats(_OfGroup):
    def WatchJobFields(self, updateFreq: float, maxKeepAge: float, maxKeepSamples: int) -> None:
        dcgm_agent.dcgmWatchJobFields(*self._target, updateFreq, maxKeepAge, maxKeepSamples)

    WatchPidFields = WatchJobFields

    def GetPidInfo(self, pid: int) -> Any:
        return dcgm_agent.dcgmGetPidInfo(*self._target, pid)

    def StartJobStats(self, jobId: str) -> None:
        dcgm_agent.dcgmJobStartStats(*self._target, jobId)

    def StopJobStats(self, jobId: str) -> None:
        dcgm_agent.dcgmJobStopStats(self._dcgmHandle.handle, jobId)

    def GetJobStats(self, jobId: str) -> Any:
        return dcgm_agent.dcgmJobGetStats(self._dcgmHandle.handle, jobId)

    def RemoveJob(self, jobId: str) -> int:
        return dcgm_agent.dcgmJobRemove(self._dcgmHandle.handle, jobId)

    def RemoveAllJobs(self) -> int:
        return dcgm_agent.dcgmJobRemoveAll(self._dcgmHandle.handle)


class DcgmGroupConfig(_OfGroup):
    def Get(self, configType: int) -> Any:
        entities = dcgm_agent.dcgmGroupGetInfo(*self._target).entityList
        count = sum(entity.entityGroupId == dcgm_fields.DCGM_FE_GPU for entity in entities)
        return dcgm_agent.dcgmConfigGet(*self._target, configType, count)

    Set = Enforce = refuse_settings


class DcgmGroupPolicy:
    Get = Set = Register = Unregister = Trigger = refuse_policies


class DcgmGroupAction:
    Validate = RunDiagnostic = RunSpecificTest = refuse_diagnostics


class DcgmGroupDiscovery:
    GetTopology = refuse_topology


class DcgmStatus:
    """Stays empty, as gpuvane refuses every change outright."""

    def __init__(self) -> None:
        self.handle = dcgm_agent.dcgmStatusCreate()
        self.errors: list[Any] = []

    def UpdateErrors(self) -> None:
        pass

    ThrowExceptionOnErrors = UpdateErrors


class _OfSystem:
    def __init__(self, dcgmHandle: DcgmHandle) -> None:
        self._dcgmHandle = dcgmHandle


class DcgmSystemProfiling(_OfSystem):
    def Pause(self) -> int:
        return dcgm_agent.dcgmProfPause(self._dcgmHandle.handle)

    def Resume(self) -> int:
        return dcgm_agent.dcgmProfResume(self._dcgmHandle.handle)


class DcgmSystemIntrospectMemory(_OfSystem):
    def GetForHostengine(self, waitIfNoData: bool = True) -> Any:
        return dcgm_agent.dcgmIntrospectGetHostengineMemoryUsage(self._dcgmHandle.handle)


class DcgmSystemIntrospectCpuUtil(_OfSystem):
    def GetForHostengine(self, waitIfNoData: bool = True) -> Any:
        return dcgm_agent.dcgmIntrospectGetHostengineCpuUtilization(self._dcgmHandle.handle)


class DcgmSystemIntrospect:
    def __init__(self, dcgmHandle: DcgmHandle) -> None:
        self.memory = DcgmSystemIntrospectMemory(dcgmHandle)
        self.cpuUtil = DcgmSystemIntrospectCpuUtil(dcgmHandle)
