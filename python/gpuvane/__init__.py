"""See, explain and share GPUs of any vendor, from inside your own process.

>>> print(gpuvane.snapshot().gpus[0].memory_used_mib)

>>> with gpuvane.monitor(interval=0.1) as run:
...     train()
>>> print(run.summary)
"""

# Importing this package must stay quick, so its modules import nothing at the top that Python has not already loaded.
from ._monitor import Run, mark, monitor
from ._native import Error, Gpu, InputError, Instance, Process, fields
from ._native import version as __version__
from ._recording import Recording, load
from ._reserve import Lease, reserve
from ._snapshot import Snapshot, snapshot
from ._watch import Watch, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._summary import (
        CheckFailed,
        Finding,
        GpuSummary,
        JobProcess,
        JobSummary,
        Phase,
        PhaseGpu,
        ProcessStack,
        StackFrame,
        Stats,
        Summary,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gpuvane' has no attribute {name!r}")
        from . import _summary

        return getattr(_summary, name)


__all__ = [
    "CheckFailed",
    "Error",
    "Finding",
    "Gpu",
    "GpuSummary",
    "InputError",
    "Instance",
    "JobProcess",
    "JobSummary",
    "Lease",
    "Phase",
    "PhaseGpu",
    "Process",
    "ProcessStack",
    "Recording",
    "Run",
    "Snapshot",
    "StackFrame",
    "Stats",
    "Summary",
    "Watch",
    "__version__",
    "fields",
    "load",
    "mark",
    "monitor",
    "reserve",
    "snapshot",
    "watch",
]
