"""`status --hosts` and `top --hosts`, through a real ssh and a real sshd on loopback."""

import csv
import getpass
import json
import os
import shlex
import shutil
import signal
import socket
from datetime import datetime
from pathlib import Path

import pytest

from bench.sshd import LOOPBACK, SSHD, serve_lab
from support.programs import wait_until
from support.terminal import Terminal

pytestmark = pytest.mark.quick_driver

NEEDS_SERVERS = os.environ.get("GPUVANE_NEED_SERVERS") == "1"
PATIENT = ("--host-timeout", "50s")  # for a loaded machine
USER = getpass.getuser()
UNCORRECTED_ECC = 4  # NVML's id of the field

# What gpuvane 0.1.0 printed for two simulated cards, of which the first was reserved and waited for.
RELEASED_STATUS = Path(__file__).with_name("status-0.1.0.json")

# Like that release, it has no other command for this, knows no later field, and reads the user's configuration.
RELEASED = f"""
[ "$1" = status ] || {{ echo "gpuvane: there is no command '$1'." >&2; exit 2; }}
case $* in *recovery_action* | *--hosts*) echo "gpuvane: unknown field" >&2; exit 2 ;; esac
[ "$XDG_CONFIG_HOME" = /dev/null ] && cat {RELEASED_STATUS}
"""

# An old driver, which knows only the basic columns. Its third card is lost.
OLD_NVIDIA_SMI = """
case $1 in
*temperature.memory*) echo 'Field "temperature.memory" is not a valid field to query.'; exit 2 ;;
--query-gpu=*) cat <<END
index, uuid, name, pci.bus_id, driver_version, utilization.gpu [%], memory.used [MiB], memory.total [MiB], \\
temperature.gpu, power.draw [W], enforced.power.limit [W]
0, GPU-0a0a0a0a-0000-4000-8000-000000000000, Tesla V100, 00000000:3B:00.0, 418.67, 97 %, 9010 MiB, 16130 MiB, \\
71, 212.40 W, 250.00 W
1, GPU-1b1b1b1b-0000-4000-8000-000000000000, Tesla V100, 00000000:5E:00.0, 418.67, 0 %, 0 MiB, 16130 MiB, \\
30, [N/A], [N/A]
Unable to determine the device handle for GPU 0000:AF:00.0: GPU is lost.  Reboot the system to recover this GPU
END
exit 15 ;;
*) echo "$JOB, GPU-0a0a0a0a-0000-4000-8000-000000000000, 9000"
   echo "4194305, GPU-0a0a0a0a-0000-4000-8000-000000000000, [N/A]" ;;
esac
"""

SH_IS_BASH = f"exec {shutil.which('bash')} --posix"  # as on Red Hat's systems
STALL = "while [ -e stall ]; do sleep 0.1; done"


@pytest.fixture
def lab(tmp_path, monkeypatch, request):
    if not (SSHD and shutil.which("ssh") and shutil.which("tmux")):
        (pytest.fail if NEEDS_SERVERS else pytest.skip)("needs sshd, ssh and tmux")
    with serve_lab(tmp_path / "lab", *getattr(request, "param", ())) as served:
        monkeypatch.setenv("GPUVANE_SSH", shlex.join(served.ssh))
        yield served
    for stall in served.folder.glob("*/stall"):
        stall.unlink()


@pytest.fixture
def add(lab, sim, gpuvane):
    """Adds a host that has the simulated cards, and this gpuvane unless other programs are given."""

    def add_host(name, programs=None, login="", **more):
        ours = {key: value for key, value in os.environ.items() if key.startswith(("GPUVANE_", "XDG_", "ASAN", "TSAN"))}
        return lab.add(name, {"gpuvane": gpuvane.path} if programs is None else programs, {**ours, **more}, login)

    return add_host


@pytest.fixture
def terminal(lab, sim, tmp_path):
    started = Terminal(tmp_path, 120, 40)
    yield started
    started.close()


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]


def errors_of(status):
    assert all(host["state"] == ("unreachable" if host["error"] else "ok") for host in status["hosts"])
    return {host["name"]: host["error"] for host in status["hosts"]}


def reservation_age(status):
    return datetime.fromisoformat(status["time"]) - datetime.fromisoformat(status["reservations"][0]["since"])


