"""What a DCGM handle stands for: the watches of one client. Groups and field groups are seen by all handles."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator, MutableMapping
from ctypes import c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from . import dcgm_fields, dcgm_structs
from ._engine import Entity, Key, Watch, engine
from ._entities import KINDS, entities_of
from .dcgm_structs import DCGMError

if TYPE_CHECKING:
    from ._engine import Row
    from ._statistics import Job

Handle: TypeAlias = int | c_void_p  # of a connection, a group or a field group
Cursors: TypeAlias = MutableMapping[Watch, int]
Purpose: TypeAlias = int | str | Key  # of a watch: a field group, a service such as "health", or a single key

NO_GROUP = 0

# The groups that always exist and cannot be changed, with their names and the kinds of entities in them.
FIXED_GROUPS: dict[int, tuple[str, list[int]]] = {
    dcgm_structs.DCGM_GROUP_ALL_GPUS: ("DCGM_ALL_SUPPORTED_GPUS", [dcgm_fields.DCGM_FE_GPU]),
    dcgm_structs.DCGM_GROUP_ALL_NVSWITCHES: ("DCGM_ALL_SUPPORTED_NVSWITCHES", []),
    dcgm_structs.DCGM_GROUP_ALL_INSTANCES: ("DCGM_ALL_INSTANCES", [dcgm_fields.DCGM_FE_GPU_I]),
    dcgm_structs.DCGM_GROUP_ALL_COMPUTE_INSTANCES: ("DCGM_ALL_COMPUTE_INSTANCES", [dcgm_fields.DCGM_FE_GPU_CI]),
    dcgm_structs.DCGM_GROUP_ALL_ENTITIES: ("DCGM_ALL_ENTITIES", list(KINDS)),
}


class Id(int):
    """DCGM's ids are pointers, whose `value` scripts read."""

    @property
    def value(self) -> int:
        return int(self)


@dataclass
class Group:
    name: str
    entities: list[Entity]
    owner: int  # the connection with which it ends

    @property
    def gpu_ids(self) -> list[int]:
        return [entity_id for kind, entity_id in self.entities if kind == dcgm_fields.DCGM_FE_GPU]


@dataclass
class FieldGroup:
    name: str
    field_ids: list[int]
    owner: int
    # Dropping its DcgmFieldGroup destroys it in DCGM 3, but not in 4. Here it is no longer listed, but can be used.
    is_listed: bool = True


_ids = itertools.count(1)
_connections: dict[int, Connection] = {}
groups: dict[int, Group] = {}
field_groups: dict[int, FieldGroup] = {}


def number(handle: Handle) -> int:
    return (handle.value or 0) if isinstance(handle, c_void_p) else handle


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


def checked_fields(field_ids: Iterable[int]) -> list[int]:
    fields = list(field_ids)
    if not fields:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, "at least one field is needed")
    if unknown := [field_id for field_id in fields if dcgm_fields.DcgmFieldGetById(field_id) is None]:
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, f"there is no DCGM field {', '.join(map(repr, unknown))}")
    return fields


