"""DCGM's diagnostics, which gpuvane refuses."""

from ._settings import refuse_diagnostics


class DcgmDiag:
    __init__ = refuse_diagnostics
