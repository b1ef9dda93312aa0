"""Follows the job's imports, and keeps the probe from causing any."""

from __future__ import annotations

import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ImportWatcher:
    """Tells when a package has been imported, with no thread that polls and no frame of ours in the import.

    It is a finder that passes on what the other finders find.
    """

    def __init__(self, callbacks: dict[str, Callable[[Any], None]]) -> None:
        """Each callback is called once with its package, on the thread that imported it. It must not raise."""
        self._waiting = dict(callbacks)
        self._searching: set[str] = set()
        sys.meta_path.insert(0, self)
        for name in callbacks:
            self._tell(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # Other finders pass on too, and may come back to us.
        if name not in self._waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next((spec for spec in specs if spec is not None), None)
        finally:
            self._searching.discard(name)
        if type(spec) is type(sys.__spec__):
            self._watch(spec, lambda: self._tell(name))
        return spec

    @staticmethod
    def _watch(spec: Any, when_done: Callable[[], None]) -> None:
        plain: Any = type(spec)

        # importlib clears this flag when the module's code has ended.
        def set_attribute(self: Any, key: str, value: object) -> None:
            plain.__setattr__(self, key, value)
            if key == "_initializing" and not value:
                self.__class__ = plain
                when_done()

        spec.__class__ = type(plain.__name__, (plain,), {"__setattr__": set_attribute})

    def _tell(self, name: str) -> None:
        if (package := sys.modules.get(name)) is not None and (callback := self._waiting.pop(name, None)):
            callback(package)


class WithoutLazyImport:
    """Within its block, this thread finds no attribute `name` that the package would first have to import."""

    def __init__(self, package: Any, name: str) -> None:
        self._members = vars(package)
        self._name = name
        self._original = None if name in self._members else self._members.get("__getattr__")
        self._thread: int | None = None

    def __enter__(self) -> None:
        if self._original:
            self._thread = get_ident()
            self._members["__getattr__"] = self._get

    def __exit__(self, *exception: object) -> None:
        if self._original:
            self._thread = None
            self._members["__getattr__"] = self._original

    def _get(self, name: str) -> object:
        if not self._original or (name == self._name and get_ident() == self._thread):
            raise AttributeError(name)
        return self._original(name)