class Connection:
    def __init__(self, *, is_embedded: bool, leaves_groups: bool = False) -> None:
        engine()
        self.id = Id(next(_ids))
        self.watches: dict[tuple[int, Purpose], Watch] = {}  # by group and purpose
        self.health_systems: dict[int, int] = {}  # by group
        self.jobs: dict[str, Job] = {}
        self._is_embedded = is_embedded
        self._leaves_groups = leaves_groups
        self._fixed_groups: dict[int, Group] = {}  # each is filled when first used
        _connections[self.id] = self

    @staticmethod
    def of(handle: Handle) -> Connection:
        connection = _connections.get(number(handle))
        if connection is None:
            raise DCGMError(dcgm_structs.DCGM_ST_CONNECTION_NOT_VALID, "the handle has been shut down")
        return connection

    def close(self) -> None:
        _connections.pop(self.id, None)
        self.watches.clear()
        self.jobs.clear()
        if not self._leaves_groups:
            owned: list[tuple[int, Group | FieldGroup]] = [*groups.items(), *field_groups.items()]
            for group_id in [group_id for group_id, group in owned if group.owner == self.id]:
                _destroy(group_id)
        # In DCGM, shutting down an embedded engine discards its samples.
        if self._is_embedded and not _connections:
            engine().cache.forget_injected()

    def create_group(self, name: str, entities: Iterable[Entity]) -> Id:
        group_id = Id(next(_ids))
        groups[group_id] = Group(name, list(entities), self.id)
        return group_id

    def group(self, group_id: Handle) -> Group:
        key = number(group_id)
        if group := groups.get(key) or self._fixed_groups.get(key):
            return group
        if key not in FIXED_GROUPS:
            raise DCGMError(dcgm_structs.DCGM_ST_NOT_CONFIGURED, f"there is no group {key}")
        name, kinds = FIXED_GROUPS[key]
        entities = [entity for kind in kinds for entity in entities_of(kind)]
        return self._fixed_groups.setdefault(key, Group(name, entities, self.id))

    def changeable_group(self, group_id: Handle) -> Group:
        if number(group_id) in FIXED_GROUPS:
            raise DCGMError(dcgm_structs.DCGM_ST_NOT_CONFIGURED, "a default group cannot be changed")
        return self.group(group_id)

    def destroy_group(self, group_id: Handle) -> None:
        self.changeable_group(group_id)
        _destroy(number(group_id))

    def create_field_group(self, name: str, field_ids: Iterable[int]) -> Id:
        fields = checked_fields(dict.fromkeys(field_ids))
        own = [group for group in list(field_groups.values()) if group.owner == self.id]
        if name and any(group.is_listed and group.name == name for group in own):
            raise DCGMError(dcgm_structs.DCGM_ST_DUPLICATE_KEY, f"this handle already has a field group {name!r}")
        field_group_id = Id(next(_ids))
        field_groups[field_group_id] = FieldGroup(name, fields, self.id)
        return field_group_id

    def field_group(self, field_group_id: Handle) -> FieldGroup:
        if (group := field_groups.get(number(field_group_id))) is None:
            raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA, f"there is no field group {number(field_group_id)}")
        return group

    def is_anothers(self, group: FieldGroup) -> bool:
        return group.owner != self.id and group.owner in _connections

    def destroy_field_group(self, field_group_id: Handle) -> None:
        self.field_group(field_group_id)
        _destroy(number(field_group_id))

    def watch(self, group_id: Handle, field_group_id: Handle, period_us: float, keep_s: float, samples: int) -> None:
        entities, field_ids = self.group(group_id).entities, self.field_group(field_group_id).field_ids
        self.watches[number(group_id), number(field_group_id)] = Watch(entities, field_ids, period_us, keep_s, samples)

    def unwatch(self, group_id: Handle, field_group_id: Handle) -> None:
        self.watches.pop((number(group_id), number(field_group_id)), None)

    def update(self) -> None:
        for watch in list(self.watches.values()):
            watch.update()

    def latest(self, group_id: Handle, field_group_id: Handle) -> list[Row]:
        if watch := self._exact_watch(group_id, field_group_id):
            return watch.latest()
        return self.latest_of(self._keys(group_id, field_group_id), number(group_id))

    def latest_of(self, keys: list[Key], group_id: int = NO_GROUP) -> list[Row]:
        """A row for each key. One that nobody watches has its last injected value, or None."""
        rows: dict[Key, Row] = {key: (*key, 0, None, True) for key in keys}
        rows.update((row[:3], row) for row in engine().cache.injected() if row[:3] in rows)
        for watch, served in self._sources(keys, group_id):
            rows.update((row[:3], row) for row in watch.latest() if row[:3] in served)
        return [rows[key] for key in keys]

    def since(self, group_id: Handle, field_group_id: Handle, cursors: Cursors, start_us: int = 0) -> list[Row]:
        """Returns the rows that `cursors` have not passed, and advances the cursors."""
        exact = self._exact_watch(group_id, field_group_id)
        sources = (
            [(exact, exact.keys)] if exact else self._sources(self._keys(group_id, field_group_id), number(group_id))
        )
        rows: list[Row] = []
        for watch, keys in sources:
            found, cursors[watch] = watch.since(cursors.get(watch, start_us))
            rows += found if keys == watch.keys else [row for row in found if row[:3] in keys]
        return rows

    def watch_of(self, key: Key) -> Watch | None:
        return next((watch for watch, _ in self._sources([key], NO_GROUP)), None)

    def history(self, key: Key) -> list[Row]:
        watch = self.watch_of(key)
        return watch.history(key) if watch else engine().cache.injected_history(key[:2], key[2])

    def _keys(self, group_id: Handle, field_group_id: Handle) -> list[Key]:
        field_ids = self.field_group(field_group_id).field_ids
        return [(*entity, field_id) for entity in self.group(group_id).entities for field_id in field_ids]

    def _exact_watch(self, group_id: Handle, field_group_id: Handle) -> Watch | None:
        watch = self.watches.get((number(group_id), number(field_group_id)))
        return watch if watch and watch.entities == self.group(group_id).entities else None

    def _sources(self, keys: list[Key], group_id: int) -> Iterator[tuple[Watch, frozenset[Key]]]:
        """Finds a watch for each key. As in DCGM, any client's watch will do.

        This client's own come first: those on this group, and among equals those that it set on fields itself.
        """
        wanted = frozenset(keys)
        own = sorted(self.watches.items(), key=lambda item: (isinstance(item[0][1], str), item[0][0] != group_id))
        anyones = [watch for other in list(_connections.values()) for watch in list(other.watches.values())]
        for watch in [*(watch for _, watch in own), *anyones]:
            if served := wanted & watch.keys:
                wanted -= served
                yield watch, served


def _destroy(either_id: int) -> None:
    """Ends a group or a field group, and every client's watches on it."""
    groups.pop(either_id, None)
    field_groups.pop(either_id, None)
    for connection in list(_connections.values()):
        connection.health_systems.pop(either_id, None)
        for key in [key for key in list(connection.watches) if either_id in key]:
            connection.watches.pop(key, None)
