"""Checks that includes follow the layers of docs/architecture.md. Takes the tree's root, by default this checkout."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. A folder may include itself and the rows before its own.
LAYERS = [
    ["src/base"],
    ["src/model"],
    ["src/text", "src/options"],
    ["src/host"],
    ["src/process"],
    ["src/backends", "src/stacks"],
    ["src/engine", "src/recording"],
    ["src/dcgm"],
    ["src/importers"],
    ["src/analysis", "src/ssh"],
    ["src/launch"],
    ["src/report", "src/dropin"],
    ["src/monitor", "src/exporter", "src/tui"],
    ["src/library", "src/history"],
    ["src/cli", "python/native"],
]

ALLOWED = {folder: {lower for row in LAYERS[:i] for lower in row} for i, row in enumerate(LAYERS) for folder in row}
ALLOWED["src/library"].add("include")
ALLOWED |= {"include": set(), "examples": {"include"}, "sim": set()}
TESTERS = {"tests", "bench", "fuzz"}
ALLOWED |= {folder: {*ALLOWED, *TESTERS} for folder in TESTERS}

INCLUDE_PATH = ["src", "include", "sim", "tests", "."]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
SUFFIXES = {".c", ".cc", ".cpp", ".h", ".hpp", ".in", ".inc"}


def sources(root: Path) -> Iterator[Path]:
    for top in sorted(root.iterdir()):
        if not top.name.startswith(".") and top.name not in ("build", "dist", "shared"):
            yield from (path for path in [top, *sorted(top.rglob("*"))] if path.suffix in SUFFIXES)


def layer_of(path: Path, root: Path) -> str | None:
    return next((layer for layer in ALLOWED if path.is_relative_to(root / layer)), None)


def violations(root: Path) -> Iterator[str]:
    for source in sources(root):
        name, layer = source.relative_to(root), layer_of(source, root)
        if layer is None:
            yield f"{name} is in no layer; add its folder to scripts/check_layers.py and docs/architecture.md"
            continue
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            places = (folder / match[1] for folder in [source.parent, *(root / top for top in INCLUDE_PATH)])
            header = next((Path(os.path.normpath(place)) for place in places if place.is_file()), None)
            if (other := header and layer_of(header, root)) and other not in {layer, *ALLOWED[layer]}:
                yield f"{name}:{number}: {layer} may not include {other}"


if __name__ == "__main__":
    tree = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    sys.exit("\n".join(violations(tree)) or None)
