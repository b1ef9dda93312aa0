"""The HTML reports in a real browser."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from support.logs import gpu, write_log
from support.programs import wait_until


@pytest.fixture
def show(gpuvane, browser, tmp_path):
    """Opens the page that a command writes. When the test ends, it must have fetched and complained of nothing."""
    page = tmp_path / "page.html"

    def open_page(*command, **options):
        gpuvane.run(*command, "-o", page)
        browser.open(page, **options)

    yield open_page
    assert browser.complaints == []
    assert browser.requests == [page.as_uri()]


def tooltip(browser):
    return " ".join(" ".join(browser.texts("#tooltip")).split())


def is_painted(browser, selector, across, down):
    """Whether a click at those shares of the element's chart would hit it."""
    return browser.each(
        selector,
        f"""{{ const box = e.closest(".lane").querySelector(".baseline").getBoundingClientRect();
               const y = box.top - (1 - {down}) * e.ownerSVGElement.height.baseVal.value;
               return document.elementsFromPoint(box.left + {across} * box.width, y).includes(e); }}""",
    )[0]


def test_reads_without_scripts(show, browser, training_log):
    show("report", training_log, scripts=False)
    assert browser.texts("h2")[:3] == ["Findings", "Timeline", "Statistics per GPU"]
    assert browser.texts(".findings h3") == ["Memory spike to 53500 MiB on GPU 0"]
    assert browser.texts(".findings dt") == ["Try", "Evidence"]
    assert browser.texts("figure h3") == ["Utilization", "Memory"]
    assert browser.texts("#memory .legend li") == [
        "python train.py · ml · pid 100",
        "jupyter · ml · pid 101",
        "Not attributed",
        "Card total 81559 MiB",
    ]
    assert browser.texts("#hint, #zoom") == []
    # Known, unknown, and in the gap.
    assert [is_painted(browser, "#utilization .area", at, 0.5) for at in (0.1, 0.225, 0.8)] == [True, False, False]
    spike, plot = (
        browser.each("#memory .band", "e.getBBox().y")[0],
        browser.each("#memory .plot", "e.viewBox.baseVal.height")[0],
    )
    assert (1 - spike / plot) * 80 * 1024 == pytest.approx(53_500, rel=0.01)


def test_hovering_tells_values_from_unknowns(show, browser, training_log):
    show("report", training_log)
    browser.hover("#memory .chart", 0.25)
    assert re.fullmatch(
        r"GPU 0 · 8m \d+s to 8m \d+s 2026-03-01 10:08:\d\d In use 23500 MiB Not attributed 500 MiB "
        r"jupyter · ml · pid 101 3000 MiB python train.py · ml · pid 100 20000 MiB Card total 81559 MiB",
        tooltip(browser),
    )
    browser.hover("#memory .chart", 0.225)
    assert browser.texts(".readout") == ["n/a", "23500 MiB"]
    browser.hover("#memory .chart", 0.8)
    assert browser.texts(".readout") == ["n/a", "n/a"]
    browser.hover("h1")
    assert browser.texts(".readout, #tooltip") == ["avg 90%", "peak 53500 MiB"]


def test_zooming_shows_single_samples_and_has_a_way_back(show, browser, training_log):
    show("report", training_log)
    extents = "Object.values((({x, y, width, height}) => ({x, y, width, height}))(e.getBBox()))"
    ticks, paths = browser.texts("#utilization .ticks text"), browser.each("path", extents)
    browser.hover("#memory .chart", 1001 / 2000)
    assert "23500 to 53500 MiB" in tooltip(browser)

    browser.drag("#utilization .chart", 981 / 2000, 1021 / 2000)
    assert "16m 40s" in browser.texts("#memory .ticks text")
    assert is_painted(browser, "#memory .layer.c0", 0.5, 0.6)
    assert not is_painted(browser, "#memory .layer.c0", 0.4, 0.6)
    browser.hover("#memory .chart", 0.5)
    assert "16m 41s 2026-03-01 10:16:41 In use 53500 MiB Not attributed" in tooltip(browser)
    assert tooltip(browser).endswith("Memory spike to 53500 MiB on GPU 0")

    browser.click("#zoom button")
    assert browser.texts("#zoom") == []
    # The script's drawing of the whole run is the program's.
    assert browser.texts("#utilization .ticks text") == ticks
    assert browser.each("path", extents) == [pytest.approx(path, abs=1) for path in paths]

    browser.click(".findings a")
    assert browser.texts("#zoom span") == ["16m 1s to 17m 22s"]


def test_a_probe_adds_the_allocator_and_its_lines(show, browser):
    """Line 15 holds 700 MiB, line 8 keeps 32 MiB ten times a second, and line 9 holds 900 MiB now and then."""
    show("report", Path(__file__).parents[1] / "compatibility/fixtures/recording-v1-probe.gpv")
    assert browser.texts("#allocator .legend li") == ["Reserved", "Fragmented", "Allocated"]
    assert browser.texts("#memory-lines .legend li")[:2] == ["train.py:8 in step", "train.py:15 in <module>"]

    def mib_of(chart, at, *names):
        browser.hover(f"#{chart} .chart", at)
        return [int(re.search(rf"{name} (\d+) MiB", tooltip(browser))[1]) for name in names]

    early, held = mib_of("memory-lines", 0.25, "train.py:8 in step", "train.py:15 in <module>")
    (late,) = mib_of("memory-lines", 0.75, "train.py:8 in step")
    assert held == 700
    assert late - early == pytest.approx(320 * 16.6 / 2, rel=0.1)  # in half of the run
    reserved, allocated = mib_of("allocator", 0.75, "Reserved", "Allocated")
    assert reserved > allocated == late + held
    # The leak is the lowest layer.
    assert [is_painted(browser, "#memory-lines .layer.c0", at, 0.65) for at in (0.25, 0.9)] == [False, True]


