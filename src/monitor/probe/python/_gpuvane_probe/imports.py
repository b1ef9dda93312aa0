"""Tells when the job has imported a package, with no thread that polls and no frame of ours in the import."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ImportWatcher:
    """A finder that passes on what the other finders find."""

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


def is_importing(package: str) -> bool:
    """Whether some thread is in the middle of importing a part of the package."""
    locks = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {})
    return any(name.partition(".")[0] == package for name in list(locks))
