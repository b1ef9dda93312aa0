"""Each stated limit, reached and then passed by one, with the program's memory and CPU time capped."""

import json
import resource

import pytest

from support.logs import gpu

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]  # a sanitizer reserves terabytes

MIB = 1 << 20
SAMPLE = '{"gpus": [{"index": 0, "state": "ok"}],\n'
INTEL_SAMPLE = '{"period": {"duration": 1000}, "rc6": {"value": 40},\n'


@pytest.fixture
def capped(gpuvane):
    def run(*arguments, mib=64, **options):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (mib * MIB, mib * MIB))
            resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))  # each thread's counts as data
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        return gpuvane.run(*arguments, preexec_fn=cap, **options)

    return run


def json_of_size(start, size):
    """Line ends do not count."""
    start += ' "x": ['
    line = ' "' + "x" * 1020 + '",'
    lines, rest = divmod(size - len(start.replace("\n", "")) - len(" 0]}"), len(line))
    return start + "\n" + f"{line}\n" * lines + " " * rest + " 0]}\n"


def json_of_values(start, count):
    """Empty objects under distinct keys, which cost a parser most. Both starts have five values, and this one more."""
    return start + ' "x": {\n' + ",\n".join(f' "{key}": {{}}' for key in range(count - 6)) + "}}\n"


def json_of_depth(start, depth):
    return f'{start} "x": {"[" * (depth - 1)}{"]" * (depth - 1)}}}\n'


def status_with_processes(count):
    """With every key that gpuvane writes."""
    notes = {"memory_used_mib": "partial", "utilization_percent": "no_data"}
    texts = dict.fromkeys(["user", "name", "command", "container", "slurm_job", "instance"], "x")
    rest = json.dumps({**texts, "memory_used_mib": 1, "utilization_percent": None, "notes": notes})[1:]
    listed = ",\n".join(f' {{"pid": {pid}, {rest}' for pid in range(count))
    return f'{{"gpus": [{{"index": 0, "state": "ok", "processes": [\n{listed}]}}]}}\n'


def intel_with_clients(count):
    return INTEL_SAMPLE + '"clients": {' + ",\n".join(f'"{pid}": {{"pid": "{pid}"}}' for pid in range(count)) + "}}\n"


LOGS = {
    "csv-gpus": (256, "256 GPUs", 64, lambda n: "index,util\n" + "".join(f"{i},5\n" for i in range(n))),
    "uuid-gpus": (256, "256 GPUs", 64, lambda n: "uuid,util\n" + "".join(f"GPU-{i},5\n" for i in range(n))),
    "json-gpus": (256, "256 GPUs", 64, lambda n: json.dumps({"gpus": [gpu(i) for i in range(n)]}) + "\n"),
    "line": (MIB, "1 MiB", 64, lambda n: f"gpu,util\n0,5\n{'#' * n}\n"),
    "line-of-cells": (MIB, "1 MiB", 128, lambda n: f"gpu,util\n0,5\n{('1,' * MIB)[:n]}\n"),
    "preamble": (50_000, "50,000 lines", 64, lambda n: "#5\n" * n + "gpu,util\n0,5\n"),
    "depth": (64, "64", 64, lambda n: json_of_depth(SAMPLE, n)),
    "intel-depth": (64, "64", 64, lambda n: json_of_depth(INTEL_SAMPLE, n)),
    "object-bytes": (32 * MIB, "32 MiB", 192, lambda n: json_of_size(SAMPLE, n)),
    "intel-object-bytes": (32 * MIB, "32 MiB", 192, lambda n: json_of_size(INTEL_SAMPLE, n)),
    "values": (1_000_000, "1,000,000 values", 224, lambda n: json_of_values(SAMPLE, n)),
    "processes": (65_536, "65,536 processes", 224, status_with_processes),
    "intel-processes": (65_536, "65,536 processes", 128, intel_with_clients),
}


@pytest.mark.parametrize(("limit", "name", "mib", "log"), LOGS.values(), ids=LOGS)
def test_a_log_at_a_limit_is_read_and_one_past_it_refused(capped, limit, name, mib, log):
    assert "**Samples Collected**: 1\n" in capped("report", "-", input=log(limit), mib=mib).stdout
    assert f"limit of {name}" in capped("report", "-", input=log(limit + 1), mib=mib, status=2).stderr


