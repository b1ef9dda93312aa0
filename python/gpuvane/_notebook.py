"""A snapshot as the tables that a notebook shows."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._native import Gpu
    from ._snapshot import Snapshot

MEMBER_COLUMNS = {
    "instances": ["profile", "uuid", "memory_used_mib", "memory_total_mib"],
    "processes": ["pid", "user", "memory_used_mib", "utilization_percent", "command"],
}


def snapshot_html(snapshot: Snapshot) -> str:
    gpus = snapshot.gpus
    fields = list(dict.fromkeys(field for gpu in gpus for field in gpu.metrics))
    page = _table(
        f"GPUs at {snapshot.time:%Y-%m-%d %H:%M:%S} UTC",
        ["gpu", "name", "state", *fields],
        [[gpu.index, gpu.name, _state(gpu), *(_reading(gpu, field) for field in fields)] for gpu in gpus],
    )
    for kind, columns in MEMBER_COLUMNS.items():
        members = [(gpu.index, member) for gpu in gpus for member in getattr(gpu, kind)]
        if rows := [[index, *(getattr(member, column) for column in columns)] for index, member in members]:
            page += _table(kind.title(), ["gpu", *columns], rows)
    for gpu in gpus:
        if note := gpu.notes.get("processes"):
            page += f"<p>The processes of GPU {gpu.index}: {_text(note.replace('_', ' '))}.</p>"
    # Without these classes, a notebook would typeset what stands between two dollar signs in a command.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{page}</div>'


def _state(gpu: Gpu) -> str:
    return f"{gpu.state}: {gpu.error}" if gpu.error else gpu.state


def _reading(gpu: Gpu, field: str) -> str:
    value, note = _words(gpu.metrics.get(field)), gpu.notes.get(field)
    return f"{value} ({note.replace('_', ' ')})" if note else value


def _words(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")
    return "unknown" if value is None else str(value)


def _text(value: object) -> str:
    return html.escape(_words(value))


def _table(caption: str, headings: list[str], rows: Sequence[Sequence[object]]) -> str:
    head = "".join(f"<th>{_text(heading)}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{_text(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><caption>{_text(caption)}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
