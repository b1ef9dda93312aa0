"""Compares what gpuvane said with what was planted."""

from __future__ import annotations

import signal
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

from torch_jobs.job import Truth

Finding = dict[str, Any]
# `void` is a job whose planting failed, which says nothing about gpuvane.
Grade = Literal["right", "missed", "wrong", "false alarm", "void"]

LEAST_RIGHT = 0.9
MOST_WRONG = 0.02
MOST_VOID = 0.25


@dataclass
class Score:
    grade: Grade
    planted: str
    said: str
    why: str = ""


def label(kind: str, cause: str | None) -> str:
    return f"{kind}/{cause}" if cause else kind


def planted_label(truth: Truth) -> str:
    return label(truth.kind, truth.causes[0] if truth.causes else None)


def said_label(finding: Finding) -> str:
    return label(finding["kind"], finding.get("cause") if finding["kind"] in ("starved", "died") else None)


def false_kinds(truth: Truth) -> set[str]:
    """The findings that would send the user of such a job the wrong way."""
    kinds = {"starved", "hung", "died", "host_memory_leak", "memory_leak"} - {truth.kind}
    if truth.kind == "hung":
        return kinds - {"died"} | {"imbalance"}  # the harness ends it with a signal
    return kinds - {"memory_leak"} if "gpu_oom" in truth.causes else kinds


def judge_finding(truth: Truth, finding: Finding) -> tuple[Grade, str]:
    """What is left out is missed, and what is given falsely is wrong."""
    verdicts: list[tuple[Grade, str]] = []

    def compare(what: str, given: object, is_right: bool) -> None:
        if not is_right:
            verdicts.append(("wrong", f"{what} is {given}") if given else ("missed", f"no {what}"))

    if truth.causes:
        cause = finding.get("cause")
        compare("cause", cause != "unknown" and cause, cause in truth.causes)
    if truth.lines and finding.get("cause") != "unknown":
        where = finding.get("where")
        place = where and (PurePath(where["file"]).name, where["line"])
        compare("line", place, any(place == tuple(line) for line in truth.lines))
    if truth.ranks is not None:
        compare("rank", finding.get("suspect_ranks"), finding.get("suspect_ranks") == truth.ranks)
    if truth.signal:
        compare("signal", finding.get("signal"), finding.get("signal") in (truth.signal, signal.Signals[truth.signal]))
    return max(verdicts, key=lambda verdict: verdict[0] == "wrong", default=("right", ""))


def judge(truth: Truth, findings: list[Finding], live: list[Finding] | None) -> Score:
    """`live` is what was told while the job ran, or None if only the recording is judged."""
    planted = planted_label(truth)
    warnings = [finding for finding in findings + (live or []) if finding["severity"] != "info"]
    if truth.kind == "healthy":
        if warnings:
            return Score("false alarm", planted, said_label(warnings[0]), warnings[0]["message"])
        return Score("right", planted, "nothing")
    for finding in warnings:
        if finding["kind"] in false_kinds(truth):
            return Score("wrong", planted, said_label(finding), finding["message"])

    scores = []
    for finding in findings:
        if finding["kind"] == truth.kind:
            grade, why = judge_finding(truth, finding)
            scores.append(Score(grade, planted, said_label(finding), why))
    if not scores:
        return Score("right" if truth.causes == ["unknown"] else "missed", planted, "nothing")
    score = min(scores, key=lambda score: ["wrong", "right", "missed"].index(score.grade))
    if score.grade == "right" and truth.kind == "hung" and live is not None and "hung" not in map(said_label, live):
        return Score("missed", planted, score.said, "not told while the job ran")
    return score


def why_void(truth: Truth, output: str, cpu_stat: str = "") -> str:
    """Goes by the job's own output and its cgroup's cpu.stat, and never by what gpuvane saw."""
    counts = {name: int(count) for name, count in map(str.split, cpu_stat.splitlines())}
    if counts and counts["nr_throttled"] < counts["nr_periods"] / 2:
        return "it seldom reached its quota"
    shares = [float(line.split()[1]) for line in output.splitlines() if line.startswith("busy ")]
    if truth.kind == "hung" and "event" not in output:
        return "it did not reach its hang"
    if truth.kind in ("hung", "died"):
        return "it ran to its end" if shares else ""
    if not shares:
        return "it did not run to its end"
    if truth.busy and not truth.busy[0] <= min(shares) <= truth.busy[1]:
        return f"its card worked for {min(shares):.0%} of the time"
    return ""


def confusion_matrix(scores: list[Score]) -> str:
    counts = Counter((score.planted, score.said) for score in scores if score.grade != "void")
    rows = sorted({planted for planted, _ in counts})
    columns = rows + sorted({said for _, said in counts} - set(rows))
    lines = [f"{'planted, and what was said':<30}" + "".join(f"{number:>4}" for number in range(1, len(columns) + 1))]
    for number, name in enumerate(columns, 1):
        cells = "".join(f"{counts[name, said] or '.':>4}" for said in columns) if name in rows else ""
        lines.append(f"{number:>2} {name:<27}{cells}".rstrip())
    return "\n".join(lines)


def conclude(scores: list[Score]) -> tuple[str, bool]:
    """Returns the totals in words, and whether they pass. The shares are of the jobs with a fault."""
    faulty = Counter(score.grade for score in scores if score.planted != "healthy" and score.grade != "void")
    healthy = Counter(score.grade for score in scores if score.planted == "healthy" and score.grade != "void")
    void = len(scores) - faulty.total() - healthy.total()
    text = (
        f"{faulty.total()} jobs with a fault: {faulty['right']} right, {faulty['missed']} missed, "
        f"{faulty['wrong']} wrong. {healthy.total()} healthy jobs: {healthy['false alarm']} with a warning. "
        f"{void} void."
    )
    passes = (
        faulty["right"] >= LEAST_RIGHT * faulty.total()
        and faulty["wrong"] <= MOST_WRONG * faulty.total()
        and not healthy["false alarm"]
        and void <= MOST_VOID * len(scores)
    )
    return text, passes and bool(scores)