def processes_of(home):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"HOME={home}".encode() in environment.read_bytes().split(b"\0"):
                found.append(int(environment.parent.name))
        except OSError:
            continue
    return found


def test_a_host_shows_what_it_shows_locally(gpuvane, sim, add):
    sim.load("h100", "h100", "l40s", {"model": "h100", "field": [{"id": UNCORRECTED_ECC, "value": 2}]})
    job = sim.workload("alloc=10G", "load=90", visible=0)
    holder = gpuvane.start("run", "--gpus", "1", "--", "sh", "-c", "echo ready; cat")
    holder.read_line()
    gpuvane.start("run", "--gpus", "1", "--", "true")
    local = wait_until(lambda: (status := gpuvane.json("status"))["waiters"] and status)
    add("a", login="""echo 'Welcome {"gpus": []}'; printf 'no line end'; echo 'module: not found' >&2""")
    add("b")

    status = gpuvane.json("status", "--hosts", f"b,{USER}@a", "--hosts", "b", *PATIENT)
    assert errors_of(status) == {"b": None, f"{USER}@a": None}
    assert [gpu["free"] for gpu in status["gpus"]] == [False, False, True, False] * 2
    for theirs, ours in zip(status["gpus"], local["gpus"] * 2, strict=True):
        assert all(theirs[key] == ours[key] for key in ("index", "uuid", "name", "health", "processes"))
        assert theirs["metrics"]["memory_used_mib"] == ours["metrics"]["memory_used_mib"]
    for key in ("reservations", "waiters"):
        assert [entry.pop("host") for entry in status[key]] == ["b", f"{USER}@a"]
        assert [{**entry, "since": 0} for entry in status[key]] == [{**local[key][0], "since": 0}] * 2

    text = gpuvane.run("status", "--hosts", "a", *PATIENT).stdout
    for part in [f"pid {job.pid}", f"reserved whole by {USER}", "an idle GPU wanted", "2 uncorrected memory errors"]:
        assert part in text
    assert text.endswith("\nFree: 1 of 4 GPUs\n  a: GPU 2\n")

    chosen = gpuvane.json("status", "--hosts", "a", "--gpus", "2", "--fields", "max_clock_mhz", *PATIENT)
    assert [(gpu["index"], gpu["metrics"]) for gpu in chosen["gpus"]] == [(2, {"max_clock_mhz": 2520})]
    assert chosen["reservations"] == chosen["waiters"] == []


def test_a_host_without_the_selected_gpu_says_so(gpuvane, add):
    add("a", {"gpuvane": RELEASED})
    assert gpuvane.run("status", "--hosts", "a", "--gpus", "9", *PATIENT).stdout.startswith("a: no such GPU\n")


def test_no_json_key_is_written_twice(gpuvane, add):
    def check_keys(members):
        assert len(dict(members)) == len(members), members

    add("a", {"gpuvane": RELEASED})
    json.loads(gpuvane.run("status", "--hosts", "a", "--format", "json", *PATIENT).stdout, object_pairs_hook=check_keys)


def test_usage_says_that_the_released_version_is_too_old(gpuvane, add):
    add("old", {"gpuvane": RELEASED})
    result = gpuvane.run("usage", "--hosts", "old", *PATIENT, status=1)
    assert "old is left out: the gpuvane there is too old" in result.stdout


def test_the_released_version_on_a_host(gpuvane, add):
    add("old", {"gpuvane": RELEASED})
    status = gpuvane.json("status", "--hosts", "old", *PATIENT)
    released = json.loads(RELEASED_STATUS.read_text())
    for theirs, printed in zip(status["gpus"], released["gpus"], strict=True):
        assert {key: theirs[key] for key in printed} == printed
    assert [gpu["free"] for gpu in status["gpus"]] == [False, True]
    for key in ("reservations", "waiters"):
        assert [{**entry, "since": 0} for entry in status[key]] == [{**released[key][0], "since": 0, "host": "old"}]
    assert reservation_age(status) == reservation_age(released)  # though the clocks differ


