"""The main loop of a client that is a subclass of DcgmReader."""

import signal
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from .dcgm_client_cli_parser import parse_command_line


def exit_handler(signum: int, frame: object) -> NoReturn:
    sys.exit()


def initialize_signal_handlers() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, exit_handler)


def main(DRConstructor: Callable[..., Any], name: str, default_port: int, add_target_host: bool = False) -> NoReturn:
    """Makes the reader that the command line asks for, and calls its Process until a signal comes."""
    initialize_signal_handlers()
    settings = parse_command_line(name, default_port, add_target_host)
    optional = {"publish_hostname": settings["publish_hostname"], "fieldIds": settings["field_ids"]}
    given = {keyword: value for keyword, value in optional.items() if value}
    reader = DRConstructor(hostname=settings["dcgm_hostname"], publish_port=settings["publish_port"], **given)
    while True:
        reader.Process()
        time.sleep(settings["interval"])
