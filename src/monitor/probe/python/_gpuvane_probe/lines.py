"""Finds the user's own line in a stack, and adds up the live blocks of a PyTorch snapshot by that line."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import FrameType
    from typing import Any

    Place = tuple[str, int, str]  # a file, a line and a function
    Line = tuple[Place, int, int]  # with the size in bytes and the number of its blocks

MOST_LINES = 64  # kMostMemoryLines

# As in gpuvane's model/stack.cc, and also the code that torch.compile generates.
_LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "/torchinductor_")
# A recording that the job began may have native frames among Python's.
_NATIVE_ENDINGS = ("??", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".S", ".tcc")


class UserCode:
    def __init__(self, *libraries: str) -> None:
        """`libraries` are folders that are not the user's although they are not installed in the usual place."""
        self._libraries = tuple(os.path.join(folder, "") for folder in (os.path.dirname(__file__), *libraries))
        self._known: dict[str, bool] = {}

    def innermost(self, stack: Iterable[Place]) -> Place | None:
        """The stack has its innermost frame first."""
        from_string = None
        for place in stack:
            file, line, function = place
            if file not in self._known:
                self._known[file] = self._has(file)
            if function == "spawn_main":
                return None
            # Dataclasses make their methods from a string too, so that counts only where nothing else is the user's.
            if file == "<string>":
                from_string = from_string or place
            elif self._known[file] and line > 0:
                return place
        return from_string

    def _has(self, file: str) -> bool:
        if file.startswith("<"):
            return file.startswith(("<stdin>", "<ipython-input-", "<python-input-"))
        if not file or file.startswith(self._libraries) or file.endswith(_NATIVE_ENDINGS):
            return False
        return not any(folder in file for folder in _LIBRARY_FOLDERS)


def stack_of(frame: FrameType | None) -> Iterator[Place]:
    while frame is not None:
        yield frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name
        frame = frame.f_back


def place_fields(place: Place | None) -> list[object]:
    """The texts are cut, so that MOST_LINES of them fit in a datagram."""
    return [place[0][-400:], place[1], place[2][:100]] if place else [None, None, None]


def live_lines(segments: Iterable[dict[str, Any]], code: UserCode) -> dict[int, list[Line]]:
    """The lines that hold the most on each device, largest first. Blocks with no frame of the user's are left out."""
    devices: dict[int, dict[Place, list[int]]] = {}
    for segment in segments:
        totals = devices.setdefault(segment["device"], {})
        for block in segment["blocks"]:
            if block["state"] != "active_allocated":
                continue
            frames = block.get("frames", ())
            if place := code.innermost((frame["filename"], frame["line"], frame["name"]) for frame in frames):
                total = totals.setdefault(place, [0, 0])
                total[0] += block["size"]
                total[1] += 1
    return {device: _largest(totals) for device, totals in devices.items()}


def _largest(totals: dict[Place, list[int]]) -> list[Line]:
    lines = [(place, size, blocks) for place, (size, blocks) in totals.items()]
    return sorted(lines, key=lambda line: (-line[1], line[0]))[:MOST_LINES]
