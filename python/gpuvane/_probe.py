"""Attaches the package of `--probe` to a monitor, from within a process that is already running."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any

PACKAGE = "_gpuvane_probe"
LONGEST_ERROR = 400


def attach_probe(folder: str, address: str) -> Callable[[BaseException | None], str]:
    """Returns what undoes it. Until then, the processes that this one starts load the probe too.

    That takes the exception which ends the run, if any, and gives the run's last error or "".
    """
    package = sys.modules.get(PACKAGE) or _load(folder)
    package.attach(address)
    undo = [_put_first("PYTHONPATH", folder, ":"), _put_first("GPUVANE_PROBE", address, "\n")]

    def detach(error: BaseException | None) -> str:
        text: str = package.detach(address, error)
        while undo:
            undo.pop()()
        return text.partition("\n")[0][:LONGEST_ERROR].encode(errors="replace").decode()

    return detach


def _load(folder: str) -> Any:
    spec: Any = importlib.machinery.PathFinder.find_spec(PACKAGE, [folder])
    package = sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def _put_first(variable: str, entry: str, separator: str) -> Callable[[], None]:
    """Returns what takes the entry out of the list again, and keeps whatever else has changed in it meanwhile."""
    os.environ[variable] = separator.join(filter(None, [entry, os.environ.get(variable)]))

    def take_out() -> None:
        entries = os.environ.get(variable, "").split(separator)
        if entries == [entry]:
            del os.environ[variable]
        elif entry in entries:
            entries.remove(entry)
            os.environ[variable] = separator.join(entries)

    return take_out
