"""Prints, for each function of some large modules: its first line, its table of lines, and pairs of offset and line."""

import argparse
import asyncio.base_events
import dis
import typing


def print_lines(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    if hasattr(code, "co_lines"):
        pairs = [(offset, line) for start, end, line in code.co_lines() if end > start for offset in (start, end - 2)]
    else:
        pairs = list(dis.findlinestarts(code))
    print(code.co_firstlineno, len(table), *table, *(number for pair in pairs if pair[1] for number in pair))
    for constant in code.co_consts:
        if hasattr(constant, "co_code"):
            print_lines(constant)


for module in (argparse, asyncio.base_events, typing):
    print_lines(module.__loader__.get_code(module.__name__))
# Steps too long for one entry of a table.
print_lines(compile("f(\n" + "\n" * 5000 + "[" + "x.y," * 300 + "])\ng()", "long", "exec"))
