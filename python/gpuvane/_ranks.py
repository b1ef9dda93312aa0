"""Where a rank stands in its job: who started it, and what its node's recording is called."""

from __future__ import annotations

import os
import re


def start_time(pid: int) -> str | None:
    """Tells a process from a later one with its pid. It is None once the process has ended."""
    fields = _stat(pid)
    return fields[19] if fields and fields[0] != "Z" else None


def _stat(pid: int) -> list[str]:
    """The fields after the process's name, or none if it is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []


def find_launcher() -> int:
    """The nearest ancestor that is no part of this rank. A shell script may stand between the two."""
    own = {os.fsencode(f"{name}={os.environ[name]}") for name in ("RANK", "LOCAL_RANK")}
    # A cluster's operator may give torchrun itself a RANK, and even a LOCAL_RANK, but only torchrun sets this.
    if "TORCHELASTIC_RUN_ID" in os.environ:
        own.add(os.fsencode(f"TORCHELASTIC_RUN_ID={os.environ['TORCHELASTIC_RUN_ID']}"))
    pid = os.getppid()
    while pid > 1:
        try:
            with open(f"/proc/{pid}/environ", "rb") as file:
                if not own <= set(file.read().split(b"\0")):
                    break
            pid = int(_stat(pid)[1])
        except (OSError, IndexError):
            break
    return pid


def node_number() -> int:
    if (group := os.environ.get("GROUP_RANK", "")).isdecimal():
        return int(group)
    size = os.environ.get("LOCAL_WORLD_SIZE", "")
    return int(os.environ["RANK"]) // int(size) if size.isdecimal() and int(size) > 0 else 0


def path_for_node(path: str, node: int) -> str:
    """Nodes may share a file system, so all but the first get another name, unless the path names the host already."""
    host = re.escape(os.uname().nodename.partition(".")[0])
    if node == 0 or re.search(rf"(?<![^\W_]){host}(?![^\W_])", path):
        return path
    return with_label(path, f"node{node}")


def with_label(path: str, label: str) -> str:
    """Makes "run.gpv" into "run.LABEL.gpv". A device keeps its name, and no path stays none."""
    if not path or (path.startswith("/dev/") and not path.startswith("/dev/shm/")):
        return path
    stem, extension = os.path.splitext(path)
    return f"{stem}.{label}{extension}"
