"""Each kind of finding through the real program: from logs, from simulated jobs, and on real captures."""

import json

import pytest

from bench.leaks import score
from bench.synthetic_runs import HEALTHY, LEAKS, generate

pytestmark = pytest.mark.quick_driver

HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], clocks_event_reasons.active\n"


def log(samples, *gpus):
    """A row every 5 s for each GPU, which is a function from the sample to utilization, MiB and throttle reasons."""
    rows = ((1_772_000_000 + 5 * i, index, *gpu(i)) for i in range(samples) for index, gpu in enumerate(gpus))
    return HEADER + "".join("{}, {}, {}, {}, 24000, {:#018x}\n".format(*row) for row in rows)


def steady(_):
    return 95, 9000, 0


def leaking(i):
    return 95, 9000 + 10 * i, 0


def kinds(summary):
    return [finding["kind"] for finding in summary["findings"]]


def only(summary, kind):
    (finding,) = (finding for finding in summary["findings"] if finding["kind"] == kind)
    return finding


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        (leaking, {"kind": "memory_leak", "rate_mib_per_min": 120, "seconds_to_full": (24000 - 10990) / 2}),
        (lambda _: (95, 23500, 0), {"kind": "near_oom", "peak_mib": 23500}),
        (lambda _: (20, 9000, 0), {"kind": "imbalance", "mean_utilization_percent": 20}),
        (lambda i: (95 if i % 4 else 0, 9000, 0), {"kind": "starved", "period_s": 20, "lost_percent": 25}),
        (lambda i: (95, 9000, 0x20 * (i < 50)), {"kind": "throttled", "share_percent": 25}),
        (lambda i: (95, 19000 if i == 99 else 9000, 0), {"kind": "memory_spike", "peak_mib": 19000}),
        (lambda i: (0 if 50 <= i < 60 else 95, 9000, 0), {"kind": "idle", "duration_s": 50}),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_a_log_gives_the_finding_and_no_other(gpuvane, gpu, expected):
    (finding,) = gpuvane.json("report", "-", input=log(200, steady, gpu))["findings"]
    figures = {key: value for key, value in expected.items() if key != "kind"}
    assert finding["kind"] == expected["kind"]
    assert {key: finding[key] for key in figures} == pytest.approx(figures, rel=0.001)
    assert finding["gpu"] == 1
    assert finding["evidence"].endswith(".")
    assert finding["advice"].endswith(".")


def test_markdown_lists_every_finding_and_explains_it(gpuvane):
    text = gpuvane.run("report", "-", input=log(200, lambda _: (95, 2000, 0x4), leaking)).stdout
    events, explained = text.split("### Notable Events\n")[1].split("\n### ")[:2]
    assert events.splitlines() == [
        "- 2026-02-25 06:13:20.000: Memory leak on GPU 1: use grew by 120 MiB/min, which fills the card in 1 h 48 min",
        "- 2026-02-25 06:13:20.000: GPU 0 ran at its power cap for 100% of its working time",
    ]
    assert explained.startswith("Findings\n")
    assert "from 9000 MiB to 10990 MiB" in explained
    assert explained.index("Memory leak") < explained.index("power cap")


def test_a_short_log_is_not_judged(gpuvane):
    assert "too short to judge memory leaks on GPU 0" in gpuvane.run("report", "-", input=log(20, leaking)).stdout
    assert gpuvane.json("report", "-", input=log(20, leaking))["gpus"][0]["leak_verdict"] == "too_short"


@pytest.mark.release_only
def test_synthetic_runs_of_every_shape(build):
    """This takes only a few runs, so the bounds allow for chance. `make bench` measures the true rates."""
    leaks, healthy = (
        score(build / "gpuvane", (generate(shape, seed, 1000) for shape in shapes for seed in seeds))
        for shapes, seeds in ((LEAKS, range(500, 505)), (HEALTHY, range(500, 520)))
    )
    assert leaks.alarms >= leaks.runs - 2
    assert leaks.true_rates >= leaks.alarms - 2
    assert healthy.alarms <= 0.02 * healthy.runs


