"""Text from every outside source, through every kind of output. tests/report/test_page.py tries a real browser."""

import csv
import html.parser
import json
import os
import re
import shutil
import unicodedata
from xml.etree import ElementTree

import pytest

from support.logs import gpu, write_log
from support.prometheus import Page
from support.terminal import Terminal

pytestmark = [
    pytest.mark.quick_driver,
    pytest.mark.release_only,
]  # the fuzz targets take such text through the sanitizers

# Short enough to be shown whole. It has a formula, markup, quotes and separators; then sequences that set a title and
# clear the screen, a line feed, a turn of direction, and a byte that is not UTF-8.
HOSTILE = b'=<i>[`*|",\\\x1b]2;T\x07\xc2\x9b2J\n\xe2\x80\xae\xff'
SHOWN = '=<i>[`*|",\\\ufffd]2;T\ufffd\ufffd2J \ufffd\ufffd'


def check_plain(text):
    """That it is UTF-8 was checked when it was read."""
    assert not [c for c in text if unicodedata.category(c) in ("Cc", "Cf") and c not in "\n\t"]
    return [text]


def texts_of_markdown(text):
    check_plain(text)
    bare = re.sub(r"\\.|\*\*[\w ]+\*\*|\[[\w ,]+\]$", "", text, flags=re.M)
    assert not re.search(r"[<\[`*]|^- (?:[#>+-]|\d+[.)] )", bare, re.M)
    for table in re.findall(r"(?:^\|.*\n)+", bare, re.M):
        assert len({row.count("|") for row in table.splitlines()}) == 1
    return [re.sub(r"\\(.)", r"\1", text).replace("&lt;", "<")]


def texts_of_html(text):
    check_plain(text)
    texts, tags = [], set()
    parser = html.parser.HTMLParser()
    parser.handle_data = texts.append
    parser.handle_starttag = lambda tag, attributes: attributes or tags.add(tag)
    parser.feed(text)
    assert "i" not in tags
    return texts


def texts_of_svg(text):
    check_plain(text)
    return list(ElementTree.fromstring(text).itertext())


def texts_of_csv(text):
    check_plain(text)
    rows = list(csv.reader(text.splitlines(), skipinitialspace=True, strict=True))
    assert len({len(row) for row in rows}) == 1
    cells = [cell for row in rows for cell in row]
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
    return cells


def texts_of_json(text):
    def strings(value):
        if isinstance(value, dict | list):
            return [found for item in (value.values() if isinstance(value, dict) else value) for found in strings(item)]
        return check_plain(value) if isinstance(value, str) else []

    return strings(json.loads(text))


def texts_of_metrics(text):
    check_plain(text)
    label = r'\w+="(?:[^"\\\n]|\\[\\"n])*"'
    for line in text.splitlines():
        assert re.fullmatch(rf"# (HELP|TYPE) .*|\w+(\{{{label}(,{label})*\}})? \S+", line)
    page = Page(text)
    return [value for name in page.types for labels in page.labels(name) for value in labels.values()]


READERS = {
    "text": check_plain,
    "markdown": texts_of_markdown,
    "html": texts_of_html,
    "svg": texts_of_svg,
    "csv": texts_of_csv,
    "json": texts_of_json,
    "trace": texts_of_json,
    "jsonl": lambda text: [found for line in text.splitlines() for found in texts_of_json(line)],
}


def hostile(source):
    """Ends in a letter that tells which source it was."""
    return HOSTILE + source.encode()


def sources_in(texts):
    return "".join(sorted({letter for text in texts for letter in re.findall(re.escape(SHOWN) + "([A-Z])", text)}))


@pytest.fixture
def shown(gpuvane):
    """The sources whose text a command shows, whole and as text."""

    def run(*arguments, format):
        result = gpuvane.run(*arguments, "--format", format)
        check_plain(result.stderr)
        return sources_in(READERS[format](result.stdout))

    return run


@pytest.fixture
def busy_card(sim, processes):
    """A Device whose process has a hostile Command line, and a name that is the start of one."""
    process = processes.start(hostile("C"), executable=shutil.which("cat"))
    sim.load({"model": "h100", "name": hostile("D"), "process": [{"pid": process.pid, "memory_mib": 500}]})


@pytest.fixture
def reservation(busy_card, gpuvane):
    """A reservation, whose Label is its command."""
    launcher = gpuvane.start("run", "--mem", "1G", "--", "sh", "-c", "echo;read a", hostile("L"))
    launcher.read_line()
    yield
    launcher.finish("\n")


@pytest.fixture
def recording(busy_card, gpuvane, tmp_path):
    """A File with a Mark and a Wrapped command."""
    path = os.fsencode(tmp_path) + b"/" + hostile("F")
    script = '"$0" mark "$1"; "$2" alloc=1G compute=0.3'
    command = ["sh", "-c", script, gpuvane.path, hostile("M"), gpuvane.path.with_name("sim") / "workload"]
    summary = gpuvane.run("monitor", "--interval", "0.02", "-o", path, "--", "env", b"W=" + hostile("W"), *command)
    assert "M" in sources_in(texts_of_markdown(summary.stderr[summary.stderr.index("## GPU") :]))
    return path


