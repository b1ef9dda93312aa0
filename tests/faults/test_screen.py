"""`top` on a real terminal. The other files try it without one."""

import os

import pytest

from support.terminal import Terminal

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]


@pytest.fixture
def screen(gpuvane, sim, shim, disk):
    terminal = Terminal(disk.path, width=120)
    terminal.run("env", *map("=".join, shim.environment.items()), gpuvane.path, "top", "-i", 0.05)
    terminal.wait_for("GPU +NAME")
    yield terminal
    terminal.close()


def test_it_stays_current_through_every_fault(screen, sim, shim, disk):
    def reload():
        sim.fault("error", code=9)
        screen.wait_for("not loaded")
        sim.reload_driver()
        sim.heal()

    faults = [lambda: shim.step_date(-86_400), lambda: shim.step_date(172_800), lambda: shim.suspend(3600), reload]
    for gib, fault in enumerate(faults, start=11):
        fault()
        sim.change(0, memory_mib=gib * 1024)
        screen.wait_for(rf" {gib}\.0/80 ")
    disk.fill()
    screen.press("w")
    screen.wait_for("No space left on device")
    assert os.listdir(disk.path) == ["filler"]
