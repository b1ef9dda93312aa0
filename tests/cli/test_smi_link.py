"""A link named nvidia-smi: what it hands on to the real program, and what its clients get without one."""

import os
import re
import shutil

import pytest


@pytest.fixture
def link(gpuvane, tmp_path, monkeypatch):
    """The only nvidia-smi on the PATH, until a test adds one to `before` or `after`."""
    for folder in ("before", "links", "after"):
        (tmp_path / folder).mkdir()
    (tmp_path / "links/nvidia-smi").symlink_to(gpuvane.path)
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / folder) for folder in ("before", "links", "after")))
    return tmp_path / "links/nvidia-smi"


def add_program(folder, text='printf "<%s>" "$@"; echo complaint >&2; exit 9'):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{text}\n")
    (folder / "nvidia-smi").chmod(0o755)


@pytest.mark.parametrize(
    "words",
    [
        *["", "-l 1", "-i 0", "-h", "--version", "--help-query-gpu", "-q", "-q -x", "-x -q", "-q -d MEMORY", "-a"],
        *["-g 0", "dmon -c 1", "pmon -c 1", "topo -m", "nvlink -s", "-i=0 -pm 1", "-lgc 900,1200", "-L -i 7"],
        "--query-remapped-rows=gpu_uuid --format=csv",
        "--query-retired-pages=gpu_uuid --format=csv",
        "--query-supported-clocks=mem --format=csv",
        "--query-accounted-apps=pid --format=csv",
        "--query-gpu=index,inforom.oem --format=csv -lms=100",
        "--query-gpu=of.next.year --format=csv",
    ],
)
def test_what_is_not_answered_in_full_goes_unchanged_to_the_real_program(sim, link, processes, tmp_path, words):
    add_program(tmp_path / "after")
    result = processes.run(link, *words.split())
    assert (result.returncode, result.stderr) == (9, "complaint\n")
    assert result.stdout == "<" + "><".join(words.split()) + ">"


def test_the_rest_is_answered_here_and_so_is_gpuvane_smi(sim, link, gpuvane, processes, tmp_path):
    add_program(tmp_path / "after")
    assert processes.run(link, "--query-gpu=index,compute_cap", "--format=csv,noheader").stdout == "0, 9.0\n"
    assert processes.run(link, "--query-compute-apps=pid", "--format=csv").stdout == "pid\n"
    assert processes.run(link, "-L").stdout.startswith("GPU 0: ")
    assert "does not take '-q'" in gpuvane.run("smi", "-q", status=2).stderr


def test_it_is_handed_on_if_gpuvane_finds_no_gpu_but_never_after_an_answer(sim, link, processes, tmp_path):
    add_program(tmp_path / "after")
    assert processes.run(link, "-L", env={"GPUVANE_NVML_LIBRARY": tmp_path / "absent"}).stdout == "<-L>"
    sim.fault("lost", gpu=0)
    result = processes.run(link, "--query-gpu=memory.used", "--format=csv,noheader")
    assert (result.returncode, result.stdout) == (1, "[GPU is lost]\n")


def test_the_next_program_is_preferred_to_an_earlier_one(link, processes, tmp_path):
    add_program(tmp_path / "before", "echo before")
    assert processes.run(link, "-q").stdout == "before\n"
    add_program(tmp_path / "after", "echo after")
    assert processes.run(link, "-q").stdout == "after\n"


@pytest.mark.parametrize("kind", ["link", "copy", "wrapper", "not executable", "folder"])
def test_what_only_looks_like_the_real_program_causes_no_loop(link, gpuvane, processes, tmp_path, kind):
    other = tmp_path / "after/nvidia-smi"
    {
        "link": lambda: other.symlink_to(gpuvane.path),
        "copy": lambda: shutil.copy(gpuvane.path, other),
        "wrapper": lambda: add_program(other.parent, f'exec {link} "$@"'),
        "not executable": other.touch,
        "folder": other.mkdir,
    }[kind]()
    result = processes.run(link, "-q")
    assert (result.returncode, result.stderr.count("does not take '-q'")) == (2, 1)


def test_the_bare_call_is_cut_up_as_scripts_do_it(sim, machine, link, processes):
    job = {"pid": 100, "memory_mib": 1500}
    sim.load({"model": "h100", "utilization": 30, "memory_mib": 500, "process": [job]}, "geforce")
    machine.add_client(100, "", name="a|b")
    lines = processes.run(link).stdout.splitlines()
    assert {len(line) for line in lines[1:] if line} == {91}
    assert "\n".join(lines).isascii()
    # grep and awk, PyTorch's collect_env, and light-the-torch.
    assert lines[2].split()[3:9] == ["Driver", "Version:", "590.48.01", "CUDA", "Version:", "13.1"]
    # nvgpu takes every fourth line, and gpuinfo those with a percent sign.
    memory = [re.findall(r"(\d+)MiB", line.split("|")[2]) for line in lines[9:17:4]]
    assert memory == [["2000", "81559"], ["0", "8192"]]
    assert [line.split("|")[3].split()[0] for line in lines if "%" in line] == ["30%", "0%"]
    assert lines[-2].split() == ["|", "0", "N/A", "N/A", "100", "C", "/bin/a", "b", "1500MiB", "|"]


