"""The functions of `dcgm_agent` about the host engine, which here is the calling process."""

import os
import resource
import sys
import time
from typing import Any

from . import dcgm_structs
from ._connection import Connection, Handle

_began = time.monotonic(), os.times()


def dcgmHostengineIsHealthy(dcgmHandle: Handle) -> Any:
    Connection.of(dcgmHandle)
    return dcgm_structs.c_dcgmHostengineHealth_v1(dcgm_structs.dcgmHostengineHealth_version1, 0)


def dcgmIntrospectGetHostengineMemoryUsage(dcgm_handle: Handle, waitIfNoData: bool = True) -> Any:
    """The most that has been resident."""
    Connection.of(dcgm_handle)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return dcgm_structs.c_dcgmIntrospectMemory_v1(dcgm_structs.dcgmIntrospectMemory_version1, peak)


def dcgmIntrospectGetHostengineCpuUtilization(dcgm_handle: Handle, waitIfNoData: bool = True) -> Any:
    """The share of all the machine's cores since these modules were imported."""
    Connection.of(dcgm_handle)
    (start, before), now = _began, os.times()
    core_seconds = (time.monotonic() - start) * (os.cpu_count() or 1)
    kernel, user = (max(used, 0) / core_seconds for used in (now.system - before.system, now.user - before.user))
    version = dcgm_structs.dcgmIntrospectCpuUtil_version1
    return dcgm_structs.c_dcgmIntrospectCpuUtil_v1(version, kernel + user, kernel, user)
