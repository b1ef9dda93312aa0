"""DCGM's names, numbers and struct layouts, which are kept as text files in this folder."""

import ctypes
import json
import os
from typing import Any

_SCALARS: dict[str, Any] = {
    **{f"u{bits}": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    "f64": ctypes.c_double,
    "char": ctypes.c_char,
    "bool": ctypes.c_bool,
    "pointer": ctypes.c_void_p,
}


def rows(table: str) -> list[list[str]]:
    """The words of each row. A line that is indented continues the one before it."""
    with open(os.path.join(os.path.dirname(__file__), f"{table}.txt"), encoding="ascii") as file:
        return [line.split() for line in file.read().replace("\n ", " ").splitlines() if not line.startswith("#")]


def constants(table: str) -> dict[str, int]:
    found = {}
    for prefix, *entries in rows(table):
        for entry in entries:
            name, _, number = entry.partition("=")
            found[prefix.removesuffix("*") + name] = int(number, 0)
    return found


class Members:
    """Makes a struct's text members str instead of bytes, and prints its members."""

    _fields_: Any

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return value.decode(errors="replace") if type(value) is bytes else value

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value.encode() if isinstance(value, str) else value)

    def __repr__(self) -> str:
        members = ", ".join(f"{name}={getattr(self, name)!r}" for name, _ in self._fields_)
        return f"{type(self).__name__}({members})"


class Encoder(json.JSONEncoder):
    """Writes a struct as an object, and an array as a list."""

    def default(self, o: Any) -> Any:
        if isinstance(o, Members):
            return {name: getattr(o, name) for name, _ in o._fields_}
        if isinstance(o, ctypes.Array):
            return o.value.decode(errors="replace") if o._type_ is ctypes.c_char else list(o)
        return super().default(o)


def structs(table: str, module: str) -> dict[str, Any]:
    types: dict[str, Any] = {}

    def member(text: str) -> tuple[str, Any]:
        name, _, spelling = text.partition(":")
        element, *lengths = (spelling or "u32").split("*")
        kind = _SCALARS.get(element) or types[element]
        for length in lengths:
            kind *= int(length)
        return name, kind

    for kind, name, *rest in rows(table):
        if kind == "alias":
            types[name] = types[rest[0]]
        else:
            bases = Members, ctypes.Union if kind == "union" else ctypes.Structure
            types[name] = type(f"c_dcgm{name}", bases, {"_fields_": list(map(member, rest)), "__module__": module})
    return {f"c_dcgm{name}": struct for name, struct in types.items()}
