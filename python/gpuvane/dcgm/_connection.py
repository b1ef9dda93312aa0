"""What a DCGM handle stands for: the groups, field groups and watches of one client."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator, MutableMapping
from ctypes import c_void_p
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from . import dcgm_fields, dcgm_structs
from ._engine import Watch, engine
from .dcgm_structs import DCGMError

if TYPE_CHECKING:
    from ._engine import Row

Handle: TypeAlias = int | c_void_p  # of a connection, a group or a field group
Key: TypeAlias = tuple[int, int]  # GPU, field
Cursors: TypeAlias = MutableMapping[Watch, int]

_ids = itertools.count(1)
_connections: dict[int, Connection] = {}


class Id(int):
    """DCGM's ids are pointers, whose `value` scripts read."""

    @property
    def value(self) -> int:
        return int(self)


def _number(handle: Handle) -> int:
    return (handle.value or 0) if isinstance(handle, c_void_p) else handle


def _bad(what: str) -> DCGMError:
    return DCGMError(dcgm_structs.DCGM_ST_BADPARAM, what)


def check_is_local(address: str) -> None:
    """Decides from the text of the address alone, without looking up any name."""
    host = os.uname().nodename
    names = "|".join(["localhost", r"127(\.\d+){3}", r"\[?::1\]?", re.escape(host), re.escape(host.partition(".")[0])])
    if not re.fullmatch(rf"({names})(:\d+)?", address, re.IGNORECASE):
        raise DCGMError(
            dcgm_structs.DCGM_ST_CONNECTION_NOT_VALID,
            f"cannot reach {address!r}: gpuvane reads this machine's GPUs in your own process, and talks to no remote "
            "host engine. Run the script on that host, with 'localhost'",
        )


def check_is_gpu(entity_group_id: int, entity_id: int) -> None:
    if entity_group_id != dcgm_fields.DCGM_FE_GPU:
        what = f"entity group {entity_group_id}; gpuvane's DCGM modules have only whole GPUs (DCGM_FE_GPU)"
        raise DCGMError(dcgm_structs.DCGM_ST_NOT_SUPPORTED, what)
    if entity_id not in engine().gpu_ids:
        raise _bad(f"there is no GPU {entity_id!r}; the GPUs are {engine().gpu_ids}")


@dataclass
class Group:
    name: str
    gpu_ids: list[int] = field(default_factory=list)


