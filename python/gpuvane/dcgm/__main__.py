"""Runs an unchanged DCGM script against gpuvane."""

import argparse
import os
import runpy
import sys
from pathlib import Path

from . import TOP_LEVEL, expose


def take_over_imports() -> None:
    # The modules are imported before the script runs, since scripts often put DCGM's own folder first on their path.
    for stand_in in Path(TOP_LEVEL).glob("*.py"):
        expose(stand_in.stem)
    # Python processes that the script starts must find the same modules.
    sys.path.insert(1, TOP_LEVEL)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [TOP_LEVEL, os.environ.get("PYTHONPATH")]))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m gpuvane.dcgm",
        usage="%(prog)s SCRIPT [ARGUMENT ...] | -m MODULE [ARGUMENT ...] | --path",
        description=__doc__,
    )
    parser.add_argument("--path", action="store_true", help="print a directory to put on PYTHONPATH instead")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.path == bool(options.command):
        parser.error("give either a script or --path")
    if options.path:
        print(TOP_LEVEL)
        return

    sys.argv = options.command
    target = options.command[0]
    if not options.is_module and not os.path.exists(target):
        parser.error(f"there is no script {target!r}")
    take_over_imports()
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        # For -m, Python puts the working directory first, unless told not to. A script expects its own folder there.
        replaced = 0 if getattr(sys.flags, "safe_path", False) else 1
        sys.path[:replaced] = [os.path.dirname(os.path.realpath(target))]
        runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
