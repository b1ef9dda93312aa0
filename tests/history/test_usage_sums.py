"""`usage` and `--history` over made-up days, which go through the recorder's own writer and thinning."""

import csv
import json
import random
from collections import defaultdict, namedtuple
from datetime import datetime, timezone
from pathlib import Path

import pytest

from support.terminal import Terminal

START = 1_772_323_200 + 9 * 3600  # 2026-03-01 09:00 UTC
HOUR, DAY = 3600, 86_400
STEP = 120
CARDS = 4

Hold = namedtuple("Hold", "start end gpu user pid mib load")


def date(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def window(start, end):
    return "--from", date(start), "--to", date(end)


def line(verb, fields):
    return " ".join(map(str, [verb, *fields]))


def jobs_of_a_week():
    """Two queues of jobs for each card, so that cards are often shared. A job works and rests by turns."""
    draw = random.Random(1)
    holds = []
    for gpu in [*range(CARDS)] * 2:
        time = START
        while (time := time + STEP * draw.randrange(400)) < START + 7 * DAY:
            user, pid = draw.choice(["alice", "bob", "carol"]), 100 + len(holds)
            for _ in range(draw.randrange(1, 6)):
                end = time + STEP * draw.randrange(1, 150)
                holds.append(Hold(time, end, gpu, user, pid, draw.randrange(1000, 30_000), draw.choice([0, 30, 45])))
                time = end
    return holds


def tally(holds, runs, loss, start, end):
    """Steps through the schedule by the rules of docs/history.md. The keys are users' names and cards' indices."""
    sums = defaultdict(lambda: defaultdict(float))
    on_card = defaultdict(list)
    for hold in holds:
        for time in range(hold.start + STEP, hold.end + 1, STEP):
            on_card[time, hold.gpu].append(hold)
    for time in (t for first, last in runs for t in range(max(first, start) + STEP, min(last, end) + 1, STEP)):
        for gpu in range(CARDS):
            if gpu == loss[2] and loss[0] < time <= loss[1]:
                continue
            present = on_card[time, gpu]
            joules = STEP * (100 + 5 * sum(hold.load for hold in present))
            card = sums[gpu]
            card["observed_hours"] += STEP / HOUR
            card["energy_j"] += joules
            card["peak_memory_mib"] = max(card["peak_memory_mib"], sum(hold.mib for hold in present))
            users = {hold.user for hold in present}
            for name in users:
                own = [hold for hold in present if hold.user == name]
                user, hours = sums[name], STEP / HOUR / len(users)
                user["energy_j"] += joules / len(users)
                user["peak_memory_mib"] = max(user["peak_memory_mib"], sum(hold.mib for hold in own))
                for totals in (user, card):
                    totals["gpu_hours"] += hours
                    totals["idle_gpu_hours"] += 0 if any(hold.load for hold in own) else hours
    return sums


def check(usage, expected, hours):
    found = {user["user"]: user for user in usage["users"]} | {gpu["index"]: gpu for gpu in usage["gpus"]}
    assert found.keys() == expected.keys()
    for name, figures in expected.items():
        for key, value in figures.items():
            # Where a card has no counter, its energy is only an integral of samples.
            tolerance = 2e-3 if key == "energy_j" and name != 0 else 1e-9
            assert found[name][key] == pytest.approx(value, rel=tolerance), (name, key)
    observed = sum(expected[gpu]["observed_hours"] for gpu in range(CARDS))
    assert usage["observed_percent"] == pytest.approx(100 * observed / (CARDS * hours))


@pytest.mark.release_only
def test_usage_equals_an_independent_tally_of_a_week_before_and_after_thinning(gpuvane, play, folder):
    holds = jobs_of_a_week()
    end = START + 7 * DAY
    # The recorder is down for one interval, and later for most of a day.
    runs = [(START, START + DAY), (START + DAY + STEP, START + 3 * DAY), (START + 3 * DAY + 20 * HOUR, end)]
    loss = (START + 5 * DAY, START + 5 * DAY + 6 * HOUR, 2)
    play(
        *(line("hold", hold) for hold in holds), line("lost", loss), *(line("run", [*run, STEP, CARDS]) for run in runs)
    )
    week = tally(holds, runs, loss, START, end)
    assert 0 < week["bob"]["idle_gpu_hours"] < week["bob"]["gpu_hours"]
    before = gpuvane.json("usage", *window(START, end))
    check(before, week, 7 * 24)
    part = (START + 50 * HOUR, START + 100 * HOUR)
    check(gpuvane.json("usage", *window(*part)), tally(holds, runs, loss, *part), 50)

    size = gpuvane.json("history", "status")["bytes"]
    play(f"upkeep {end + 30 * DAY}")
    assert gpuvane.json("history", "status")["bytes"] < size / 10
    check(gpuvane.json("usage", *window(START, end)), week, 7 * 24)

    # The days are ordinary recordings, and those that are named twice or out of order count once.
    days = sorted(folder.glob("*.gpv"))
    check(gpuvane.json("usage", *reversed(days), *days[:2]), week, 7 * 24)


@pytest.fixture
def night(play):
    """From 22:00 to 06:00, with no recorder from 01:00 to 03:00. Alice works on GPU 0, and Bob rests on GPU 1."""
    start = START + 13 * HOUR
    end = start + 8 * HOUR
    schedule = [
        line("hold", Hold(start - 1, end, 0, "alice", 11, 20_000, 80)),
        line("hold", Hold(start - 1, end, 1, "bob", 12, 9000, 0)),
        line("run", [start, start + 3 * HOUR, 60, 2]),
        line("run", [start + 5 * HOUR, end, 60, 2]),
    ]
    play(*schedule)
    return window(start, end)


@pytest.mark.parametrize("is_thinned", [False, True])
def test_a_report_reads_across_the_days_and_lists_the_gap(gpuvane, night, play, is_thinned):
    if is_thinned:
        play(f"upkeep {START + 30 * DAY}")
    result = gpuvane.run("report", "--history", *night, "--format", "json")
    summary = json.loads(result.stdout)
    assert (summary["host"], summary["duration_s"]) == ("node1", 8 * HOUR)
    assert ["only rough" in warning for warning in result.stderr.splitlines()] == [True] * is_thinned
    assert [(gap["start"], gap["end"]) for gap in summary["gaps"]] == [
        ("2026-03-02T01:00:00.000Z", "2026-03-02T03:00:00.000Z")
    ]
    assert summary["gpus"][0]["stats"]["utilization_percent"]["min"] == 80
    assert "idle" not in [finding["kind"] for finding in summary["findings"]]
    assert "Nothing was observed for 2 h, in a gap from" in gpuvane.run("report", "--history", *night).stdout


@pytest.mark.parametrize(("rest", "is_starved"), [(2 * HOUR, False), (300, True)])
def test_a_card_that_rests_for_hours_is_idle_and_not_starved(gpuvane, play, rest, is_starved):
    """One process works for as long as it rests, six times over."""
    end = START + 12 * rest
    turns = [Hold(START + i * rest, START + (i + 1) * rest, 0, "bob", 1, 9000, 90 * (i % 2)) for i in range(12)]
    play(*(line("hold", turn) for turn in turns), line("run", [START, end, rest // 60, 1]))
    kinds = [finding["kind"] for finding in gpuvane.json("report", "--history", *window(START, end))["findings"]]
    assert ("starved" in kinds) == is_starved
    assert is_starved or "idle" in kinds


def test_no_other_users_command_line_is_stored(gpuvane, night, folder):
    """play_history records as alice."""
    samples = gpuvane.run("report", "--history", *night, "--format", "jsonl").stdout
    assert ("alice.yaml" in samples, '"bob"' in samples, "bob.yaml" in samples) == (True, True, False)


def test_a_damaged_day_costs_only_itself(gpuvane, night, folder, play):
    first, second, _ = sorted(folder.glob("*.gpv"))
    first.write_bytes(bytes(4096))
    second.write_bytes(second.read_bytes()[:-30])
    (folder / "notes.gpv").write_text("not a day")
    play(f"upkeep {START + 30 * DAY}")
    assert gpuvane.json("usage", *night)["users"][0]["gpu_hours"] == pytest.approx(4, abs=0.02)


def test_the_text_and_the_csv_give_the_same_figures(gpuvane, night):
    text = gpuvane.run("usage", *night).stdout
    rows = [row.split() for row in text.splitlines()]
    assert text.startswith("node1, 2026-03-01 22:00 to 2026-03-02 06:00 UTC (8 h): 75% observed\n")
    assert ["alice", "6.0", "0.0", "20000", "MiB", "3", "kWh"] in rows
    assert ["bob", "6.0", "6.0", "9000", "MiB", "2160", "kJ"] in rows
    assert "Unknown, since no sample is recent" in text
    table = csv.DictReader(gpuvane.run("usage", *night, "--format", "csv").stdout.splitlines())
    assert [(row["kind"], row["user"], row["gpu"], row["gpu_hours"], row["idle_gpu_hours"]) for row in table] == [
        ("user", "alice", "", "6", "0"),
        ("user", "bob", "", "6", "6"),
        ("gpu", "", "0", "6", "0"),
        ("gpu", "", "1", "6", "6"),
    ]


def test_a_users_name_stays_text(gpuvane, play):
    play(
        line("hold", Hold(START, START + HOUR, 0, "=<script>,", 1, 1000, 0)), line("run", [START, START + HOUR, 60, 1])
    )
    hour = window(START, START + HOUR)
    assert "<script>" not in gpuvane.run("usage", *hour, "--format", "html").stdout
    assert 'user,"\'=<script>,",' in gpuvane.run("usage", *hour, "--format", "csv").stdout


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["usage"], 2, "the history has no sample from"),
        (["usage", "--from", "1h", "--to", "2h"], 2, "must be before --to"),
        (["usage", *window(START + 2 * DAY - 5 * HOUR, START + 2 * DAY)], 2, "no sample"),
        (["usage", "bare.csv"], 2, "without a date"),
        (["report", "--history", "bare.csv"], 2, "either a FILE or --history"),
        (["history", "strat"], 2, "not one of start"),
        (["history", "start", "--interval", "1d"], 2, "at least every 15 minutes"),
        (["history", "start", "--max-size", "1K"], 2, "from 256K"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(gpuvane, night, words, status, cause):
    Path("bare.csv").write_text("index, utilization.gpu [%], memory.used [MiB]\n0, 87 %, 40210 MiB\n")
    assert cause in gpuvane.run(*words, status=status).stderr


def test_without_a_history_it_says_how_to_begin_one(gpuvane):
    assert "gpuvane history start" in gpuvane.run("usage", status=1).stderr


def test_top_replays_the_days_as_one_run(gpuvane, night, tmp_path):
    terminal = Terminal(tmp_path, 100, 30)
    try:
        terminal.run(gpuvane.path, "top", "--history", *night)
        assert "2026-03-01 22:00" in terminal.wait_for("REPLAY .* 8:00:00")
        terminal.type("$")
        assert "bob" in terminal.wait_for("2026-03-02 06:00")
    finally:
        terminal.close()


def test_each_host_adds_up_its_own_history(gpuvane, night, play, folder, tmp_path):
    """The stand-in for ssh runs the far side here, with a state directory for each name."""
    ssh = tmp_path / "ssh"
    ssh.write_text(
        '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\n'
        f'XDG_STATE_HOME="{tmp_path}/$2" PATH="{gpuvane.path.parent}:$PATH" exec /bin/sh\n'
    )
    ssh.chmod(0o755)
    start = START + 13 * HOUR
    other = tmp_path / "second" / folder.relative_to(tmp_path / "state")
    play(
        line("hold", Hold(start, start + HOUR, 0, "bob", 1, 50_000, 9)),
        line("run", [start, start + HOUR, 60, 1]),
        into=other,
    )
    ask = ("usage", *night, "--host-timeout", 50, "--hosts")
    remote = {"env": {"GPUVANE_SSH": ssh}}

    usage = gpuvane.json(*ask, "state,second,bare", "--timeline", **remote)
    assert [(u["user"], u["gpu_hours"], u["idle_gpu_hours"], u["peak_memory_mib"]) for u in usage["users"]] == [
        ("bob", pytest.approx(7), pytest.approx(6), 50_000),
        ("alice", pytest.approx(6), 0, 20_000),
    ]
    assert usage["gpus"][:2] == [
        {**gpu, "host": "state"} for gpu in gpuvane.json("usage", *night, "--timeline")["gpus"]
    ]
    assert [host["state"] for host in usage["hosts"]] == ["ok", "ok", "unreachable"]
    assert "no history" in usage["hosts"][2]["error"]
    assert "bare is left out" in gpuvane.run(*ask, "bare", status=1, **remote).stdout
