"""Helpers for calling the native module. It takes arguments as command-line text, and returns tasks to wait for."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import timedelta
    from typing import TypeAlias, TypeVar

    from ._native import Task

    T = TypeVar("T")
    Duration: TypeAlias = float | str | timedelta
    Fields: TypeAlias = str | Iterable[str]
    Gpus: TypeAlias = int | str | Iterable[int | str]


def wait(task: Task[T]) -> T:
    """Waits without the GIL. An exception from a signal handler, such as Ctrl-C's, cancels the task."""
    try:
        while not task.is_done():
            os.read(task.fileno(), 8)
            _log(task.take_messages())
        _log(task.take_messages())  # those that came just before the end
    except BaseException:
        task.cancel()
        raise
    return task.result()


def _log(messages: list[str]) -> None:
    for message in messages:
        import logging

        logging.getLogger("gpuvane").warning("gpuvane: %s", message)


def list_text(items: Gpus) -> str:
    return ",".join(map(str, items)) if hasattr(items, "__iter__") and not isinstance(items, str) else str(items)


def gpus_text(gpus: Gpus | None) -> str:
    return "all" if gpus is None else list_text(gpus)


def fields_text(fields: Fields | None) -> str | None:
    return None if fields is None else list_text(fields)


def duration_text(duration: Duration) -> str:
    return str(duration.total_seconds() if hasattr(duration, "total_seconds") else duration)


def utf8(text: str) -> bytes:
    return str.encode(text, errors="replace")


def warn(messages: Iterable[str]) -> None:
    """Issues RuntimeWarnings that point at the user's line, two calls up from here."""
    for message in messages:
        import warnings

        warnings.warn(message, RuntimeWarning, stacklevel=3)