def test_outside_text_stays_text(show, browser, hostile_recording, hostile):
    shown = hostile.replace("\uffff", "\ufffd")
    show("report", hostile_recording)
    assert browser.each("script, img", "e.tagName") == ["SCRIPT", "SCRIPT"]
    assert f"</script>{shown}" in browser.texts("header .note")[0]
    assert browser.texts(".phase text")[0] == f"</script></svg>{shown}"
    browser.hover("#memory .chart", 0.5)
    assert f"</script></svg>{hostile}" in tooltip(browser)
    assert any(name.startswith(hostile) for name in browser.texts("#tooltip th"))

    show("compare", hostile_recording, hostile_recording)
    browser.hover("#memory .chart", 0.5)
    assert browser.each("script, img", "e.tagName") == ["SCRIPT", "SCRIPT"]
    assert browser.texts("#tooltip th")[0].endswith(f"{hostile}.gpv")


def test_the_policy_blocks_requests(gpuvane, browser, training_log, tmp_path):
    gpuvane.run("report", training_log, "-o", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    browser.evaluate("document.body.append(Object.assign(new Image(), {src: 'beside.png'}))")
    assert wait_until(lambda: browser.evaluate("0") or "Content Security Policy" in str(browser.complaints))


def test_dark_on_screen_is_light_in_print(show, browser, training_log):
    def brightness(selector, part):
        return int(re.findall(r"\d+", browser.each(selector, f"getComputedStyle(e).{part}")[0])[1])

    show("report", training_log, scheme="dark")
    assert brightness("body", "backgroundColor") < 40
    assert brightness(".line.total", "stroke") > 200
    browser.emulate("print", "dark")
    assert brightness("body", "backgroundColor") == 255
    assert brightness(".line.total", "stroke") < 80


def test_64_gpus_fit_a_phone(show, browser, tmp_path):
    gpus = [gpu(index, utilization_percent=index, memory_used_mib=1, processes={"x" * 500: 1}) for index in range(64)]
    show("report", write_log(tmp_path / f"{'long' * 40}.jsonl", [(second, gpus) for second in range(5)]), width=360)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    labels = browser.each("#utilization .label", "e.getBoundingClientRect().toJSON()")
    assert len(labels) == 64
    assert all(upper["left"] >= 0 and upper["bottom"] <= lower["top"] for upper, lower in pairwise(labels))


@pytest.mark.parametrize(
    ("log", "ticks", "place"),
    [
        ("utilization.gpu [%]\n10 %\n20 %\n30 %\n", ["0", "1", "2"], "sample 2"),
        ("time,utilization.gpu\n23:59:00,10\n00:00:00,20\n00:01:00,30\n", ["0", "15s", "30s"], "1m"),
        ("utilization.gpu [%]\n20 %\n", ["0", "1"], None),
    ],
    ids=["no times", "no dates", "one sample"],
)
def test_logs_that_lack_a_clock(show, browser, tmp_path, log, ticks, place):
    (tmp_path / "log.csv").write_text(log)
    show("report", tmp_path / "log.csv")
    assert browser.texts(".ticks text")[:3] == ticks
    browser.hover(".chart", 0.5 if place else 0.001)
    assert tooltip(browser) == f"GPU 0 · {place or 'sample 1'} Utilization 20%"
    browser.drag(".chart", 0.2, 0.4)


def test_compare_overlays_runs_from_their_starts(show, browser, tmp_path):
    before = write_log(tmp_path / "a.jsonl", [(s, [gpu(0, utilization_percent=40)]) for s in range(101)])
    after = write_log(tmp_path / "b.jsonl", [(9000 + s, [gpu(3, utilization_percent=80)]) for s in range(51)])
    show("compare", before, after)
    assert "Avg Util\t40%\t80% (+100%)" in browser.texts("tr")
    browser.hover(".chart", 0.25)
    assert tooltip(browser) == "GPU 0/3 · 25s a.jsonl 40% b.jsonl 80%"
    browser.hover(".chart", 0.75)
    assert tooltip(browser).endswith("a.jsonl 40% b.jsonl n/a")


def test_compare_opens_with_the_answer_and_draws_findings(show, browser, training_log, tmp_path):
    steady = gpu(utilization_percent=90, memory_used_mib=26_750, memory_total_mib=81_559)
    before = write_log(tmp_path / "before.jsonl", [(second, [steady]) for second in range(0, 2001, 10)])
    show("compare", before, training_log)
    assert browser.texts("h1")[0].startswith("train.jsonl cannot be judged, because it has no sample for 3 min")
    browser.click("summary")
    assert browser.texts(".findings h3") == ["train.jsonl: Memory spike to 53500 MiB on GPU 0"]
    assert browser.each("#memory .flag", "[e.textContent, e.dataset.from]") == [["1", "1001"]]


@pytest.mark.parametrize("words", [["a", "b"], ["a*", "b*"]], ids=["runs", "groups"])
def test_compare_draws_the_phases_of_each_run(show, browser, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["a", "a2", "a3", "b", "b2", "b3"]:
        shutil.copy(Path(__file__).parents[1] / "compatibility/fixtures/recording-v1.gpv", name)
    show("compare", *words)
    assert re.match(r"b\*? is (within 2% of|as fast as) a", browser.texts("h1")[0])
    names = browser.each("#utilization .phase-bar > text", "e.textContent")
    assert names
    assert names == 2 * names[: len(names) // 2]
    assert {*browser.each("#utilization .phase-bar g", "e.classList[0]")} == {"c0", "c1"}