# The expectations are model-labelled, from plots of the logs.
@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        # A card that is mostly idle. It is full for three minutes, and later has brief jumps of 10 GiB.
        (
            "headerless-units-5s.csv",
            "time,utilization_percent,memory_busy_percent,memory_used_mib,memory_free_mib,temperature_c,power_w",
            ["near_oom", "starved", "memory_spike"],
        ),
        # Eight cards at 100%, whose regular dips cost under 2% of their time.
        ("multi-gpu-iso-time.csv", None, []),
        ("repeated-header.csv", None, []),
        # A small job starts, flickers below 20%, and ends.
        ("v100s.csv", None, []),
    ],
)
def test_real_logs_raise_only_what_their_plots_show(gpuvane, captures, name, columns, expected):
    options = ["--columns", columns] if columns else []
    assert set(kinds(gpuvane.json("report", captures / "nvidia/smi-logs" / name, *options))) == set(expected)


@pytest.fixture
def monitor(gpuvane, sim, tmp_path):
    """Monitors a workload, calling `meanwhile` once it has printed a line, and gives the summary."""

    def run(*steps, meanwhile=None):
        path = tmp_path / "summary.json"
        process = gpuvane.start("monitor", "--interval", "20ms", "--summary", path, "--", sim.workload_path, *steps)
        if meanwhile:
            process.read_line()
            meanwhile()
        process.finish()
        return json.loads(path.read_text())

    return run


def test_a_job_leaks_until_it_dies(monitor):
    summary = monitor("alloc=30G", "load=90", "leak=48G,10s", "sleep=0.3", "oom")
    leak, full = (only(summary, kind) for kind in ("memory_leak", "near_oom"))
    assert (leak["kind"], leak["severity"], leak["process"]) == ("memory_leak", "critical", "workload")
    assert leak["rate_mib_per_min"] == pytest.approx(48 * 1024 * 6, rel=0.15)
    assert (full["severity"], full["pid"], full["exit_status"]) == ("warning", leak["pid"], 1)


def test_a_job_leaves_one_of_its_cards_idle(sim, monitor):
    sim.load("h100", "h100", "h100")
    (finding,) = monitor("alloc=9G", "load=90", "device=1", "alloc=1G", "sleep=2.5")["findings"]
    assert (finding["kind"], finding["gpu"]) == ("imbalance", 1)


def test_a_job_waits_for_its_batches(monitor):
    (finding,) = monitor("alloc=9G", *["compute=0.3", "idle=0.2"] * 9)["findings"]
    assert finding["kind"] == "starved"
    assert finding["period_s"] == pytest.approx(0.5, rel=0.2)
    assert finding["host_cpu_percent"] is not None


def test_a_hot_shared_card_raises_an_xid(sim, monitor):
    sim.load({"model": "h100", "throttle_reasons": 0x20})
    neighbour = sim.workload("alloc=5G", "load=40")

    def raise_xid():
        sim.wait_for_calls("nvmlEventSetWait")
        sim.xid(31, gpu=0)

    summary = monitor("alloc=9G", "load=50", "print=up", "stdin", "sleep=1.5", meanwhile=raise_xid)
    assert kinds(summary) == ["xid", "throttled", "neighbour"]
    assert summary["findings"][2]["pid"] == neighbour.pid


@pytest.mark.parametrize("hide_card", [False, True])
def test_a_full_mig_instance_trips_the_check_and_is_named(gpuvane, sim, tmp_path, hide_card):
    """The first two compute instances of this card share 71424 MiB, which is half of the card."""
    sim.load({"model": "h200-mig", "hide_mig_parent": hide_card})
    second = gpuvane.json("status")["gpus"][0]["instances"][1]["uuid"]
    sim.workload("alloc=70000M", visible=second)
    recording = tmp_path / "run.gpv"

    result = gpuvane.run("monitor", "--interval", "20ms", "-n", 5, "-o", recording, "--fail-on", "near_oom", status=3)
    assert "GPU 0 (MIG 2) was nearly out of memory" in result.stderr

    summary = gpuvane.json("report", recording)
    (finding,) = summary["findings"]
    assert (finding["kind"], finding["instance"], finding["total_mib"]) == ("near_oom", second, 71424)
    instances = summary["gpus"][0]["instances"]
    assert [each["profile"] for each in instances] == ["3g.71gb", "2g.35gb", "1g.18gb", "1g.18gb"]
    assert instances[0]["stats"]["memory_used_mib"]["max"] == pytest.approx(70000, abs=100)
    assert "### Instances" in gpuvane.run("report", recording).stdout
