"""What the callbacks for Lightning and for Hugging Face's Trainer have in common."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _native
from ._monitor import Run, is_under_torchrun, make_settings, mark, start
from ._ranks import path_for_node, with_label
from ._summary import Finding, Summary, describe_finding, parse_finding

if TYPE_CHECKING:
    import os

    from ._calls import Duration, Fields, Gpus

LOG = logging.getLogger("gpuvane")


class TrainingMonitor:
    """Monitors each training of a callback. Once it is made, no failure of its own reaches the training."""

    def __init__(
        self,
        gpus: Gpus | None = None,
        interval: Duration = 1.0,
        output: str | os.PathLike[str] | None = None,
        *,
        fields: Fields | None = None,
        overwrite: bool = False,
        only_mine: bool = False,
        stacks: bool = True,
        probe: bool = False,
        prefix: str = "gpuvane/",
    ) -> None:
        """Takes the arguments of `gpuvane.monitor()`, and a `prefix` for the names of what it logs."""
        self._settings = make_settings(gpus, interval, output, fields, overwrite, only_mine, stacks, True, probe)
        self._prefix = prefix
        self._run: Run | None = None
        self._ended: Run | None = None
        self._runs = 0
        self._phase: str | None = None
        self._failed: set[str] = set()

    @property
    def summary(self) -> Summary | None:
        """That of the latest run to have ended, or None if this process has had none."""
        return self._ended.summary if self._ended else None

    def __getstate__(self) -> dict[str, Any]:
        """A trainer may be copied or sent to another process, and a run cannot go along."""
        return {**self.__dict__, "_run": None, "_ended": None}

    def _begin(self, local_rank: int, node: int) -> None:
        self._end()
        self._runs += 1
        self._phase = None
        output = self._settings["output"]
        if self._runs > 1:
            output = with_label(output, str(self._runs))
        if not is_under_torchrun():
            if local_rank > 0:
                return
            output = path_for_node(output, node)
        # If the recording cannot be made, the figures are still worth having.
        for path in dict.fromkeys([output, ""]):
            with self._guard(f"record in {path}" if path else "monitor the GPUs"):
                self._run = start({**self._settings, "output": path}, per_node=True)
                return

    def _end(self, error: BaseException | None = None) -> bool:
        """Returns whether there was a run to end."""
        run, self._run = self._run, None
        if run:
            self._ended = run
            with self._guard("end the run"):
                run._end(error)
        return run is not None

    def _mark(self, phase: str = _native.BETWEEN_PHASES) -> None:
        if phase != self._phase:
            self._phase = phase
            with self._guard("mark a phase"):
                mark(phase)

    def _progress(self) -> tuple[dict[str, float], dict[str, str]]:
        """The latest figures, and the text of critical findings that are new."""
        figures, alerts = self._run._monitor.take_progress() if self._run else ({}, [])
        findings = [parse_finding(json.loads(alert)) for alert in alerts]
        figures |= {f"alerts/{finding.kind}": 1.0 for finding in findings}
        return {self._prefix + key: value for key, value in figures.items()}, self._tell(findings, "alerts_text")

    def _result(self) -> tuple[dict[str, float], dict[str, str]]:
        """The same for the whole of the run that has just ended."""
        summary = self.summary
        if not summary:
            return {}, {}
        return summary.to_metrics(self._prefix), self._tell(summary.findings, "findings_text")

    def _tell(self, findings: list[Finding], key: str) -> dict[str, str]:
        texts = [describe_finding(finding) for finding in findings]
        for finding, text in zip(findings, texts, strict=True):
            LOG.log(logging.INFO if finding.severity == "info" else logging.WARNING, "gpuvane: %s", text)
        # Indented, it is a block of code in Markdown, so a name from outside cannot become a link or a tag.
        return {self._prefix + key: "\n\n".join(f"    {text}" for text in texts)} if texts else {}

    @contextlib.contextmanager
    def _guard(self, action: str) -> Iterator[None]:
        """Logs the first failure of each action. A warning would end a training that makes errors of warnings."""
        try:
            yield
        except Exception as error:
            if action not in self._failed:
                self._failed.add(action)
                LOG.warning("gpuvane: cannot %s: %s. The training goes on", action, error)


def is_a(thing: object, class_name: str) -> bool:
    """Tells a logger's class without importing its package, which may be missing or slow."""
    return any(kind.__name__ == class_name for kind in type(thing).__mro__)
