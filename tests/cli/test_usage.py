"""Flags, suggestions and the configuration."""

import re

import pytest

pytestmark = pytest.mark.quick_driver


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("monitr", "Did you mean monitor?"),
        ("tpo", "Did you mean top?"),
        ("stat", "Did you mean status?"),
        ("version", "Did you mean --version?"),
        ("update-device-id", "'update-device-id'. See"),
        ("--verison", "Did you mean --version?"),
        ("monitor --intervall 2", "Did you mean --interval?"),
        ("monitor --inter=2", "Did you mean --interval?"),
        ("monitor -interval 2", "Did you mean --interval?"),
        ("report --fromat json run.gpv", "Did you mean --format?"),
        ("run --memory 5G -- true", "Did you mean --mem?"),
        ("top --hlep", "Did you mean --help?"),
        ("status --duration 5", "That is an option of `monitor`."),
        ("export --kubernete", "'--kubernete'. See"),
        ("status --zzz", "'--zzz'. See"),
        ("completion tcsh", "only for bash, zsh and fish"),
        ("monitor --interval fast", "--interval: 'fast' is not a duration"),
        ("monitor --interval 0.0009", "limit of 1 ms"),
        ("monitor --interval", "--interval needs a value: TIME"),
        ("monitor -qi", "--interval needs a value: TIME"),
        ("monitor --summary=", "--summary needs a value: FILE"),
        ("monitor -lenght", "does not take '-lenght'"),
        ("monitor -qz", "does not take '-z'"),
        ("monitor --inter 2", "Did you mean --interval?"),
        ("monitor --force=yes", "--force: 'yes' is neither true nor false"),
        ("monitor --count 0", "--count"),
        ("monitor --format yaml", "text, csv, jsonl"),
        ("monitor --fields power", "Did you mean power_w?"),
        ("monitor python train.py", "after `--`"),
        ("monitor --", "must follow"),
        ("monitor --name x", "add --detach"),
        ("monitor --detach -- true", "takes no command"),
        ("monitor --summary /absent/s.md", "cannot write /absent/s.md"),
        ("status --gpus 0-999", "limit of 256"),
        ("report", "FILE"),
        ("report /absent.csv", "cannot read /absent.csv"),
        ("report /", "Is a directory"),
        ("compare one.gpv", "2 or more"),
        ("stop a b", "does not take 'b'"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(gpuvane, arguments, words):
    result = gpuvane.run(*arguments.split(), status=2)
    assert words in result.stderr
    assert (result.stdout, len(result.stderr.splitlines()) <= 2) == ("", True)


@pytest.fixture
def configure(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "config/gpuvane").mkdir(parents=True, exist_ok=True)
        (tmp_path / "config/gpuvane/config.toml").write_bytes(text.encode(encoding))

    return write


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("[status\n", 2, "config.toml, line 1"),
        ("[status]\nformat = 'yaml'\n", 2, "config.toml: status.format: 'yaml'"),
        ("version = 2\n", 2, "newer gpuvane"),
        ("[status]\ncolour = true\n", 0, "status.colour is not an option"),
        ("interval = 2\n", 0, "under a command"),
        (
            "[monitr]\ncount = 1\n",
            0,
            "monitr.count is ignored",
        ),
    ],
)
def test_a_faulty_configuration_is_named(sim, gpuvane, configure, text, status, words):
    configure(text)
    assert words in gpuvane.run(status=status).stderr


def test_the_tables_of_other_commands_get_no_warning(sim, gpuvane, configure):
    configure("[gates]\nmem = 1\n[limits]\nmem = 1\n[monitor]\ncount = 1\n")
    assert gpuvane.run().stderr == ""


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("[limits]\nmem = 'a'\n", "limits.mem: 'a'"),
        ("[gates]\nmem = 'b'\n", "gates.mem: 'b'"),
        ("[gates]\nmem = 'b'\n[limits]\nmem = 'a'\n", "limits.mem: 'a'"),
        ("[gates]\nmem = 'b'\n[limits]\nnum-gpus = 1\n", "gates.mem: 'b'"),
        ("[limits]\nmem = 'a'\n[pick]\nmem = 'c'\n", "pick.mem: 'c'"),
    ],
)
def test_limits_come_from_the_commands_table_then_limits_then_gates(gpuvane, configure, text, origin):
    """A value that is no size makes the error say which one was taken."""
    configure(text)
    assert origin in gpuvane.run("pick", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_configuration_may_be_saved_on_windows(sim, gpuvane, configure, encoding):
    configure("\ufeff# 70 °C\r\n[status]\r\nformat = 'json'\r\n", encoding)
    assert gpuvane.run().stdout.startswith("{")


def test_a_configuration_in_utf16_needs_its_byte_order_mark(gpuvane, configure):
    configure("[status]\n", "utf-16-le")
    assert "UTF-16 without a byte order mark" in gpuvane.run(status=2).stderr


def test_a_switch_takes_one_for_true(sim, gpuvane):
    assert gpuvane.run("monitor", "-n", 1, "--quiet=1").stdout.startswith("## GPU Monitoring Summary")


def test_a_value_may_look_like_an_option_with_one_dash(sim, gpuvane, tmp_path):
    gpuvane.run("monitor", "-n", 1, "--summary", "-quiet", cwd=tmp_path)
    assert (tmp_path / "-quiet").exists()


@pytest.mark.parametrize("arguments", ["-qn1", "-qn 1", "-n 9 --count=1 --quiet", "--quiet=false -n 1 -q"])
def test_letters_may_be_joined_and_the_last_value_counts(sim, gpuvane, arguments):
    assert gpuvane.run("monitor", *arguments.split()).stdout.startswith("## GPU Monitoring Summary")


@pytest.mark.parametrize("words", [["-5"], ["-.5"], ["--- a ---"], ["- a"], ["[a,b]"], ["--", "--help"]])
def test_an_operand_may_start_like_an_option(gpuvane, tmp_path, words):
    assert f"cannot read {words[-1]}:" in gpuvane.run("report", *words, cwd=tmp_path, status=2).stderr


def test_the_release_binary_needs_only_glibc(sim, gpuvane, processes):
    if sim.sanitized:
        pytest.skip("a sanitized build links its runtime")
    needed = set(re.findall(r"^\s*(lib[\w+]+)", processes.run("ldd", gpuvane.path).stdout, re.M))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt"}


def test_the_overview_has_every_command_of_the_manual_under_a_question(gpuvane):
    groups = re.findall(r"^(.*\?)\n((?:  .*\n)+)", gpuvane.run("--help").stdout, re.M)
    listed = {question: [line.split()[0] for line in lines.splitlines()] for question, lines in groups}
    assert listed["Is my change really faster or leaner?"] == ["bench", "compare"]
    in_manual = re.findall(r"^### ([a-z-]+)$", gpuvane.run("manual", "--format", "markdown").stdout, re.M)
    assert {name for names in listed.values() for name in names} == set(in_manual)