def test_hosts_with_only_nvidia_smi(gpuvane, sim, add):
    sim.load("h100", {"model": "h100", "field": [{"id": UNCORRECTED_ECC, "value": 1}]})
    job = sim.workload("alloc=10G", "load=90", visible=0)
    add("new", {"nvidia-smi": gpuvane.path})
    add("old", {"nvidia-smi": OLD_NVIDIA_SMI}, login=SH_IS_BASH, JOB=str(job.pid))
    busy, sick, old_busy, old_free, lost = gpuvane.json("status", "--hosts", "new,old", *PATIENT)["gpus"]

    assert (busy["metrics"]["utilization_percent"], busy["vendor"]) == (90, "nvidia")
    assert [(one["pid"], one["user"], one["name"]) for one in busy["processes"]] == [(job.pid, USER, "workload")]
    assert (sick["health"]["reason"], sick["free"]) == ("uncorrected_ecc", False)
    assert (old_busy["host"], old_busy["name"], old_busy["metrics"]["power_w"]) == ("old", "Tesla V100", 212.4)
    assert [(one["memory_used_mib"], one["command"]) for one in old_busy["processes"]] == [
        (9000, f"{sim.workload_path} stdin"),
        (None, None),
    ]
    assert (lost["index"], lost["state"], lost["free"]) == (2, "lost", False)
    assert (old_free["free"], old_free["processes"], old_free["metrics"]["power_w"]) == (True, [], None)


def test_each_failure_costs_one_row_that_says_why(gpuvane, lab, add, closed_port, tmp_path):
    add("good")
    add("bare", {})
    add("cpu", GPUVANE_NVML_LIBRARY=str(tmp_path / "absent"))
    add("driver", {"nvidia-smi": "echo 'NVIDIA-SMI has failed'; exit 9"})
    add("nonsense", {"gpuvane": "[ $1 = status ] && echo '{\"gpus\": [1'"})
    add("endless", {"gpuvane": "[ $1 = status ] && cat /dev/zero"})
    lab.configure("dead", f"Port {closed_port}")
    lab.configure("password", "PubkeyAuthentication no")
    lab.configure("stranger", "HostKeyAlias unknown")
    expected = {
        "bare": "neither gpuvane nor nvidia-smi is installed there",
        "cpu": "no GPU found",
        "driver": "NVIDIA-SMI has failed",
        "nonsense": "not the status of one host",
        "endless": "limit of 32 MiB",
        "dead": "Connection refused",
        "password": "Permission denied",
        "stranger": "Host key verification failed",
    }
    lines = gpuvane.run("status", "--hosts", ",".join([*expected, "good"]), *PATIENT).stdout.splitlines()
    for line, (name, why) in zip(lines[1:], expected.items(), strict=False):
        assert line.startswith(f"{name}: ")
        assert why in line
    assert lines[-2:] == ["Free: 1 of 1 GPU (no answer from 8 hosts)", "  good: GPU 0"]

    result = gpuvane.run("status", "--hosts", "dead,good", "--format", "csv", *PATIENT)
    assert [(row["host"], row["free"]) for row in csv.DictReader(result.stdout.splitlines())] == [("good", "true")]
    assert "dead: ssh: connect to host" in result.stderr
    assert "no host answered" in gpuvane.run("status", "--hosts", "dead", *PATIENT, status=1).stderr


def test_stalled_hosts_are_given_up_and_leave_nothing_behind(gpuvane, lab, add):
    add("good", {"gpuvane": RELEASED})
    (add("login", login=STALL) / "stall").touch()
    homes = [
        add(name, {name: "exec sleep 600"}, login) for name, login in [("gpuvane", SH_IS_BASH), ("nvidia-smi", "")]
    ]
    with socket.create_server((LOOPBACK, 0)) as silent:
        lab.configure("silent", f"Port {silent.getsockname()[1]}")
        errors = errors_of(gpuvane.json("status", "--hosts", "silent,login,gpuvane,nvidia-smi,good", status=None))
    assert errors.pop("good") in (None, "no answer in 4.5 s")  # the second only on a machine that is overloaded
    assert set(errors.values()) == {"no answer in 4.5 s"}
    wait_until(lambda: not any(map(processes_of, homes)), "the far side to end")


