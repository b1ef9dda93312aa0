"""An object made of its keyword arguments."""

import types

Struct = types.SimpleNamespace
