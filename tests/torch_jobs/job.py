"""A job to run, and the truth about it."""

from __future__ import annotations

from dataclasses import dataclass, field

from torch_jobs.script import Script


@dataclass
class Truth:
    """What was planted. It is fixed before the job runs."""

    kind: str  # of the finding, or "healthy"
    causes: list[str] = field(default_factory=list)  # the planted one, then others that are as true
    lines: list[tuple[str, int]] = field(default_factory=list)  # `where` must be one of these, if there are any
    ranks: list[int] | None = None  # `suspect_ranks`
    signal: str | None = None
    busy: tuple[float, float] | None = None  # unless the card's true share of work is in here, the planting failed
    about: str = ""


@dataclass
class Job:
    script: Script
    truth: Truth
    is_contended: bool = False  # processes outside the job keep both cores busy
    cores: int = 2
    quota_cores: float | None = None
    hang_after_s: float | None = None
    patience_s: float = 12  # how much later than its wait a hang may be told
    is_stderr_a_file: bool = True
    reads_disk: bool = False
