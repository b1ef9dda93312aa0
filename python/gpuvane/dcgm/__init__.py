"""The Python modules of NVIDIA's DCGM, on gpuvane's engine: no host engine, no root, any vendor.

Import them from here, or run a script that imports them by their plain names with `python -m gpuvane.dcgm script.py`.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

# Holds a stand-in for each module under its plain name. It is on sys.path only if the user adds it.
TOP_LEVEL = os.path.join(os.path.dirname(__file__), "top_level")


def expose(name: str) -> None:
    """Makes `import name` give this package's module itself, so that both spellings share its classes."""
    sys.modules[name] = importlib.import_module(f"{__name__}.{name}")


def expose_unless_taken(name: str) -> None:
    """The same for a name that many projects use. Any other module of that name on the path wins."""
    elsewhere = [folder for folder in sys.path if os.path.realpath(folder) != os.path.realpath(TOP_LEVEL)]
    spec = importlib.machinery.PathFinder.find_spec(name, elsewhere)
    if spec is None:
        return expose(name)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(module)
