"""The launcher and a wrapped command on other vendors' devices."""

import json

import pytest


def variable_of_job(gpuvane, name, *limits, **options):
    return gpuvane.run("run", "--timeout", 0, *limits, "--", "sh", "-c", f"echo ${name}", **options).stdout.strip()


@pytest.fixture(autouse=True)
def no_inherited_masks(monkeypatch):
    for name in ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "ASCEND_RT_VISIBLE_DEVICES"]:
        monkeypatch.delenv(name, raising=False)


def test_an_amd_card_gets_the_number_that_rocm_gives_it(gpuvane, machine):
    machine.add_amd(0, "0000:03:00.0")
    machine.write({"gpu_busy_percent": 0, "mem_info_vram_used": 1 << 20}, machine.add_amd(1, "0000:0c:00.0"))
    for node, bus in [(1, 0x0C), (2, 0x03)]:
        files = {"gpu_id": 100 + node, "properties": f"location_id {bus << 8}"}
        machine.write(files, f"sys/class/kfd/kfd/topology/nodes/{node}")
    assert variable_of_job(gpuvane, "ROCR_VISIBLE_DEVICES") == "0"


def test_an_ordinary_user_gets_an_arc_unless_it_is_awake_with_hidden_work(gpuvane, machine):
    machine.add_card(0, "i915", "0000:00:02.0", "8086:A780")
    machine.add_card(1, "i915", "0000:03:00.0", "8086:56A5")
    machine.add_client(100, "drm-driver:\ti915\ndrm-pdev:\t0000:03:00.0\ndrm-engine-render:\t5 ns", card=1)
    machine.hide_other_processes()
    rc6 = "sys/class/drm/card1/gt/gt0/rc6_residency_ms"
    machine.write({rc6: 0})
    assert "100% busy" in gpuvane.run("run", "--timeout", 0, "--", "true", status=4).stderr
    # Faster than time passes, so that a late write cannot look like time awake.
    with machine.running(lambda seconds: {rc6: int(seconds * 100_000)}):
        # With ZE_ENABLE_PCI_ID_DEVICE_ORDER, Level Zero counts in PCI order, so the integrated GPU is 0.
        assert variable_of_job(gpuvane, "ZE_AFFINITY_MASK") == "1"


def test_a_sleeping_card_is_free(gpuvane, machine):
    machine.write({"power/runtime_status": "suspended"}, machine.add_amd())
    assert variable_of_job(gpuvane, "ROCR_VISIBLE_DEVICES") == "0"


def test_an_ascend_chip_gets_its_logical_id(gpuvane, build, machine):
    machine.write({"chips": "card=4 logical=0 load=90 hbm=60000/65536\ncard=5 logical=1 load=0 hbm=3133/65536"})
    simulated = {"GPUVANE_DCMI_LIBRARY": build / "sim/libdcmi.so", "GPUVANE_SIM_DCMI": machine.root / "chips"}
    assert variable_of_job(gpuvane, "ASCEND_RT_VISIBLE_DEVICES", env=simulated) == "1"


def test_cudas_mask_hides_no_other_vendors_gpu_from_the_monitor(gpuvane, machine):
    machine.add_amd()
    result = gpuvane.run("monitor", "--interval", 0.05, "--", "sleep", 1, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "| 0   | 37%" in result.stderr


def add_kfd_node(machine, node, bus, unique_id=0):
    files = {"gpu_id": 100 + node, "properties": f"location_id {bus << 8}\nunique_id {unique_id}"}
    machine.write(files, f"sys/class/kfd/kfd/topology/nodes/{node}")


def add_idle_amd(machine, card, address):
    machine.write({"gpu_busy_percent": 0, "mem_info_vram_used": 1 << 20}, machine.add_amd(card, address))


def test_an_inherited_rocm_mask_counts_in_kfds_order(gpuvane, machine):
    add_idle_amd(machine, 0, "0000:03:00.0")
    add_idle_amd(machine, 1, "0000:0c:00.0")
    add_kfd_node(machine, 1, 0x0C)
    add_kfd_node(machine, 2, 0x03)
    mask = {"ROCR_VISIBLE_DEVICES": 0}
    assert gpuvane.run("run", "--timeout", 0, "--", "echo", "{gpu}", env=mask).stdout == "1\n"


def test_an_amd_card_without_a_kfd_node_is_withheld_and_ray_gets_hips_variable(gpuvane, machine):
    add_idle_amd(machine, 0, "0000:03:00.0")
    add_idle_amd(machine, 1, "0000:0c:00.0")
    add_kfd_node(machine, 2, 0x0C)
    script = "echo {gpu} $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"
    assert gpuvane.run("run", "--timeout", 0, "--", "sh", "-c", script).stdout == "1 0 0\n"


def test_the_monitor_narrows_by_rocms_mask(gpuvane, machine, tmp_path):
    for card, bus in enumerate((0x03, 0x0C)):
        add_idle_amd(machine, card, f"0000:{bus:02x}:00.0")
        add_kfd_node(machine, 2 - card, bus)
    gpuvane.run("monitor", "--summary", tmp_path / "s.json", "--", "true", env={"ROCR_VISIBLE_DEVICES": 0})
    assert [gpu["index"] for gpu in json.loads((tmp_path / "s.json").read_text())["gpus"]] == [1]


def test_virtual_functions_are_part_of_their_card(gpuvane, machine):
    for card in range(3):
        machine.add_card(card, "i915", f"0000:00:02.{card}", "8086:A780")
    for card in (1, 2):
        (machine.root / f"sys/class/drm/card{card}/device/physfn").symlink_to(
            (machine.root / "sys/class/drm/card0/device").resolve()
        )
    assert [gpu["pci"] for gpu in gpuvane.json("status")["gpus"]] == ["0000:00:02.0"]
    assert "engines" in gpuvane.run("intel-gpu-top", "-J", "-d", "sriov", "-n", 1, "-s", 10).stdout


def test_ascends_mask_ascends_whatever_the_order_of_addresses(gpuvane, build, machine):
    buses = ["9c", "9e", "37", "39"]
    chips = [f"card={i} logical={i} pci=0000:{bus}:00.0 load=0 hbm=3133/65536" for i, bus in enumerate(buses)]
    machine.write({"chips": "\n".join(chips)})
    simulated = {"GPUVANE_DCMI_LIBRARY": build / "sim/libdcmi.so", "GPUVANE_SIM_DCMI": machine.root / "chips"}
    assert (
        variable_of_job(gpuvane, "ASCEND_RT_VISIBLE_DEVICES", "-n", 4, "--gpus", "2,3,0,1", env=simulated) == "0,1,2,3"
    )
