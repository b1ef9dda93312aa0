"""Finds the exception that is ending the process.

Python leaves it in sys.last_value. A sys.excepthook of ours would be lost when the job sets its own, and some libraries
behave differently when they find one.
"""

from __future__ import annotations

import sys

from .lines import UserCode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

    from .lines import Place

_HALF_OF_LONGEST = 4000
_OUTERMOST = ("__main__", "runpy")


def uncaught_error() -> tuple[str, Place | None] | None:
    """Its text and its place. Call it while the process exits."""
    error = getattr(sys, "last_value", None)
    trace = getattr(sys, "last_traceback", None)
    if not isinstance(error, Exception) or hasattr(sys, "ps1"):
        return None
    # pytest and IPython leave exceptions there too, but those were caught before they got to the outermost frame.
    if trace is not None and (trace.tb_frame.f_back or trace.tb_frame.f_globals.get("__name__") not in _OUTERMOST):
        return None
    return text_and_place(error, trace)


def text_and_place(error: BaseException, trace: TracebackType | None) -> tuple[str, Place | None]:
    stack = []
    while trace is not None:
        stack.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno or 0, trace.tb_frame.f_code.co_name))
        trace = trace.tb_next
    return describe(error), UserCode().innermost(reversed(stack))


def describe(error: BaseException) -> str:
    """As a traceback ends. A long message loses its middle, since a worker's own error is quoted at its end."""
    kind = type(error)
    name = (
        kind.__qualname__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__qualname__}"
    )
    try:
        message = str(error)
    except Exception:
        message = ""
    if len(message) > 2 * _HALF_OF_LONGEST:
        message = message[:_HALF_OF_LONGEST] + "\n" + message[-_HALF_OF_LONGEST:]
    return f"{name}: {message}" if message else name
