"""What the pages refer to must exist, and those that the program writes must be up to date."""

import re
import shutil

import pytest

from support.manual import PAGES, ROOT, help_texts, options_in, prose_of

pytestmark = pytest.mark.release_only

# Of docker and Slurm.
OTHERS_FLAGS = {"--ipc", "--gres", "--time"}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links = [
        (page, link) for page in PAGES for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose_of(page))
    ]
    assert links
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_files_that_pages_and_comments_name_exist():
    named = r"(?<![\w/])((?:bench|cmake|docs|examples|fuzz|scripts|sim|src|tests)/[\w/.-]*\w)"
    paths = {path for page in PAGES for path in re.findall(f"`{named}`", prose_of(page))}
    for folder in ("bench", "cmake", "include", "python", "scripts", "sim", "src", "tests"):
        for source in (ROOT / folder).rglob("*"):
            if source.suffix in (".cc", ".h", ".py", ".sh", ".txt", ".cmake"):
                paths.update(re.findall(r"(?<![\w/])docs/[\w-]+\.md", source.read_text(errors="replace")))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_make_targets_exist():
    named = {target for page in PAGES for target in re.findall(r"(?:^|`)make ([a-z][\w-]*)", page.read_text(), re.M)}
    assert {"run", "test"} <= named <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_flags_in_the_prose_exist(gpuvane):
    known = {name for text in help_texts(gpuvane).values() for _, name, _ in options_in(text)}
    spans = [span for page in PAGES for span in re.findall(r"`((?:gpuvane |--)[^`]*)`", prose_of(page))]
    named = {flag for span in spans for flag in re.findall(r"--\w[\w-]*", span.split(" -- ")[0])}
    assert named - known - OTHERS_FLAGS == {"--help"}


def test_the_references_are_up_to_date(gpuvane):
    assert gpuvane.run("fields", "--format", "markdown").stdout in (ROOT / "docs/fields.md").read_text()
    assert gpuvane.run("manual", "--format", "markdown").stdout == (ROOT / "docs/commands.md").read_text(), "make docs"


def test_the_man_page_has_every_option_and_example_as_it_is_typed(gpuvane, processes):
    if not shutil.which("groff"):
        pytest.skip("no groff")
    page = processes.run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", input=gpuvane.run("manual").stdout)
    assert page.stderr == ""
    sections = dict(re.findall(r"^   ([\w-]+)\n((?:(?:    .*)?\n)+)", page.stdout, re.M))
    for command, text in help_texts(gpuvane).items():
        wanted = [name for _, name, _ in options_in(text)] + text.split("\nExamples:\n")[1].splitlines()
        assert [words for words in wanted if words.strip() not in sections[command]] == []
