"""With the real Prometheus and promtool."""

import getpass
import json
import re
import time
from pathlib import Path

import pytest

from support.programs import wait_until
from support.prometheus import Exporter, Prometheus
from support.terminal import Terminal

pytestmark = [pytest.mark.release_only, pytest.mark.usefixtures("servers")]

HERE = Path(__file__).parent
SHIPPED = HERE.parents[1] / "examples/prometheus"

# What NVIDIA's dashboard (12239) asks for.
CHOSEN = '{instance=~"$instance",gpu=~"$gpu"}'
NVIDIA_QUERIES = [
    *(f"DCGM_FI_DEV_{name}{CHOSEN}" for name in ("GPU_TEMP", "POWER_USAGE", "GPU_UTIL", "FB_USED")),
    f"avg(DCGM_FI_DEV_GPU_TEMP{CHOSEN})",
    f"sum(DCGM_FI_DEV_POWER_USAGE{CHOSEN})",
    f"DCGM_FI_DEV_SM_CLOCK{CHOSEN} * 1000000",
    f"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{CHOSEN}",
]


def test_promtool_accepts_the_metrics(sim, gpuvane, processes):
    sim.load({"model": "h100", "name": b'"\\\n\xff'}, "h200-mig", "gb10")
    sim.workload("alloc=1G")
    page = gpuvane.run("export", "--once", "--per-user").stdout
    own = "".join(line for line in page.splitlines(keepends=True) if "gpuvane_" in line)
    result = processes.run("promtool", "check", "metrics", input=own)
    assert (result.returncode, result.stderr) == (0, "")
    # DCGM's own names break rules of style, which status 3 means.
    result = processes.run("promtool", "check", "metrics", input=page)
    assert result.returncode == 3
    assert all(
        re.match(r'DCGM_\w+ .*(camelCase|"_total" suffix|include type)', line) for line in result.stderr.splitlines()
    )