def test_live_commands(reservation, shown, gpuvane):
    assert shown("status", format="json") == "CDL"
    assert shown("status", format="csv") == "D"
    assert set(shown("status", format="text")) >= set("CD")
    assert shown("doctor", format="json") == shown("doctor", format="text") == "D"
    assert shown("monitor", "--count", "1", format="jsonl") == "CD"
    assert sources_in(texts_of_metrics(gpuvane.run("export", "--once").stdout)) == "D"
    refusal = gpuvane.run("pick", "--timeout", "0", status=4).stderr
    assert SHOWN[:20] in check_plain(refusal)[0]
    for query in ["--query-gpu=name,index", "--query-compute-apps=process_name,pid"]:
        assert texts_of_csv(gpuvane.run("smi", query, "--format=csv").stdout)[2].startswith("'=<i>")


def test_a_process_name(machine, gpuvane):
    machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    machine.add_client(100, "drm-driver:\ti915\ndrm-pdev:\t0000:00:02.0\ndrm-engine-render:\t5 ns")
    status = b"Name:\t" + hostile("N").replace(b"\n", b"\r") + b"\nUid:\t0\n"
    machine.write({"proc/100/status": status, "proc/100/cmdline": b""})
    assert sources_in(check_plain(gpuvane.run("status").stdout)) == "N"
    assert sources_in(texts_of_json(gpuvane.run("status", "--format", "json").stdout)) == "N"
    assert SHOWN + "N" in texts_of_json(gpuvane.run("intel-gpu-top", "-J", "-s", "10", "-n", "1").stdout)


def test_a_recording(recording, shown):
    expected = {"markdown": "CM", "json": "CDM", "html": "CDM", "svg": "CDM", "trace": "DM", "csv": "D", "jsonl": "CD"}
    for format, sources in expected.items():
        assert set(shown("report", recording, format=format)) >= set(sources), format
    for format in ["markdown", "json", "html"]:
        assert set(shown("compare", recording, recording, format=format)) >= set("FM"), format


def test_the_cells_of_logs(shown, gpuvane, tmp_path):
    table = tmp_path / "table.tsv"
    cells = [hostile(source).replace(b"\n", b"\r") for source in "HDS"]
    table.write_bytes(b"host\tindex\tname\tutil\n%b\t0\t%b\t5\n%b\n" % tuple(cells) + b"\t0\t\t5\n" * 30)
    for format, sources in {"json": "DH", "html": "DH", "svg": "DH", "trace": "DH", "csv": "D", "jsonl": "D"}.items():
        assert shown("report", table, format=format) == sources, format
    assert sources_in([gpuvane.run("report", table).stderr]) == "S"

    text = HOSTILE.decode(errors="replace")
    lost = {"index": 1, "state": "lost", "error": text + "E"}
    log = write_log(tmp_path / "log", [(0, [gpu(0, text + "D", {text + "C": 5}, memory_used_mib=9), lost])])
    for format, sources in {"markdown": "CE", "json": "CDE", "html": "CDE", "svg": "CDE", "trace": "DE"}.items():
        assert shown("report", log, format=format) == sources, format


def test_the_screen(reservation, recording, gpuvane, tmp_path):
    (tmp_path / "run.gpv").symlink_to(os.fsdecode(recording))
    terminal = Terminal(tmp_path, 200, 40)
    try:
        title = terminal.variable("pane_title")
        terminal.run(gpuvane.path, "top")
        terminal.wait_for(lambda screen: "C" in sources_in([screen]))
        terminal.press("r")
        terminal.wait_for(lambda screen: "L" in sources_in([screen]))
        terminal.press("C-c")
        terminal.wait_for(r"^\$ ?$")
        terminal.run(gpuvane.path, "top", "run.gpv")
        terminal.wait_for(lambda screen: set(sources_in([screen])) >= set("CM"))
        assert terminal.variable("pane_title") == title
    finally:
        terminal.close()


def test_a_sweeps_values_reach_the_shell_and_the_tables_as_text(sim, shown, gpuvane, tmp_path):
    attack = b"'\"; touch a; $(touch b) `touch c` \\`touch d\\`\ntouch e #"
    values = [hostile("V"), attack]
    contexts = ["{v}", "'{v}'", '"{v}"', '"$(printf %s {v})"', '"`printf %s {v}`"', "{v} # {v}", "{v}; : \\{v}"]
    work = tmp_path / "work"
    work.mkdir()
    (work / "jobs").write_text("".join(f"printf >{{job}} %s {context}\n" for context in contexts))
    parameter = b"v=" + b",".join(value.replace(b",", b"\\,") for value in values)
    result = gpuvane.run(
        "sweep", "--mem", "1G", "--dir", tmp_path / "sweep", "-p", parameter, "--file", "jobs", cwd=work
    )
    check_plain(result.stdout + result.stderr)
    (work / "jobs").unlink()
    assert {path.name: path.read_bytes() for path in work.iterdir()} == {
        str(job + 1): values[job % 2] for job in range(2 * len(contexts))
    }
    for format in ["text", "csv", "json"]:
        assert shown("jobs", tmp_path / "sweep", format=format) == "V"
