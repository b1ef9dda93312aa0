"""Starts gpuvane's probe, and then leaves Python as it would have been without this file.

Any Python on the machine may run this, so it keeps to the syntax of Python 2.7.
"""

import os
import sys

_folder = os.path.dirname(os.path.normpath(__file__))

try:
    if sys.version_info >= (3, 9):  # noqa: UP036
        import _gpuvane_probe

        _gpuvane_probe.attach_to_inherited_monitors()
except Exception:
    pass  # the monitor reports a process from which it has not heard

sys.path[:] = [_entry for _entry in sys.path if os.path.normpath(_entry) != _folder]

# This finds the sitecustomize that ours was hiding. If there is none it raises the error that Python expects then.
# Python 2 would empty our module if nothing referred to it.
_ours = sys.modules.pop("sitecustomize", None)
__import__("sitecustomize")
