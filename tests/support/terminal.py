"""A real terminal to type into and to read: bash in a tmux server of its own."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest

from support.programs import TIMEOUT_S, wait_until


class Terminal:
    """Its shell starts in `folder`, with the environment that this process has now."""

    def __init__(self, folder: Path, width: int = 80, height: int = 24) -> None:
        if not shutil.which("tmux"):
            (pytest.fail if os.environ.get("GPUVANE_NEED_TMUX") else pytest.skip)("no tmux")
        self._home = tempfile.TemporaryDirectory(prefix="gpuvane-tmux-")  # a socket's path must be short
        settings = Path(self._home.name, "settings")
        settings.write_text("set -g status off\nset -s escape-time 0\n")
        self._command = ["tmux", "-u", "-S", f"{self._home.name}/socket", "-f", str(settings)]
        shell = "env LC_ALL=C.UTF-8 PS1='$ ' HISTFILE= bash --norc --noprofile"
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", folder, shell)

    def close(self) -> None:
        self.tmux("kill-server")
        self._home.cleanup()

    def tmux(self, *arguments: object) -> str:
        command = [*self._command, *map(str, arguments)]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=TIMEOUT_S).stdout.decode()

    def enter(self, line: str) -> None:
        self.type(line)
        self.press("Enter")

    def run(self, *command: object) -> None:
        self.enter(shlex.join(map(str, command)))

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys: str) -> None:
        """By tmux's names: "Down", "C-z", "q"."""
        self.tmux("send-keys", *keys)

    def resize(self, width: int, height: int) -> None:
        self.tmux("resize-window", "-x", width, "-y", height)

    def screen(self, *, styled: bool = False) -> str:
        """`styled` keeps the colours, as escape sequences."""
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if styled else []))

    def variable(self, name: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, wanted: str | Callable[[str], object]) -> str:
        """The first screen that has a line matching a pattern, or that passes a test."""
        test = re.compile(wanted, re.M).search if isinstance(wanted, str) else wanted
        try:
            return wait_until(lambda: screen if test(screen := self.screen()) else "", repr(wanted))
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen is\n{self.screen()}") from None