def test_promtool_tests_every_rule(processes):
    result = processes.run("promtool", "test", "rules", HERE / "alerts_test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    tested = set(re.findall(r"alertname: (\w+)", (HERE / "alerts_test.yml").read_text()))
    assert tested == set(re.findall(r"- alert: (\w+)", (SHIPPED / "alerts.yml").read_text()))


def check_dashboards(server):
    dashboard = json.loads((SHIPPED / "dashboard.json").read_text())
    ours = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    menus = [
        re.fullmatch(r"label_values\((\w+), (\w+)\)", v["query"]).groups() for v in dashboard["templating"]["list"][1:]
    ]
    for metric, label in [*menus, ("DCGM_FI_DEV_GPU_TEMP", "instance"), ("DCGM_FI_DEV_GPU_TEMP", "gpu")]:
        assert len(server.api(f"label/{label}/values", {"match[]": metric})) >= 2
    for query in ours + NVIDIA_QUERIES:
        filled = query.replace("$instance", ".*").replace("$gpu", "0|1").replace("$__rate_interval", "1m")
        wait_until(lambda filled=filled: server.query(filled), query)
    for metric in set(re.findall(r"(?:gpuvane|DCGM)_\w+", (SHIPPED / "alerts.yml").read_text())):
        wait_until(lambda metric=metric: server.query(metric), metric)


def test_prometheus_scrapes_two_exporters_and_the_fleet_is_read_back(sim, gpuvane, processes, tmp_path):
    sim.load("h100", "h100", "h100", "l40s", "h100")
    (tmp_path / "0").write_text("123\n")
    sim.workload("alloc=20G", "load=80", visible=2)
    gpuvane.start("run", "--gpus", 4, "--", "sh", "-c", "echo ready; cat").read_line()
    first = Exporter(gpuvane, "-c", 20, "--gpus", "0,1", "--hpc-job-mapping-dir", tmp_path, "--per-user")
    second = Exporter(gpuvane, "-c", 200, "--gpus", "2-4", "--host-label", "hostname", env={"NODE_NAME": "node2"})
    sim.workload("alloc=2G", "load=90", visible=0).write("leak=70G,200\n")
    server = Prometheus(processes, tmp_path, [first.address, second.address])
    wait_until(lambda: server.query("up") == [1, 1], "two scrapes")
    sim.xid(48, gpu=0)
    check_dashboards(server)

    def status(*arguments):
        return gpuvane.run("status", "--prometheus", server.url, *arguments).stdout

    # A scrape that a loaded machine delays past its 100 ms counts as failed.
    text = wait_until(lambda: "Free: 2 of 5 GPUs\n  node1: GPU 1\n  node2: GPU 3\n" in (text := status()) and text)
    assert re.search(r"^node1\n +0 .* 90% .* job 123$", text, re.M)
    assert re.search(r"^node2\n +2 .* 80% +20980/81559 MiB .*/700 W$", text, re.M)  # 20 GiB and a context
    assert re.search(r"^ +4 .* reserved$", text, re.M)
    terminal = Terminal(tmp_path)
    try:
        terminal.run(gpuvane.path, "top", "--prometheus", server.url, "-i", "0.2")
        terminal.wait_for(r"node2:3 +L40S +0% .* free$(.|\n)*Free: 2 of 5 GPUs")

        def leak():
            report = gpuvane.json("report", "--prometheus", server.url, "--from", "2m", "--match", 'hpc_job="123"')
            assert (report["host"], [gpu["index"] for gpu in report["gpus"]]) == ("node1", [0])
            time.sleep(0.3)
            return [finding for finding in report["findings"] if finding["kind"] == "memory_leak"]

        assert wait_until(leak, "the leak")[0]["rate_mib_per_min"] == pytest.approx(70 * 1024 / 200 * 60, rel=0.15)

        usage = gpuvane.json("usage", "--prometheus", server.url, "--from", "2m", "--interval", "100ms")
        holders = [[user["user"] for user in gpu["users"]] for gpu in usage["gpus"]]
        assert holders == [[getpass.getuser()], [], [None], [], []]  # only the first exporter names users

        sim.xid(74, gpu=1)
        sim.fault("lost", gpu=1)
        second.process.kill()
        expected = ["ok", "lost", "unresponsive", "unresponsive", "unresponsive"]
        wait_until(lambda: [gpu["state"] for gpu in json.loads(status("--format", "json"))["gpus"]] == expected)
        assert re.search(
            r"^node2: Prometheus cannot reach its exporter\n(.* unresponsive\n){3}\nFree: 0 of 5", status(), re.M
        )
        report = gpuvane.json("report", "--prometheus", server.url, "--from", "2m", "--gpus", 1, "--interval", "10ms")
        assert "device_lost" in [finding["kind"] for finding in report["findings"]]
        terminal.wait_for(r"node1:1 .* LOST")
        server.process.kill()
        terminal.wait_for("cannot reach http")
        terminal.press("q")
        terminal.wait_for(r"^\$ *$")
    finally:
        terminal.close()


def dcgm_exporter_history(start):
    """Four hours of three hosts, as dcgm-exporter labels them. Job 123 has the last three on a and b."""
    for host, gpu in [("a", 0), ("a", 1), ("b", 0), ("c", 0)]:
        for tick in range(481):
            in_job = host != "c" and tick >= 120
            used = 0 if not in_job else 30000 + 100 * (tick - 120) * (gpu == 1)
            values = {"FB_USED": used, "FB_FREE": 81000 - used, "FB_RESERVED": 559, "POWER_USAGE": 500.0}
            values |= {"GPU_UTIL": {"a": 95, "b": 40}[host] if in_job else 0, "GPU_TEMP": 9223372036854775794}
            values |= {
                "TOTAL_ENERGY_CONSUMPTION": 15_000_000 * tick,
                "XID_ERRORS": 48 if gpu == 1 and tick > 300 else 31,
            }
            labels = (
                f'gpu="{gpu}",UUID="GPU-{host}{gpu}",pci_bus_id="00000000:1B:00.0",device="nvidia{gpu}",job="dcgm",'
                f'modelName="NVIDIA H100",Hostname="{host}",DCGM_FI_DRIVER_VERSION="550.54.15",instance="{host}:9400"'
            ) + ',hpc_job="123"' * in_job
            for name, value in values.items():
                yield f"DCGM_FI_DEV_{name}{{{labels}}} {value} {start + 30 * tick}\n"
    # MIG instances repeat the card's power.
    for instance, used in ((1, 1000), (2, 3000)):
        labels = f'gpu="0",UUID="GPU-m",GPU_I_PROFILE="3g.40gb",GPU_I_ID="{instance}",hostname="m"'
        for name, value in {"FB_USED": used, "FB_FREE": 40000 - used, "POWER_USAGE": 300}.items():
            yield f"DCGM_FI_DEV_{name}{{{labels}}} {value} {start}\n"
    yield "# EOF\n"


def test_a_past_job_is_diagnosed_from_dcgm_exporters_series(gpuvane, processes, tmp_path):
    start = int(time.time()) // 7200 * 7200 - 86400
    (tmp_path / "history").write_text("".join(dcgm_exporter_history(start)))
    made = processes.run(
        "promtool", "tsdb", "create-blocks-from", "openmetrics", tmp_path / "history", tmp_path / "data"
    )
    assert made.returncode == 0, made.stderr
    server = Prometheus(processes, tmp_path)
    past = ("report", "--prometheus", server.url, "--from", start, "--to", start + 4 * 3600)

    report = gpuvane.json(*past, "--match", 'hpc_job="123"', "--match", 'Hostname="a"')
    assert (report["host"], report["samples"], report["duration_s"]) == ("a", 361, 3 * 3600)
    findings = {finding["kind"]: finding for finding in report["findings"]}
    assert [(finding["kind"], finding["gpu"]) for finding in report["findings"]] == [("xid", 1), ("memory_leak", 1)]
    assert (findings["xid"]["xid"], findings["memory_leak"]["rate_mib_per_min"]) == (48, pytest.approx(200, rel=0.01))
    gpu = report["gpus"][1]
    assert (gpu["pci"], gpu["driver_version"], gpu["energy_j"]) == ("0000:1b:00.0", "550.54.15", 500 * 3 * 3600)
    assert (gpu["stats"]["memory_total_mib"]["max"], gpu["stats"]["temperature_c"]["max"]) == (81559, None)

    assert (
        "b is the straggler"
        in gpuvane.run(*past, "--match", '{hpc_job="123"}', "--fail-on", "memory_leak", status=3).stdout
    )
    assert "b is the straggler" in gpuvane.run(*past, "--match", 'hpc_job="123"', "--format", "html").stdout
    [mig] = gpuvane.json(*past, "--match", 'hostname="m"', "--interval", 30)["gpus"]
    assert [mig["stats"][name]["max"] for name in ("memory_used_mib", "memory_total_mib", "power_w")] == [
        4000,
        80000,
        300,
    ]

    # For five minutes, Prometheus still gives the series from before the job too.
    usage = gpuvane.json("usage", *past[1:], "--match", 'Hostname=~"a|c"', "--interval", 60)
    assert [(gpu["host"], gpu["gpu_hours"], gpu["energy_j"]) for gpu in usage["gpus"]] == [
        (host, pytest.approx(hours, abs=0.1), pytest.approx(500 * 4 * 3600))
        for host, hours in [("a", 3), ("a", 3), ("c", 0)]
    ]

    # More steps than the server's limit of 11,000: each comes once.
    rows = gpuvane.run(*past, "--match", 'Hostname="c"', "--interval", 1, "--format", "csv").stdout.splitlines()[1:]
    assert len(set(rows)) == len(rows) == 4 * 3600 + 1

    assert (
        'has no GPU metrics that match hpc_job="9" from'
        in gpuvane.run(*past, "--match", 'hpc_job="9"', status=1).stderr
    )
    assert "Does it scrape" in gpuvane.run("status", "--prometheus", server.url, status=1).stderr
    assert "replied with an error (bad_data)" in gpuvane.run(*past, "--match", "hpc_job=123", status=2).stderr
    assert "HTTP 404" in gpuvane.run("status", "--prometheus", f"{server.url}/graph", status=1).stderr
