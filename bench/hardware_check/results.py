"""What the check found, as text and as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field

from .call_times import CallTime
from .compare import Comparison, Reading
from .contention import Contention
from .jobs import JobResult, ProbeCost
from .sensors import Costs, Sensor
from .slowdown import Slowdown


@dataclass(frozen=True)
class Survey:
    user: str
    state: str
    comparisons: list[Comparison]


@dataclass
class Results:
    subject: str = ""
    surveys: list[Survey] = field(default_factory=list)
    call_times: list[CallTime] = field(default_factory=list)
    slowdowns: list[Slowdown] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    costs: Costs | None = None
    contention: list[Contention] = field(default_factory=list)
    jobs: list[JobResult] = field(default_factory=list)
    probe_costs: list[ProbeCost] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def failures(self) -> list[str]:
        faults = [job.fault for job in self.jobs if job.fault]
        return (
            self.errors
            + faults
            + [
                f"GPU {c.gpu} {c.field}, {survey.state}, as {survey.user}: gpuvane says {ours(c)}, "
                f"{c.reference} says {span(c)} ({c.tolerance})"
                for survey in self.surveys
                for c in survey.comparisons
                if not c.agrees
            ]
        )

    def json(self) -> str:
        document = asdict(self)
        for survey, entry in zip(self.surveys, document["surveys"], strict=True):
            for comparison, row in zip(survey.comparisons, entry["comparisons"], strict=True):
                row["agrees"] = comparison.agrees
        return json.dumps({"passed": not self.failures(), "failures": self.failures(), **document}, indent=1)

    def text(self) -> str:
        """The verdict comes last, where a terminal shows it."""
        sections = [f"{survey.state.capitalize()}, as {survey.user}\n{survey_table(survey)}" for survey in self.surveys]
        if self.call_times:
            rows = [
                (t.function, t.calls, f"{t.median_us:.1f}", f"{t.max_us:.1f}", t.return_codes) for t in self.call_times
            ]
            sections.append(
                "NVML calls under load\n" + table(("function", "calls", "median µs", "max µs", "returns"), rows)
            )
        if self.slowdowns:
            sections.append("Slowdown of a matrix-product loop\n" + slowdown_table(self.slowdowns))
        for title, records in (
            ("Starting NVML, and a CUDA context", [self.costs] if self.costs else []),
            ("How the readings follow the load", self.sensors),
            ("Waiting for other processes", self.contention),
            ("PyTorch jobs", self.jobs),
            ("A training step with the probe", self.probe_costs),
        ):
            if records:
                sections.append(f"{title}\n{record_table([asdict(record) for record in records])}")
        compared = [comparison for survey in self.surveys for comparison in survey.comparisons]
        unknown = sum(comparison.agrees and comparison.ours is None for comparison in compared)
        verdict = "FAILED" if self.failures() else "PASSED"
        closing = [
            self.subject,
            *self.remarks,
            *(f"FAIL {failure}" for failure in self.failures()),
            f"{verdict}: {sum(comparison.agrees for comparison in compared)} of {len(compared)} comparisons agree, "
            f"{unknown} of them that there is no value",
        ]
        return "\n\n".join([*sections, "\n".join(closing)]) + "\n"


def show(reading: Reading) -> str:
    if reading is None:
        return "n/a"
    return reading if isinstance(reading, str) else f"{reading:.3f}".rstrip("0").rstrip(".")


def ours(comparison: Comparison) -> str:
    return show(comparison.ours) + (f" ({comparison.note})" if comparison.note else "")


def span(comparison: Comparison) -> str:
    return " to ".join(dict.fromkeys([show(comparison.before), show(comparison.after)]))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def record_table(records: Sequence[dict[str, object]]) -> str:
    """A column for each key."""

    def cell(value: object) -> object:
        if isinstance(value, list):
            return ", ".join(value) or "none"
        return show(round(value, 1)) if isinstance(value, float) else "n/a" if value is None else value

    return table(list(records[0]), [[cell(value) for value in record.values()] for record in records])


def survey_table(survey: Survey) -> str:
    ordered = sorted(survey.comparisons, key=lambda c: (c.gpu, c.field))
    return table(
        ("", "GPU", "field", "gpuvane", "reference", "its reading", "tolerance"),
        [("ok" if c.agrees else "FAIL", c.gpu, c.field, ours(c), c.reference, span(c), c.tolerance) for c in ordered],
    )


def slowdown_table(slowdowns: Iterable[Slowdown]) -> str:
    return table(
        ("monitor", "achieved", "median", "range"),
        [
            (
                f"{s.rate_hz} Hz" if s.rate_hz else "none",
                f"{s.achieved_hz:.1f} Hz",
                f"{s.median_percent:+.2f}%",
                f"{s.min_percent:+.2f}% to {s.max_percent:+.2f}%",
            )
            for s in slowdowns
        ],
    )
