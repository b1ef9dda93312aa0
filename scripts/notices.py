"""Prints the licences of the libraries that are linked into a release, as their conda packages give them."""

import json
import sys
from pathlib import Path

ENVIRONMENT = Path(__file__).resolve().parents[1] / "environment.yml"

PREFACE = """\
gpuvane's program and Python module contain the libraries below, under their own licences.

They also contain GCC's libstdc++ and libgcc, under the GPL version 3 with the GCC Runtime Library
Exception 3.1, which sets no condition on a program that is compiled with them.
"""
BOOST_NOTICE = "Under the Boost Software License 1.0, which asks for no notice in a compiled program.\n"


def linked_packages() -> list[str]:
    """Those between the headings "Libraries" and "Tests" of environment.yml."""
    section = ENVIRONMENT.read_text().split("# Libraries")[1].split("# Tests")[0]
    names = [line.split()[1] for line in section.splitlines() if line.startswith("  - ")]
    return [name for name in names if not name.endswith("-static")]


def notices(prefix: Path, name: str) -> str:
    records = (json.loads(path.read_text()) for path in (prefix / "conda-meta").glob(f"{name}-*.json"))
    (record,) = (record for record in records if record["name"] == name)
    folder = Path(record["extracted_package_dir"], "info/licenses")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if not files and record["license"] == "BSL-1.0":  # utfcpp's package has no copy
        return f"\n\n===== {name} {record['version']} =====\n\n{BOOST_NOTICE}"
    if not files:
        sys.exit(f"Found no licence of {name}. If conda's cache was cleaned, delete {prefix} and try again.")
    return "".join(
        f"\n\n===== {name} {record['version']}: {path.relative_to(folder)} =====\n\n{path.read_text()}"
        for path in files
    )


if __name__ == "__main__":
    print(PREFACE + "".join(notices(Path(sys.argv[1]), name) for name in linked_packages()), end="")