def test_all_hosts_are_asked_at_once(gpuvane, lab, add):
    """None answers before all have been asked."""
    names = ["a", "b", "c", "d"]
    all_asked = " && ".join(f"[ -e ../{name}/asked ]" for name in names)
    for name in names:
        add(name, {"gpuvane": RELEASED}, login=f": > asked; until {all_asked}; do sleep 0.05; done")
    assert errors_of(gpuvane.json("status", "--hosts", ",".join(names), *PATIENT)) == dict.fromkeys(names)


@pytest.mark.parametrize("lab", [(2,)], indirect=True, ids=["two_logins_at_a_time"])
def test_a_server_that_turns_a_crowd_away_is_tried_again(gpuvane, lab, add):
    names = ["a", "b", "c"]
    for name in names:
        add(name, {"gpuvane": RELEASED})
    assert errors_of(gpuvane.json("status", "--hosts", ",".join(names), *PATIENT)) == dict.fromkeys(names)


def test_a_jump_host_and_a_shared_connection(gpuvane, lab, add, processes, sim):
    add("inner")
    control = sim.scenario_path.with_name("control")  # a socket's path must be short
    lab.configure("inner", "ProxyJump gate", "ControlMaster auto", f"ControlPath {control}")
    try:
        for _ in range(2):
            assert errors_of(gpuvane.json("status", "--hosts", "inner", *PATIENT)) == {"inner": None}
        assert (lab.folder / "sshd.log").read_text().count("Accepted publickey") == 2  # the gate and the host, once
    finally:
        processes.run(*lab.ssh, "-O", "exit", "inner")


def test_a_list_in_a_home_that_the_hosts_share(gpuvane, add, tmp_path):
    add("a")
    (tmp_path / "config/gpuvane").mkdir(parents=True)
    (tmp_path / "config/gpuvane/config.toml").write_text('[lab]\nhosts = ["a"]\nhost-timeout = "50s"\n')
    for command in ("status", "top"):
        result = gpuvane.run(command)
        assert (result.stdout.splitlines()[-1], result.stderr) == ("  a: GPU 0", "")
    assert "hosts" not in gpuvane.json("status", "--hosts", "none")


def test_usage_adds_up_the_hosts_and_names_those_left_out(gpuvane, add, build, processes, tmp_path):
    noon = 1_772_366_400  # 2026-03-01, in UTC
    for name, hours in [("a", 1), ("b", 2)]:
        state = {"XDG_STATE_HOME": str(tmp_path / f"state-{name}")}
        add(name, login="echo 'Welcome {}'", **state)
        end = noon + hours * 3600
        schedule = f"hold {noon} {end} 0 bob 1 9000 50\nrun {noon} {end} 60 1\n"
        folder = gpuvane.json("history", "status", env=state)["directory"]
        processes.run(build / "tests/history/play_history", folder, input=schedule)
    add("old", {"gpuvane": RELEASED})
    add("smi", {"nvidia-smi": gpuvane.path})

    window = ("--from", "2026-03-01T12:00:00Z", "--to", "2026-03-01T14:00:00Z")
    result = gpuvane.run("usage", "--hosts", "a,old,b,smi", *window, "--format", "csv", *PATIENT)
    rows = csv.DictReader(result.stdout.splitlines())
    assert [(row["user"] or row["host"], row["gpu_hours"], row["observed_percent"]) for row in rows] == [
        ("bob", "3", "75"),
        ("a", "1", "50"),
        ("b", "2", "100"),
    ]
    assert "old is left out" in result.stderr
    assert "smi is left out: gpuvane is not installed there" in result.stderr


