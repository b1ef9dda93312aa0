import re
import signal

import pytest

from support.programs import text_so_far, wait_until


def query(gpuvane, columns, *more, format="csv,noheader"):
    return gpuvane.run("smi", f"--query-gpu={columns}", f"--format={format}", *more).stdout.splitlines()


def shape(cell):
    """What is left of a cell without its figures: 631.95 W becomes 9.99 W."""
    return re.sub(r"(?<![.\d])\d+", "9", re.sub(r"(?<=\.)\d+", lambda digits: "9" * len(digits[0]), cell))


@pytest.mark.parametrize(
    ("name", "model"),
    [("h100", "h100"), ("l40s", "l40s"), ("rtx2080s-r610", None), ("rtx2080s-windows", None), ("h200-mig", None)],
)
def test_every_captured_column_is_spelled_and_laid_out_as_nvidia_smi_does(gpuvane, sim, captures, name, model):
    heading, row = (captures / f"nvidia/smi-extracts/{name}.query-gpu.csv").read_text().splitlines()[:2]
    sim.load(model or "h100")
    names = [column.split()[0] for column in heading.split(", ")]
    ours = query(gpuvane, ",".join(names), format="csv")
    assert ours[0] == heading
    cells = {n: (ours, real) for n, ours, real in zip(names, ours[1].split(", "), row.split(", "), strict=True)}
    read = {n: pair for n, pair in cells.items() if pair[0] != "[N/A]"}
    assert len(read) > 45
    if model:
        free_text = {
            "uuid",
            "driver_version",
            "kmd_version",
            "vbios_version",
            "serial",
            "persistence_mode",
            "clocks_event_reasons.gpu_idle",
        }
        assert {n: pair for n, pair in read.items() if n not in free_text and shape(pair[0]) != shape(pair[1])} == {}


@pytest.mark.parametrize(("name", "model"), [("h100", "h100"), ("l40s", "l40s"), ("rtx2080s-r610", "geforce")])
def test_the_facts_of_a_model_are_the_captured_ones(gpuvane, sim, captures, name, model):
    heading, row = (captures / f"nvidia/smi-extracts/{name}.query-gpu.csv").read_text().splitlines()[:2]
    real = {column.split()[0]: cell for column, cell in zip(heading.split(", "), row.split(", "), strict=True)}
    facts = r"compute_cap|power\.\w+_limit|pci\.\w*device_id|display_active|gpu_recovery_action|ecc\.errors(\.\w+){3}"
    names = [name for name in real if re.fullmatch(facts, name)]
    assert len(names) == 8 + 4 * 9
    sim.load(model)
    assert query(gpuvane, ",".join(names)) == [", ".join(real[name] for name in names)]


def test_ecc_errors_by_location_and_the_encoders_statistics(gpuvane, sim):
    # NVML's fields 4, 8 and 12 count the uncorrected errors in all, in the L1 cache, and in device memory.
    counts = [{"id": 4, "value": 9}, {"id": 8, "value": 1}, {"id": 12, "value": 7}]
    sim.load({"model": "h100", "encoder": 60, "field": counts}, {"model": "h100", "field": [{"id": 1, "value": 0}]})
    places = ["total", "dram", "device_memory", "sram", "l1_cache", "l2_cache"]
    assert query(gpuvane, ",".join(f"ecc.errors.uncorrected.volatile.{place}" for place in places)) == [
        "9, 7, 7, 2, 1, [N/A]",
        ", ".join(["[N/A]"] * 6),
    ]
    statistics = "encoder.stats.sessionCount,encoder.stats.averageFps,encoder.stats.averageLatency"
    assert query(gpuvane, statistics) == ["2, 240, 96754", "0, 0, 0"]


def test_an_amd_card_has_pci_ids_and_power_limits_but_no_compute_capability(gpuvane, machine):
    limits = {"min": 0, "max": 293_000_000, "default": 255_000_000}
    machine.write({f"hwmon/hwmon3/power1_cap_{name}": limit for name, limit in limits.items()}, machine.add_amd())
    columns = "pci.device_id,pci.sub_device_id,power.min_limit,power.max_limit,power.default_limit,compute_cap"
    assert query(gpuvane, columns) == ["0x73BF1002, [N/A], 0.00 W, 293.00 W, 255.00 W, [N/A]"]


def test_every_other_name_in_nvidia_smis_help_means_the_same(gpuvane, sim, captures):
    text = (captures / "nvidia/smi-full/rtx2080s-r610.txt").read_text()
    help_text = text[text.index(":: help-query-gpu") : text.index(":: help-query-compute-apps")]
    usual, other = zip(*re.findall(r'^"(\S+)" or "(\S+)"', help_text, re.MULTILINE), strict=True)
    assert len(usual) > 30
    assert query(gpuvane, ",".join(other), format="csv")[0] == query(gpuvane, ",".join(usual), format="csv")[0]