@pytest.mark.parametrize(("name", "model"), [("l40s", "l40s"), ("h200-mig", "h200-mig"), ("rtx2080s-r610", "geforce")])
def test_the_screen_has_the_layout_of_the_captured_one(sim, link, processes, captures, name, model):
    def edges(line):
        """Where the borders are, and where the numbers with a unit end."""
        return [found.end() for found in re.finditer(r"[|+]| \d+(?:MiB|W|C)\b", line)]

    sim.load({"model": model, "process": [{"pid": 100, "memory_mib": 173}] if model == "geforce" else []})
    text = (captures / f"nvidia/smi-full/{name}.txt").read_text()
    real = text[text.index("idle :: nvidia-smi (default table)") :].splitlines()[3:]
    ours = processes.run(link).stdout.splitlines()
    assert [edges(line) for line in ours[1:19]] == [edges(line) for line in real[1:19]]
    assert (ours[4:9], ours[13:18]) == ([*real[4:8], real[8][:37] + ours[8][37:]], real[13:18])


def test_without_an_nvidia_card_no_installer_finds_cuda_in_the_bare_call(machine, link, processes):
    machine.add_amd()
    machine.hide_other_processes()
    text = processes.run(link).stdout
    assert re.search(r"52C .* 12[01]W / +N/A \| +1024MiB / +16384MiB \| +37%", text)
    assert not re.search("NVIDIA|CUDA|No running processes", text)


def test_the_versions(sim, link, processes):
    assert processes.run(link, "--version").stdout.splitlines() == [
        "NVIDIA-SMI version  : 590.48.01",
        "NVML version        : 590.48",
        "DRIVER version      : 590.48.01",
        "CUDA Version        : 13.1",
    ]


def test_every_column_in_the_help_can_be_asked_for_as_nvidia_gpu_exporter_does(sim, link, processes, tmp_path):
    text = processes.run(link, "--help-query-gpu").stdout
    names = re.findall(r'\n\n"([^"]+)"', text)
    assert {"compute_cap", "uuid", "power.max_limit"} <= set(names)
    assert '"name" or "gpu_name"\n' in text
    add_program(tmp_path / "after")
    heading, row = processes.run(link, f"--query-gpu={','.join(names)}", "--format=csv").stdout.splitlines()
    assert [column.split()[0] for column in heading.split(", ")] == names
    assert len(row.split(", ")) == len(names)


# What each client asks, and the shape of the answer that it parses.
CLIENTS = {
    "accelerate": ("--query-gpu=count,name --format=csv,noheader", r"1, NVIDIA H100 80GB HBM3"),
    "build scripts": ("--query-gpu=compute_cap --format=csv,noheader", r"9\.0"),
    "uv": ("--query-gpu=driver_version --format=csv,noheader", r"590\.48\.01"),
    "light-the-torch": ("--query-gpu=driver_version --format=csv", r"driver_version\n590\.48\.01"),
    "GPUtil and nvsmi": (
        "--query-gpu=index,uuid,utilization.gpu,memory.total,memory.used,memory.free,driver_version,name,gpu_serial,"
        "display_active,display_mode,temperature.gpu --format=csv,noheader,nounits",
        r"0, GPU-\S+, 0, 81559, 0, \d+, 590\.48\.01, NVIDIA H100 80GB HBM3, \d+, Disabled, \[N/A\], 41",
    ),
    "Ray": (
        "--query-gpu=index,name,uuid,memory.total --format=csv,noheader,nounits",
        r"0, NVIDIA H100 80GB HBM3, GPU-\S+, 81559",
    ),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_clients_query(sim, link, processes, client):
    words, answer = CLIENTS[client]
    assert re.fullmatch(answer + "\n", processes.run(link, *words.split()).stdout)


def test_beszels_loop(sim, link, processes):
    columns = "index,name,temperature.gpu,memory.used,memory.total,utilization.gpu,power.draw"
    loop = processes.start(link, "-l", "4", f"--query-gpu={columns}", "--format=csv,noheader,nounits")
    assert re.fullmatch(r"0, NVIDIA H100 80GB HBM3, 41, 0, 81559, 0, \d+\.\d\d", loop.read_line())
