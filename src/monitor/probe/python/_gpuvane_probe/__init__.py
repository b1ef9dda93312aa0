"""The part of `gpuvane --probe` that runs inside a job. docs/monitoring.md says what it does and what it promises.

It needs Python 3.9. It imports only what Python has built in or has loaded already, so that it starts quickly and never
takes the place of one of the job's own modules. Probes of different releases can meet in one process, where the first
to load serves all monitors, so the functions here and the form of an address must not change.
"""

from __future__ import annotations

import os

from .probe import Probe

_probe = Probe()


def attach(address: str) -> None:
    """Starts reporting to a monitor. The address is "PERIOD_MS,STACKS,SOCKET", where STACKS is 0 or 1."""
    _probe.attach(address)


def detach(address: str, error: BaseException | None) -> str:
    """Tells the monitor of the exception that ends its run: this one, or one that is ending the process.

    Returns the text of that exception, or "" if there is none.
    """
    return _probe.detach(address, error)


def attach_to_inherited_monitors() -> None:
    for address in os.environ.get("GPUVANE_PROBE", "").split("\n"):
        if address:
            attach(address)