@pytest.mark.parametrize("start", [SAMPLE, INTEL_SAMPLE], ids=["status", "intel"])
def test_an_object_of_tiny_values_is_refused_before_it_is_parsed(capped, start):
    log = start + ' "x": [\n' + f" {'0,' * 500}\n" * 32_000 + " 0]}\n"
    assert "limit of 1,000,000 values" in capped("report", "-", input=log, mib=32, status=2).stderr


def test_a_line_without_end_is_refused_before_it_is_read(capped, processes):
    endless = processes.start("sh", "-c", "yes | tr -d '\\n'")
    assert "limit of 1 MiB" in capped("report", "-", stdin=endless.popen.stdout, mib=32, status=2).stderr


def test_nvidias_cards(sim, capped):
    sim.load(*["geforce"] * 256)
    assert len(json.loads(capped("status", "--format", "json", mib=512).stdout)["gpus"]) == 256
    assert "GeForce" in capped("status", "--gpus", "255", mib=512).stdout
    assert "limit of 256" in capped("status", "--gpus", "256", status=2).stderr


def test_other_vendors_cards(machine, capped):
    def add(number):
        machine.add_card(number, "amdgpu", f"{number:04x}:01:00.0", "1002:73BF")

    for number in range(256):
        add(number)
    assert len(json.loads(capped("status", "--format", "json", mib=512).stdout)["gpus"]) == 256
    add(256)
    assert "limit of 256" in capped("status", mib=512, status=1).stderr


@pytest.mark.parametrize(
    ("words", "at", "past", "name"),
    [
        ("monitor --count 2 --interval {}", "1ms", "999us", "limit of 1 ms"),
        ("monitor --count 1 --duration {}", "36500d", "36501d", "limit of 100 years"),
        ("mark {}", "x" * 256, "x" * 257, "256 bytes"),
        ("sweep --dry-run -p a=1..{} -- true", 1_000_000, 1_000_001, "limit of 1,000,000 jobs"),
        ("sweep --dry-run -p a=1..1000 -p b=1..{} -- true", 1000, 1001, "limit of 1,000,000 jobs"),
    ],
    ids=["interval", "duration", "mark", "range", "product"],
)
def test_an_option(sim, capped, words, at, past, name):
    capped(*words.format(at).split(), mib=256)
    assert name in capped(*words.format(past).split(), mib=256, status=2).stderr


FILES = {
    "jobs": ("sweep --dry-run --file", "f", 1_000_000, "1,000,000 jobs", lambda n: "true\n" * n),
    "job-line": ("sweep --dry-run --file", "f", 128 * 1024 - 1, "128 KiB", lambda n: "x" * n),
    "toml": ("sweep --dry-run --file", "f.toml", MIB, "1 MiB", lambda n: 'command = "true"\n'.ljust(n, "#")),
    "counters": ("export --once -f", "f", MIB, "1 MiB", lambda n: "DCGM_FI_DEV_GPU_UTIL, gauge, x\n".ljust(n, "#")),
}


@pytest.mark.parametrize(("words", "file", "limit", "name", "text"), FILES.values(), ids=FILES)
def test_a_file(sim, capped, tmp_path, words, file, limit, name, text):
    (tmp_path / file).write_text(text(limit))
    capped(*words.split(), tmp_path / file, mib=256)
    (tmp_path / file).write_text(text(limit + 1))
    assert f"limit of {name}" in capped(*words.split(), tmp_path / file, mib=256, status=2).stderr


@pytest.mark.parametrize("size", [4096, 4097])
def test_a_command_line_is_cut_at_4_kib(machine, gpuvane, size):
    machine.add_amd()
    machine.add_client(100, "drm-driver:\tamdgpu\ndrm-pdev:\t0000:0c:00.0")
    machine.write({"proc/100/cmdline": b"x" * size})
    assert gpuvane.json("status")["gpus"][0]["processes"][0]["command"] == "x" * 4096
