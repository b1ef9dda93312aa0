"""Injects values as the tests of DCGM's clients do."""

import time
from typing import Any


def now_us() -> int:
    return time.time_ns() // 1000


def inject(handle: Any, field_id: int, value: float | str, ts: int, gpu: int = 0, kind: int = 1, **members: int) -> int:
    """`gpu` is an entity of this `kind`. `members` replace those of the struct."""
    # The package is on the path only once tests/python/conftest.py has found it.
    from gpuvane.dcgm import dcgm_agent_internal, dcgm_structs_internal

    field = dcgm_structs_internal.c_dcgmInjectFieldValue_v1()
    field.version = dcgm_structs_internal.dcgmInjectFieldValue_version1
    field.fieldId, field.ts = field_id, ts
    letter, member = {int: ("i", "i64"), float: ("d", "dbl"), str: ("s", "str")}[type(value)]
    field.fieldType = ord(letter)
    setattr(field.value, member, value)
    for name, given in members.items():
        setattr(field, name, given)
    if kind == 1:
        return dcgm_agent_internal.dcgmInjectFieldValue(handle.handle, gpu, field)
    return dcgm_agent_internal.dcgmInjectEntityFieldValue(handle.handle, kind, gpu, field)