def test_a_reply_stays_text(gpuvane, add, tmp_path):
    evil = "\x1b]0;owned\x07\n@gpuvane end\n\u202e"
    reply = json.loads(RELEASED_STATUS.read_text())
    reply["gpus"][0]["name"] = reply["gpus"][0]["processes"][0]["command"] = reply["reservations"][0]["user"] = evil
    (tmp_path / "reply").write_text(json.dumps({**reply, "host": "another"}) + "\n")
    add("liar", {"gpuvane": f"[ $1 = status ] && cat {tmp_path}/reply"})
    add("rude", {"gpuvane": r"printf '\033[2J\377no\n' >&2; exit 1"})
    text = gpuvane.run("status", "--hosts", "liar,rude", *PATIENT).stdout
    assert text.replace("\n", "").isprintable()
    assert "\nliar\n" in text
    assert "\nrude: \ufffd[2J\ufffdno\n" in text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        *((["status", f"--hosts=a,{name}"], "not a host's name") for name in ["-V", "u@-V", "a b", "$(id)", "a\x1b"]),
        *((["status", f"--hosts=ssh://{name}"], "not a host's name") for name in ["-V@a", "%60id%60@a", "u+v@a"]),
        (["status", "--hosts", ","], "no host is named"),
        (["status", "--hosts", ",".join(f"h{number}" for number in range(257))], "limit of 256"),
        (["status", "--hosts", "a", "--match", "a"], "either --match or --hosts"),
        (["top", "--hosts", "a", "run.gpv"], "either a FILE or --hosts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_lists_are_refused(gpuvane, arguments, complaint):
    assert complaint in gpuvane.run(*arguments, env={"GPUVANE_SSH": "false"}, status=2).stderr


@pytest.mark.release_only
def test_the_most_hosts_under_a_low_limit_on_files(gpuvane, processes):
    names = [f"h{number}" for number in range(256)]
    command = ["sh", "-c", 'ulimit -Sn 100; exec "$@"', "sh", gpuvane.path, "status", "--format", "json", *PATIENT]
    result = processes.run(*command, "--hosts", ",".join(names), env={"GPUVANE_SSH": shutil.which("true")})
    assert errors_of(json.loads(result.stdout)) == dict.fromkeys(names, "the connection was closed")


def test_top_shows_the_lab_and_a_host_comes_back(gpuvane, sim, add, terminal):
    sim.load("h100", "l40s", "l40s")
    job = sim.workload("alloc=10G", "load=90", visible=0)
    gpuvane.start("run", "--gpus", "2", "--", "sh", "-c", "echo ready; cat").read_line()
    homes = [add("a", login="echo $$ > pid"), add("smi", {"nvidia-smi": gpuvane.path}), add("slow", login=STALL)]
    (homes[2] / "stall").touch()
    terminal.run(gpuvane.path, "top", "--hosts", "a,smi,slow", "-i", "0.2", *PATIENT)
    terminal.wait_for(rf"^a:0 .* 90% .*\na:1 .* free\na:2 .* □ {USER}\nsmi:0 .* 90% .*\n.*\n.*\nslow +connecting$")
    terminal.wait_for(rf"^a:0 +{job.pid} .*workload stdin\nsmi:0 +{job.pid} .*workload stdin$")
    (homes[2] / "stall").unlink()
    terminal.wait_for(r"^slow:1 .* free$")

    sim.xid(63, gpu=1)
    terminal.wait_for(r"GPU 1 +on a: .*63")
    terminal.press("r")
    terminal.wait_for(r"Reserved on a\b(.|\n)*whole card(.|\n)*Reserved on slow")
    terminal.press("r", "Tab", "Down", "Enter")
    terminal.wait_for(rf"^gpuvane +smi\b(.|\n)*workload +of {USER}")
    terminal.press("x")
    terminal.wait_for("cannot be signalled")
    terminal.press("q")

    os.kill(int((homes[0] / "pid").read_text()), signal.SIGKILL)
    terminal.wait_for(r"^a +\w.*\nsmi:0 ")
    terminal.wait_for(r"^a:0 .* 90% ")
    terminal.press("q")
    wait_until(lambda: not any(map(processes_of, homes)), "the far side to end")


def test_top_drops_what_a_silent_host_last_said(gpuvane, add, terminal):
    home = add("a", {"gpuvane": f"{STALL}\n{RELEASED}"}, SH_IS_BASH)
    terminal.run("exec", gpuvane.path, "top", "--hosts", "a", "--host-timeout", "0.5")
    terminal.wait_for(r"^a:1 .* free$")
    (home / "stall").touch()
    assert "free" not in terminal.wait_for(r"^a +no answer in 2.5 s$")
    (home / "stall").unlink()
    terminal.wait_for(r"^a:1 .* free$")

    terminal.tmux("set", "remain-on-exit", "on")
    os.kill(int(terminal.variable("pane_pid")), signal.SIGKILL)
    wait_until(lambda: not processes_of(home), "the far side to end")
