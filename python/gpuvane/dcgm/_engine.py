"""The native cache, and the watches on it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .. import _native
from .._calls import wait
from . import dcgm_fields, dcgm_structs
from .dcgm_structs import DCGMError

if TYPE_CHECKING:
    Row = _native._DcgmRow

Entity: TypeAlias = tuple[int, int]  # its kind (DCGM_FE_…) and id
Key: TypeAlias = tuple[int, int, int]  # an entity and a field; a row begins with one

_LONGEST_US = 100 * 365 * 24 * 3600 * 10**6


class Engine(NamedTuple):
    cache: _native.DcgmCache
    gpu_ids: list[int]


_engines: dict[int, Engine] = {}  # by pid: a forked child needs its own


@contextmanager
def dcgm_errors() -> Iterator[None]:
    try:
        yield
    except _native.InputError as error:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, str(error)) from None
    except _native.Error as error:
        raise DCGMError(dcgm_structs.DCGM_ST_INIT_ERROR, str(error)) from None


def engine() -> Engine:
    pid = os.getpid()
    if pid not in _engines:
        types = {field_id: field.fieldType for field_id, field in dcgm_fields._BY_ID.items()}
        with dcgm_errors():
            _engines.setdefault(pid, Engine(*wait(_native.open_dcgm_cache(types))))
    return _engines[pid]


class Watch:
    """Some fields of some entities, sampled for as long as this lives. In a forked child it starts again when read."""

    def __init__(
        self, entities: Iterable[Entity], field_ids: Iterable[int], period_us: float, keep_s: float, keep_samples: int
    ) -> None:
        if not (period_us >= 0 and keep_s >= 0 and keep_samples >= 0):
            raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, "a watch's period and limits cannot be negative")
        self.entities = list(entities)
        self.field_ids = list(field_ids)
        self.keys = frozenset((*entity, field) for entity in self.entities for field in self.field_ids)
        # DCGM takes any period, and then samples as fast as it can. gpuvane's fastest is 1 ms.
        self.period_us = int(min(max(period_us, 1000), _LONGEST_US))
        self.keep_us = int(min(keep_s * 1e6, _LONGEST_US))
        self._keep_samples = keep_samples
        self._subscription = self._subscribe()

    def latest(self) -> list[Row]:
        return self._running().latest()

    def since(self, cursor_us: int) -> tuple[list[Row], int]:
        """The rows after the cursor, and the cursor for the next call."""
        return self._running().since(cursor_us)

    def history(self, key: Key) -> list[Row]:
        return self._running().history(key[:2], key[2])

    def moved_to(self, entities: Iterable[Entity]) -> Watch:
        """A new watch like this one, on other entities."""
        return Watch(entities, self.field_ids, self.period_us, self.keep_us / 1e6, self._keep_samples)

    def update(self) -> None:
        wait(self._running().update())

    def _running(self) -> _native.DcgmSubscription:
        if self._subscription.is_inherited():
            self._subscription = self._subscribe()
        return self._subscription

    def _subscribe(self) -> _native.DcgmSubscription:
        limits = self.period_us, self.keep_us, self._keep_samples
        with dcgm_errors():
            return wait(engine().cache.subscribe(self.entities, self.field_ids, *limits))


def read_once(entities: Iterable[Entity], field_ids: Iterable[int]) -> list[Row]:
    return Watch(entities, field_ids, _LONGEST_US, 0, 1).latest()


def known_values(gpu_id: int, field_ids: Iterable[int]) -> dict[int, Any]:
    """Reads a GPU now, and leaves the blanks out."""
    rows = read_once([(dcgm_fields.DCGM_FE_GPU, gpu_id)], field_ids)
    return {field_id: value for _, _, field_id, _, value, is_blank in rows if not is_blank}
