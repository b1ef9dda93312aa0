"""The command line that clients share: where to publish, how often, which fields, and what to log."""

import argparse
import logging
import os
import sys
from typing import Any

_LOG_LEVELS = ["CRITICAL", "ERROR", "WARNING", "INFO", "DEBUG"]  # each can also be given by its position


def create_parser(
    publish_port: int = 8000,
    interval: int = 10,
    name: str = "the monitoring tool",
    field_ids: list[int] | str | None = None,
    log_file: str | None = None,
    log_level: str = "INFO",
    dcgm_hostname: str | None = None,
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("-p", "--publish-port", type=int, default=publish_port, help=f"the port for {name}")
    parser.add_argument("-i", "--interval", type=int, default=interval, help="seconds between reads")
    parser.add_argument("-f", "--field-ids", default=field_ids, help="the ids of DCGM fields, with commas between")
    parser.add_argument("--log-file", dest="logfile", default=log_file, help="where to log")
    parser.add_argument("--log-level", dest="loglevel", default=log_level, help=f"{', '.join(_LOG_LEVELS)}, or 0 to 4")
    engine = parser.add_mutually_exclusive_group()
    hostname = dcgm_hostname or os.environ.get("DCGM_HOSTNAME") or "localhost"
    engine.add_argument("-n", "--hostname", default=hostname, help="the host to read, which must be this one")
    engine.add_argument("-e", "--embedded", action="store_true", help="read in this process, as gpuvane always does")
    return parser


def add_custom_argument(parser: argparse.ArgumentParser, *args: Any, **kwargs: Any) -> None:
    parser.add_argument(*args, **kwargs)


def add_target_host_argument(name: str, parser: argparse.ArgumentParser, default_target: str = "localhost") -> None:
    parser.add_argument("-t", "--publish-hostname", default=default_target, help=f"the host of {name}")


def run_parser(parser: argparse.ArgumentParser) -> argparse.Namespace:
    return parser.parse_args()


def _refuse(message: str) -> SystemExit:
    print(message, file=sys.stderr)
    return SystemExit(2)


def get_field_ids(args: argparse.Namespace) -> list[int] | None:
    given: list[int] | str | None = args.field_ids
    try:
        return [int(word) for word in given.split(",")] if isinstance(given, str) else given
    except ValueError:
        raise _refuse(f"--field-ids takes numbers with commas between, not {given!r}") from None


def get_log_level(args: argparse.Namespace) -> int:
    for position, name in enumerate(_LOG_LEVELS):
        if args.loglevel.upper() in (name, str(position)):
            return int(getattr(logging, name))
    raise _refuse(f"--log-level takes {', '.join(_LOG_LEVELS)}, or 0 to 4, not {args.loglevel!r}")


def parse_command_line(name: str, default_port: int, add_target_host: bool = False) -> dict[str, Any]:
    parser = create_parser(publish_port=default_port, name=name)
    if add_target_host:
        add_target_host_argument(name, parser)
    args = run_parser(parser)
    return {
        "dcgm_hostname": None if args.embedded else args.hostname,
        "field_ids": get_field_ids(args),
        "interval": args.interval,
        "log_level": get_log_level(args),
        "logfile": args.logfile,
        "publish_hostname": getattr(args, "publish_hostname", None),
        "publish_port": args.publish_port,
    }