def test_other_vendors_answer_the_same_query(gpuvane, machine):
    machine.add_amd()
    columns = "index,pci.bus_id,utilization.gpu,memory.used,temperature.gpu,power.draw,fan.speed,inforom.oem"
    assert query(gpuvane, columns) == ["0, 00000000:0C:00.0, 37 %, 1024 MiB, 52, 120.50 W, [N/A], [N/A]"]
    assert query(gpuvane, "memory.total,power.draw", format="csv,nounits") == [
        "memory.total [MiB], power.draw [W]",
        "16384, 120.50",
    ]


def test_processes(gpuvane, machine):
    machine.add_amd()
    machine.add_client(100, "drm-driver:\tamdgpu\ndrm-pdev:\t0000:0c:00.0\ndrm-resident-vram:\t370 MiB", name="a,b")
    result = gpuvane.run("smi", "--query-compute-apps=gpu_bus_id,pid,name,used_memory", "--format=csv")
    assert (
        result.stdout
        == "gpu_bus_id, pid, process_name, used_gpu_memory [MiB]\n00000000:0C:00.0, 100, /bin/a b, 370 MiB\n"
    )


def test_the_heading_of_the_process_list_is_the_captured_one(gpuvane, sim, captures):
    heading = (captures / "nvidia/smi-extracts/h100.query-compute-apps.csv").read_text().splitlines()[0]
    assert (
        gpuvane.run("smi", "--query-compute-apps", heading.removesuffix(" [MiB]"), "--format=csv").stdout
        == heading + "\n"
    )


def test_gpus_are_chosen_by_index_uuid_or_address(gpuvane, machine):
    for number in range(3):
        machine.add_amd(number, f"0000:0{number + 1}:00.0")
    uuid = query(gpuvane, "uuid")[1]
    for words in [["-i", "1"], ["-i=1"], ["--id=" + uuid], ["-i", "00000000:02:00.0"], ["-i", "02:00.0"]]:
        assert query(gpuvane, "index,count", *words) == ["1, 3"]


def test_a_link_named_nvidia_smi_lists_gpus_and_mig_devices(gpuvane, sim, processes, tmp_path):
    sim.load("h200-mig")
    (tmp_path / "nvidia-smi").symlink_to(gpuvane.path)
    lines = processes.run(tmp_path / "nvidia-smi", "-L").stdout.splitlines()
    assert re.fullmatch(r"GPU 0: NVIDIA H200 \(UUID: GPU-[-0-9a-f]{36}\)", lines[0])
    assert re.fullmatch(r"  MIG 2g.35gb     Device  2: \(UUID: MIG-[-0-9a-f]{36}\)", lines[3])


@pytest.mark.parametrize("loop", [["-lms", "20"], ["-lms=20"], ["--loop-ms=20"], ["-l", "0.02"]])
def test_a_loop_has_one_header_and_its_log_can_be_reported(gpuvane, machine, tmp_path, loop):
    machine.add_amd()
    log = tmp_path / "gpu.csv"
    smi = gpuvane.start("smi", "--query-gpu=timestamp,utilization.gpu", "--format=csv", *loop, "-f", log)
    wait_until(lambda: text_so_far(log).count("37 %") >= 3)
    smi.signal(signal.SIGINT)
    assert smi.finish().returncode == 0
    assert log.read_text().count("timestamp") == 1
    assert gpuvane.json("report", log)["gpus"][0]["stats"]["utilization_percent"]["mean"] == 37


def test_a_loop_needs_no_number(gpuvane, machine):
    machine.add_amd()
    assert gpuvane.start("smi", "-l", "--query-gpu=index", "--format=csv,noheader").read_line() == "0"


def test_a_lost_gpu_keeps_its_row(gpuvane, sim):
    sim.load("h100", "h100")
    sim.fault("lost", gpu=0)
    assert query(gpuvane, "index,utilization.gpu") == ["0, [GPU is lost]", "1, 0 %"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--query-gpu=memory.usd", 'Field "memory.usd" is not a valid field to query.'),
        ("--query-gpu=index,", 'Field "" is not'),
        ("--query-compute-apps=memory.used", "not a valid field"),
        ("--query-gpu=index --format=xml", "'xml' is not one of"),
        ("--query-gpu=index -L", "only one of"),
        ("-L -i 4", "there is no GPU 4"),
        ("-L -i 99:00.0", "PCI address"),
        ("-lms 0", "--loop-ms"),
        ("-q", "does not take '-q'"),
    ],
)
def test_bad_usage(gpuvane, machine, words, complaint):
    machine.add_amd()
    result = gpuvane.run("smi", *words.split(), status=2)
    assert (result.stdout, complaint in result.stderr) == ("", True)


def test_a_short_address_names_one_bus(gpuvane, machine):
    for number, bus in enumerate(["01", "41"]):
        machine.add_amd(number, f"0000:{bus}:00.0")
    assert query(gpuvane, "pci.bus", "-i", "1:00.0") == ["0x01"]
