"""The Python modules of NVIDIA's DCGM, on gpuvane's engine: no host engine, no root, any vendor.

Import them from here, or run a script that imports them by their plain names with `python -m gpuvane.dcgm script.py`.
"""

import importlib
import os
import sys

# Holds a stand-in for each module under its plain name. It is on sys.path only if the user adds it.
TOP_LEVEL = os.path.join(os.path.dirname(__file__), "top_level")


def expose(name: str) -> None:
    """Makes `import name` give this package's module itself, so that both spellings share its classes."""
    sys.modules[name] = importlib.import_module(f"{__name__}.{name}")
