"""Makes docs/top.png: the real `gpuvane top` in tmux, on simulated GPUs. Needs tmux, Chromium and DejaVu's fonts.

make everything && PYTHONPATH=tests .deps/bin/python scripts/top_picture.py
"""

import argparse
import html
import math
import os
import re
import tempfile
import time
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from support.browser import Browser, find_chromium
from support.programs import Processes
from support.simulator import Simulator, Table
from support.terminal import Terminal

COLUMNS, LINES = 132, 40
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 12
SECONDS = 75
THEMES = {"dark": ("#d8dee9", "#16181d"), "light": ("#1f2328", "#ffffff")}


def xterm_colour(number: int) -> str:
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6]
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def cells(screen: str, ink: str, paper: str) -> Iterator[str]:
    """Each character in a box of its own, as a terminal sets them."""
    colour, bold, inverse = ink, False, False
    for y, line in enumerate(screen.splitlines()):
        x = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            for number, code in re.findall(r"38;5;(\d+)|(\d+)", codes):
                if code == "0":
                    colour, bold, inverse = ink, False, False
                colour = xterm_colour(int(number)) if number else ink if code == "39" else colour
                bold, inverse = bold or code == "1", inverse or code == "7"
            if character:
                look = f"color:{paper};background:{colour}" if inverse else f"color:{colour}"
                place = f"left:{MARGIN + x * CELL_WIDTH}px;top:{MARGIN + y * CELL_HEIGHT}px"
                yield f'<i style="{place};{look};font-weight:{700 if bold else 400}">{html.escape(character)}</i>'
                x += 2 if unicodedata.east_asian_width(character) in "WF" else 1


def photograph(terminal: Terminal, browser: Browser, theme: str, page: Path) -> bytes:
    ink, paper = THEMES[theme]
    width = int(terminal.variable("pane_width")) * CELL_WIDTH + 2 * MARGIN
    height = int(terminal.variable("pane_height")) * CELL_HEIGHT + 2 * MARGIN
    page.write_text(
        f"<!doctype html><meta charset=utf-8><style>html {{background: {paper}; height: {height}px}}"
        f"i {{position: absolute; width: {CELL_WIDTH}px; text-align: center; white-space: pre;"
        f"font: 15px/{CELL_HEIGHT}px 'DejaVu Sans Mono'}}</style>"
        + "".join(cells(terminal.screen(styled=True), ink, paper))
    )
    browser.open(page, width)
    return browser.screenshot()


class Story:
    """A training job on four cards, a job that leaks, a server, a starved evaluation and a hot card."""

    def __init__(self, sim: Simulator, processes: Processes) -> None:
        def start(command: str) -> int:
            return processes.start("bash", "-c", 'exec -a "$0" cat', command).pid

        self._sim = sim
        self._ranks = [start(f"python train.py --config llama-8b.yaml --local-rank={rank}") for rank in range(4)]
        self._leaker = start("python finetune.py --lora --epochs 3")
        self._server = start("vllm serve qwen-7b --port 8000")
        self._evaluation = start("python evaluate.py --split test")
        self._notebook = start("python -m ipykernel_launcher")

    def tell(self, second: float) -> None:
        def use(pid: int, mib: float, percent: float) -> Table:
            return {"pid": pid, "memory_mib": round(mib), "utilization": round(percent)}

        checkpointing = 26 < second % 36 < 31
        cards = [[use(pid, 61_200, 4 if checkpointing else 96)] for pid in self._ranks]
        cards.append([use(self._leaker, 52_000 + 10 * second, 78)])
        cards.append([use(self._server, 36_800, 45 + 30 * math.sin(second / 4) + 12 * math.sin(second))])
        cards.append([use(self._evaluation, 17_300, 85 if second % 9 < 4 else 8), use(self._notebook, 2_900, 0)])
        for gpu, uses in enumerate(cards):
            self._sim.change(gpu, process=uses, throttle_reasons=0x20 if gpu == 2 and second > 50 else 0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Takes a picture of `gpuvane top` on simulated GPUs.")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--theme", choices=THEMES, default="dark")
    parser.add_argument("--output", type=Path, default=Path("docs/top.png"))
    options = parser.parse_args()
    gpuvane = options.build.resolve() / "gpuvane"
    chromium = find_chromium() or parser.error("found no Chromium")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        os.environ.update(GPUVANE_LEASE_DIR=str(folder), XDG_STATE_HOME=str(folder), XDG_CONFIG_HOME=str(folder))
        processes = Processes()
        stack.callback(processes.kill_all)
        sim = Simulator(options.build.resolve(), folder, processes, os.environ.__setitem__, is_quick=True)
        sim.load(*[{"model": "h100", "noise": 3}] * 8)
        story = Story(sim, processes)
        story.tell(0)

        processes.start(gpuvane, "run", "--gpus", 7, "--mem", "40G", "--", "sh", "-c", "echo; cat").read_line()
        processes.start(gpuvane, "run", "--num-gpus", 2, "--", "python", "pretrain.py", "--resume")

        browser = Browser(chromium, folder / "chromium")
        stack.callback(browser.close)
        terminal = Terminal(folder, COLUMNS, LINES)
        stack.callback(terminal.close)
        terminal.run("env", "-u", "NO_COLOR", gpuvane, "top", "--interval", "0.5")
        start = time.monotonic()
        while (second := time.monotonic() - start) < SECONDS:
            story.tell(second)
            time.sleep(0.1)
        terminal.press("-")
        terminal.wait_for("last 30s")
        options.output.write_bytes(photograph(terminal, browser, options.theme, folder / "screen.html"))


if __name__ == "__main__":
    main()
