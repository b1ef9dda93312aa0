"""Runs a part of the check in a child process, as another user if need be."""

import itertools
import multiprocessing
import os
import pwd
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from .programs import CheckError

T = TypeVar("T")


def users_to_check() -> dict[str, int]:
    if os.getuid() != 0:
        return {"ordinary user": os.getuid()}
    accounts = {account.pw_uid for account in pwd.getpwall()}
    return {"root": 0, "ordinary user": next(uid for uid in itertools.count(54321) if uid not in accounts)}


def run_in_child(work: Callable[[], T]) -> T:
    return run_as(os.getuid(), work)


def run_as(uid: int, work: Callable[[], T]) -> T:
    """Forks, because that user may be unable to start this Python. NVML is only ever loaded in such a child."""

    def child(results: Connection) -> None:
        try:
            if uid != os.getuid():
                os.chdir("/")
                os.setgroups([])
                os.setgid(uid)
                os.setuid(uid)
            results.send(work())
        except Exception as error:
            results.send(CheckError(f"as uid {uid}: {type(error).__name__}: {error}"))

    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child, args=(writer,), daemon=True)
    process.start()
    writer.close()
    try:
        result: T | CheckError = reader.recv()
    except EOFError:
        result = CheckError(f"as uid {uid}: the check crashed")
    process.join()
    if isinstance(result, CheckError):
        raise result
    return result
