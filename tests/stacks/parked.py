"""Waits for ever in the situation that its argument names, after printing its pid and its stack as Python sees it."""

import asyncio
import contextlib
import ctypes
import json
import os
import sys
import threading


def allow_any_reader():
    """So that the tests also work where Yama is on."""
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)


def report():
    allow_any_reader()
    frames = []
    frame = sys._getframe(1)
    while frame:
        frames.append({"file": frame.f_code.co_filename, "line": frame.f_lineno, "function": frame.f_code.co_name})
        frame = frame.f_back
    return json.dumps({"pid": os.getpid(), "frames": frames}).encode() + b"\n"


def park():
    os.read(os.pipe()[0], os.write(1, report()))


def generators():
    def inner():
        yield 1
        yield park()

    def outer():
        yield from inner()

    return [
        str(item)  # on a line of its own
        for item in outer()
    ]


def coroutines():
    async def inner():
        await asyncio.sleep(0)
        park()

    async def outer():
        await inner()

    asyncio.run(outer())


def handler():
    @contextlib.contextmanager
    def cleanup():
        try:
            yield
        finally:
            park()

    with cleanup():
        raise KeyError


def recursion(depth=900):
    return recursion(depth - 1) if depth else park()


def names():
    scope = {"park": park}
    exec(compile("def größe(): 读取()\ndef 读取(): 𠮷()\ndef 𠮷(): park()\ngröße()", "données/🐍.py", "exec"), scope)


class Warm:
    def __init__(self, is_last):
        if is_last:
            park()

    def __call__(self):
        return sorted(range(1000), key=lambda turn: Warm(turn == 999) and 0)


def specialized():
    """The interpreter has rewritten these calls by the last turn, and some of them go through C."""
    Warm(False)()


def threads():
    for _ in range(20):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    park()


def fork():
    if os.fork() == 0:
        park()
    os.wait()


def fork_from_thread():
    threading.Thread(target=fork).start()


globals()[sys.argv[1]]()