class Connection:
    def __init__(self, *, is_embedded: bool) -> None:
        self.id = Id(next(_ids))
        self._is_embedded = is_embedded
        self._groups = {dcgm_structs.DCGM_GROUP_ALL_GPUS: Group("DCGM_ALL_SUPPORTED_GPUS", list(engine().gpu_ids))}
        self._field_groups: dict[int, list[int]] = {}
        self._watches: dict[tuple[int, int], Watch] = {}  # by group and field group
        _connections[self.id] = self

    @staticmethod
    def of(handle: Handle) -> Connection:
        connection = _connections.get(_number(handle))
        if connection is None:
            raise DCGMError(dcgm_structs.DCGM_ST_CONNECTION_NOT_VALID, "the handle has been shut down")
        return connection

    def close(self) -> None:
        _connections.pop(self.id, None)
        self._watches.clear()
        # In DCGM, shutting down an embedded engine discards its samples.
        if self._is_embedded and not _connections:
            engine().cache.forget_injected()

    def create_group(self, name: str, gpu_ids: Iterable[int]) -> Id:
        group_id = Id(next(_ids))
        self._groups[group_id] = Group(name, list(gpu_ids))
        return group_id

    def group(self, group_id: Handle) -> Group:
        if _number(group_id) not in self._groups:
            raise _bad(f"this handle has no group {_number(group_id)}")
        return self._groups[_number(group_id)]

    def destroy_group(self, group_id: Handle) -> None:
        self.group(group_id)
        if _number(group_id) != dcgm_structs.DCGM_GROUP_ALL_GPUS:
            del self._groups[_number(group_id)]
            self._drop_watches(group_id)

    def create_field_group(self, field_ids: Iterable[int]) -> Id:
        fields = list(dict.fromkeys(field_ids))
        if not fields:
            raise _bad("a field group needs at least one field")
        if unknown := [field_id for field_id in fields if dcgm_fields.DcgmFieldGetById(field_id) is None]:
            raise _bad(f"gpuvane has no DCGM field {', '.join(map(repr, unknown))}")
        field_group_id = Id(next(_ids))
        self._field_groups[field_group_id] = fields
        return field_group_id

    def field_group(self, field_group_id: Handle) -> list[int]:
        if _number(field_group_id) not in self._field_groups:
            raise _bad(f"this handle has no field group {_number(field_group_id)}")
        return self._field_groups[_number(field_group_id)]

    def destroy_field_group(self, field_group_id: Handle) -> None:
        self.field_group(field_group_id)
        del self._field_groups[_number(field_group_id)]
        self._drop_watches(field_group_id)

    def watch(self, group_id: Handle, field_group_id: Handle, period_us: float, keep_s: float, samples: int) -> None:
        watch = Watch(self.group(group_id).gpu_ids, self.field_group(field_group_id), period_us, keep_s, samples)
        self._watches[_number(group_id), _number(field_group_id)] = watch

    def unwatch(self, group_id: Handle, field_group_id: Handle) -> None:
        self._watches.pop((_number(group_id), _number(field_group_id)), None)

    def update(self) -> None:
        for watch in list(self._watches.values()):
            watch.update()

    def latest(self, group_id: Handle, field_group_id: Handle) -> list[Row]:
        """A row for every field of every GPU. One that nobody watches has its last injected value, or None."""
        if watch := self._exact_watch(group_id, field_group_id):
            return watch.latest()
        wanted = self._keys(group_id, field_group_id)
        rows: dict[Key, Row] = {key: (*key, 0, None, True) for key in wanted}
        rows.update((row[:2], row) for row in engine().cache.injected() if row[:2] in rows)
        for watch, keys in self._sources(group_id, field_group_id):
            rows.update((row[:2], row) for row in watch.latest() if row[:2] in keys)
        return list(rows.values())

    def since(self, group_id: Handle, field_group_id: Handle, cursors: Cursors, start_us: int = 0) -> list[Row]:
        """Returns the rows that `cursors` have not passed, and advances the cursors."""
        rows: list[Row] = []
        for watch, keys in self._sources(group_id, field_group_id):
            found, cursors[watch] = watch.since(cursors.get(watch, start_us))
            rows += found if keys == watch.keys else [row for row in found if row[:2] in keys]
        return rows

    def _keys(self, group_id: Handle, field_group_id: Handle) -> list[Key]:
        return list(itertools.product(self.group(group_id).gpu_ids, self.field_group(field_group_id)))

    def _exact_watch(self, group_id: Handle, field_group_id: Handle) -> Watch | None:
        watch = self._watches.get((_number(group_id), _number(field_group_id)))
        return watch if watch and watch.gpu_ids == self.group(group_id).gpu_ids else None

    def _sources(self, group_id: Handle, field_group_id: Handle) -> Iterator[tuple[Watch, frozenset[Key]]]:
        """Finds a watch for each key. As in DCGM, any client's watch will do, but this client's own come first."""
        wanted = frozenset(self._keys(group_id, field_group_id))
        exact = self._exact_watch(group_id, field_group_id)
        own = sorted(self._watches.items(), key=lambda item: item[0][0] != _number(group_id))
        anyones = [watch for other in list(_connections.values()) for watch in list(other._watches.values())]
        for watch in [*filter(None, [exact]), *(watch for _, watch in own), *anyones]:
            if served := wanted & watch.keys:
                wanted -= served
                yield watch, served

    def _drop_watches(self, owner: Handle) -> None:
        for key in [key for key in list(self._watches) if _number(owner) in key]:
            self._watches.pop(key, None)
