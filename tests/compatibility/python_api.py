"""Prints a line for each public name, parameter and constant of the Python package. Takes a recording."""

import importlib
import inspect
import sys
from pathlib import Path

import gpuvane
import gpuvane.dcgm
from gpuvane._training import TrainingMonitor


def describe(name, thing):
    if inspect.isclass(thing):
        yield f"{name} = class"
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:] if issubclass(base, Exception))
        for member, value in vars(thing).items():
            if member[0] != "_" or member in ("__enter__", "__exit__") or (member == "__init__" and "dcgm" in name):
                yield from describe(f"{name}.{member}", value)
    elif inspect.isfunction(thing):
        parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
        yield f"{name} = function with {sum(p.default is p.empty for p in parameters)} required"
        for position, parameter in enumerate(parameters, 1):
            place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
            is_plain = isinstance(parameter.default, int | float | str | None)
            yield f"{name}({place}) {parameter.name}" + (f" = {parameter.default!r}" if is_plain else "")
    else:
        yield f"{name} = {thing}" if isinstance(thing, int | float) else name


def attributes_of_instances():
    """Those that a constructor sets."""
    summary = (recording := gpuvane.load(sys.argv[1])).summary
    first, phase = summary.gpus[0], summary.phases["train"]
    with gpuvane.reserve(mask=False) as lease:
        parts = [first, first.stats["power_w"], phase, phase.gpus[0], summary.findings[0]]
        for thing in [recording, summary, lease, *parts]:
            yield from (f"{type(thing).__name__}.{name}" for name in dir(thing) if name[0] != "_")


def facts():
    for name in gpuvane.__all__:
        yield from describe(name, getattr(gpuvane, name))
    yield from attributes_of_instances()
    # The callbacks cannot be imported without their frameworks, but all have these from their base class.
    yield from describe("GpuvaneCallback", TrainingMonitor.__init__)
    yield from describe("GpuvaneCallback.summary", TrainingMonitor.summary)
    for path in Path(gpuvane.dcgm.__file__).with_name("top_level").glob("*.py"):
        module = importlib.import_module(f"gpuvane.dcgm.{path.stem}")
        for name, thing in vars(module).items():
            is_imported = inspect.ismodule(thing) or getattr(thing, "__module__", module.__name__) != module.__name__
            if name[0] != "_" and not is_imported:
                yield from describe(f"dcgm.{path.stem}.{name}", thing)


if __name__ == "__main__":
    print("\n".join(facts()))
