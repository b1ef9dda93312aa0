"""--prometheus against a stand-in, for the replies that a sound server does not give."""

import http.server
import json
import re
import shutil
import socket
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.prometheus import LOOPBACK
from support.terminal import Terminal

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


class Replier(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorizations.append(self.headers["Authorization"])
        if callable(self.server.reply):
            status, body = 200, self.server.reply(dict(parse_qsl(urlsplit(self.path).query)))
        else:
            status, body = self.server.reply
            # Only the first of a reading's queries has results.
            body = body if len(self.server.authorizations) == 1 else result()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def result(*series, **more):
    items = [{"metric": {"__name__": name, **labels}, "value": [1000, value]} for name, labels, value in series]
    return json.dumps({"status": "success", "data": {"resultType": "vector", "result": items}, **more})


@pytest.fixture
def stand_in():
    with http.server.HTTPServer((LOOPBACK, 0), Replier) as server:
        server.authorizations = []
        server.address = f"{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (401, "", "refused us (HTTP 401)"),
        (200, "<html>\x1b[2JSign in", "did not answer as Prometheus does (HTTP 200): '<html>\ufffd[2JSign in'"),
        (200, "[" * 100_000, "did not answer as Prometheus does"),
        (503, '{"status": "error", "errorType": "timeout", "error": "too slow"}', "an error (timeout): too slow"),
        (200, '{"data": {"result": [1, {"metric": [], "value": ["x", 2], "values": 3}]}}', "has no GPU metrics"),
    ],
    ids=["refusal", "html", "nested", "error", "odd"],
)
def test_each_bad_reply_has_its_message(gpuvane, stand_in, status, body, words):
    stand_in.reply = (status, body)
    assert words in gpuvane.run("status", "--prometheus", stand_in.address, status=1).stderr


def test_an_unreachable_server_is_named_without_its_password(gpuvane, tmp_path):
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        address = f"{LOOPBACK}:{closed.getsockname()[1]}"
        error = gpuvane.run("status", "--prometheus", f"http://me:secret@{address}/", status=1).stderr
        assert (f"cannot reach http://{address}: " in error, "secret" in error) == (True, False)
        assert (
            "cannot run curl" in gpuvane.run("status", "--prometheus", address, env={"PATH": tmp_path}, status=1).stderr
        )


def test_only_a_gpu_that_is_known_to_be_idle_is_free(gpuvane, stand_in):
    def gpu(index, load, *more):
        labels = {"gpu": str(index), "instance": "h\n1"}
        readings = [("DCGM_FI_DEV_GPU_UTIL", {}, load), ("DCGM_FI_DEV_FB_USED", {}, "4"), *more]
        return [(name, labels | extra, value) for name, extra, value in readings]

    partial = ("gpuvane_value_caveat", {"field": "utilization_percent", "caveat": "partial"}, "1")
    expired = ("gpuvane_data_expiry_timestamp_seconds", {}, "800")
    series = [*gpu(0, "0"), *gpu(1, "11"), *gpu(2, "NaN"), *gpu(3, "0", partial), *gpu(4, "0", expired), *gpu("x", "0")]
    stand_in.reply = (200, result(*series, warnings=["a store is down"]))
    env = {"GPUVANE_PROMETHEUS_TOKEN": 'a"b\\c\n'}
    run = gpuvane.run(
        "status", "--prometheus", stand_in.address, "--format", "csv", "--fields", "utilization_percent", env=env
    )
    assert [line.replace("1970-01-01T00:16:40.000Z", "") for line in run.stdout.splitlines()] == [
        "host,time,index,uuid,name,utilization_percent,state,free",
        "h 1,,0,,,0,ok,true",
        "h 1,,1,,,11,ok,false",
        "h 1,,2,,,,ok,false",
        "h 1,,3,,,0,ok,false",
        "h 1,,4,,,,unresponsive,false",
    ]
    assert "a store is down" in run.stderr
    assert set(stand_in.authorizations) == {'Bearer a"b\\c'}


def gpu_series(host, index, load, used=None, vendor="nvidia", uuid=""):
    labels = {"Hostname": host, "gpu": str(index), "UUID": uuid}
    values = {"DCGM_FI_DEV_GPU_UTIL": load, "DCGM_FI_DEV_FB_USED": used, "DCGM_FI_DEV_FB_TOTAL": 65536}
    info = ("gpuvane_device_info", labels | {"vendor": vendor, "model": f"Card-{host}{index}"}, "1")
    return [info, *((name, labels, str(value)) for name, value in values.items() if value is not None)]


@pytest.mark.parametrize(
    ("load", "used", "vendor", "is_free"),
    [
        (9, 2047, "nvidia", True),
        (10, 0, "nvidia", False),
        (0, 2048, "nvidia", False),
        (0, 3072 + 2047, "huawei", True),
        (0, 3072 + 2048, "huawei", False),
        (0, None, "nvidia", False),
        (0, None, "intel", True),
    ],
)
def test_a_gpu_is_free_where_the_launcher_would_take_it(gpuvane, stand_in, load, used, vendor, is_free):
    stand_in.reply = (200, result(*gpu_series("a", 0, load, used, vendor)))
    assert [gpu["free"] for gpu in gpuvane.json("status", "--prometheus", stand_in.address)["gpus"]] == [is_free]


def test_two_cards_with_one_index_on_one_host_are_both_shown(gpuvane, stand_in):
    stand_in.reply = (200, result(*gpu_series("a", 0, 5, uuid="GPU-1"), *gpu_series("a", 0, 7, uuid="GPU-2")))
    gpus = gpuvane.json("status", "--prometheus", stand_in.address)["gpus"]
    assert [(gpu["host"], gpu["index"], gpu["uuid"]) for gpu in gpus] == [("a", 0, "GPU-1"), ("a", 0, "GPU-2")]


def serve(stand_in, *series):
    """Answers each query with the series whose names it asks for, now or at every step. No exporter is down."""

    def answer(asked):
        pattern = re.search(r'__name__=~?"(.*?)"', asked["query"])[1]
        times = range(int(float(asked["start"])), int(float(asked["end"])) + 1, 30) if "start" in asked else [1000]
        found = [
            {"metric": {"__name__": name, **labels}, "values": [[time, str(value)] for time in times]}
            for name, labels, value in series
            if re.fullmatch(pattern, name) and "up == 0" not in asked["query"]
        ]
        return json.dumps({"status": "success", "data": {"result": found}})

    stand_in.reply = answer


@pytest.mark.parametrize(
    "values",
    [
        {"dcgm_gpu_utilization": 57, "dcgm_fb_used": 1024, "dcgm_fb_free": 3072, "dcgm_sm_clock": 1980},
        {"GPU_UTIL": 57, "FB_USED": 1024, "FB_FREE": 3072, "SM_CLOCK": 1980},
        {"GPU_UTIL_RATIO": 57, "FB_USED": 1024, "FB_TOTAL": 4096, "SM_CLOCK": 1980},
        {"GPU_UTIL_RATIO": 0.57, "FB_USED_BYTES": 1 << 30, "FB_CAPACITY_BYTES": 4 << 30, "SM_CLOCK_HERTZ": 1.98e9},
    ],
    ids=["1.x", "4.8", "4.8 with a name of DCGM 4.6", "4.9"],
)
def test_each_family_of_names_gives_the_same_readings(gpuvane, stand_in, values):
    labels = {"gpu": "0", "hostname": "a"}
    serve(stand_in, *((name if name.islower() else f"DCGM_FI_DEV_{name}", labels, n) for name, n in values.items()))
    wanted = {"utilization_percent": 57, "memory_used_mib": 1024, "memory_total_mib": 4096, "clock_mhz": 1980}
    [gpu] = gpuvane.json("status", "--prometheus", stand_in.address, "--fields", ",".join(wanted))["gpus"]
    assert gpu["metrics"] == wanted


@pytest.mark.parametrize(
    ("ratios", "memory", "percents"),
    [
        ([1, 57], "FB_USED", [1, 57]),
        ([1, 0], "FB_USED_BYTES", [100, 0]),
        ([0.5, 1.2], "FB_USED", [50, None]),
        ([1, 2], "FB_USED_BYTES", [100, None]),
    ],
    ids=["percentages", "a full card", "the sum of a pod", "a whole sum"],
)
def test_the_unit_of_the_load_ratio_is_judged_by_all_of_an_exporters_series(
    gpuvane, stand_in, ratios, memory, percents
):
    gpus = [{"gpu": str(index), "instance": "x:9400"} for index in range(2)]
    loads = [("DCGM_FI_DEV_GPU_UTIL_RATIO", gpu, ratio) for gpu, ratio in zip(gpus, ratios, strict=True)]
    other_exporter = ("DCGM_FI_DEV_GPU_UTIL_RATIO", {"gpu": "0", "instance": "y:9400"}, 0.25)
    serve(stand_in, *loads, (f"DCGM_FI_DEV_{memory}", gpus[0], 1024), other_exporter)
    shown = gpuvane.json("status", "--prometheus", stand_in.address)["gpus"]
    assert [gpu["metrics"]["utilization_percent"] for gpu in shown] == [*percents, 25]


@pytest.mark.parametrize(
    ("second", "hosts"),
    [
        ({"UUID": "GPU-2"}, ["a (x:9400)", "a (y:9400)"]),
        ({"modelName": "NVIDIA H200"}, ["a (x:9400)", "a (y:9400)"]),
        ({}, ["a (x:9400)", "a (y:9400)"]),
        ({"gpu": "1", "UUID": "GPU-2"}, ["a", "a"]),
    ],
    ids=["other cards", "a cloned UUID", "a cloned machine", "the other half of a machine"],
)
def test_exporters_that_share_a_host_name_stay_apart_where_they_give_one_index(gpuvane, stand_in, second, hosts):
    labels = {"Hostname": "a", "gpu": "0", "UUID": "GPU-1", "modelName": "NVIDIA H100", "instance": "x:9400"}
    load = "DCGM_FI_DEV_GPU_UTIL"
    serve(stand_in, (load, labels, 10), (load, labels | {"instance": "y:9400"} | second, 90))
    assert [gpu["host"] for gpu in gpuvane.json("status", "--prometheus", stand_in.address)["gpus"]] == hosts
    if len(set(hosts)) == 2:
        past = ["--from", 1800000000, "--to", 1800000300, "--interval", 30]
        nodes = gpuvane.json("report", "--prometheus", stand_in.address, *past)["nodes"]
        loads = {node["node"]: node["gpus"][0]["stats"]["utilization_percent"]["mean"] for node in nodes}
        assert loads == dict(zip(hosts, [10, 90], strict=True))


def test_an_exporter_that_has_moved_to_another_address_stays_one_host(gpuvane, stand_in):
    start, moved, end = 1800000000, 1800000150, 1800000300
    labels = {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "a", "gpu": "0", "UUID": "GPU-1"}
    lives = [("x:9400", "NVIDIA H100", range(start, moved, 30)), ("y:9400", "NVIDIA-H100", range(moved, end + 1, 30))]

    def answer(asked):
        found = [
            {
                "metric": labels | {"instance": instance, "modelName": model},
                "values": [[time, "50"] for time in (times if "start" in asked else [end])],
            }
            for instance, model, times in lives
        ]
        return json.dumps({"status": "success", "data": {"result": found}})

    stand_in.reply = answer
    report = gpuvane.json("report", "--prometheus", stand_in.address, "--from", start, "--to", end, "--interval", 30)
    assert "nodes" not in report
    assert (len(report["gpus"]), report["duration_s"]) == (1, 300)


def test_top_knows_a_gpu_by_its_host_and_its_own_index(gpuvane, stand_in, tmp_path):
    lost = ("gpuvane_device_state", {"Hostname": "b", "gpu": "1", "state": "lost"}, "1")
    series = [item for host in "ab" for index in (0, 1) for item in gpu_series(host, index, 0, 4)]
    stand_in.reply = lambda asked: result(*series, lost) if asked["query"].endswith("}") else result()
    terminal = Terminal(tmp_path)
    try:
        terminal.run(gpuvane.path, "top", "--prometheus", stand_in.address, "-i", "0.2")
        terminal.wait_for(r"^a:0 .* free\na:1 .* free\nb:0 .* free\nb:1 .* LOST$(.|\n)*GPU 1(.|\n)*Free: 3 of 4")
        terminal.press("Down", "Down", "Down", "Enter")
        terminal.wait_for(r"^ +Card-b0\b")
    finally:
        terminal.close()


def test_history_from_a_server_that_moves_the_steps_and_has_dots_in_its_labels(gpuvane, stand_in):
    """Thanos's query frontend floors a range's ends to multiples of the step. Prometheus 3 has such labels."""
    labels = {"__name__": "DCGM_FI_DEV_GPU_UTIL", "gpu": "0", "host.name": "a"}
    queries = []

    def answer(asked):
        queries.append(asked["query"])
        start, end = (int(float(asked.get(key, usual))) // 30 * 30 for key, usual in (("start", 0), ("end", 60)))
        series = {"metric": labels, "values": [[time, "50"] for time in range(start, end + 1, 30)]}
        return json.dumps({"status": "success", "data": {"result": [series]}})

    stand_in.reply = answer
    report = gpuvane.json("report", "--prometheus", stand_in.address, "--from", 1800000007, "--to", 1800000307)
    assert (report["samples"], report["duration_s"]) == (11, 300)
    assert '{__name__="DCGM_FI_DEV_GPU_UTIL",gpu="0","host.name"="a"}[300000ms]' in queries


def test_a_point_far_outside_the_range_is_left_out(gpuvane, stand_in):
    times = [1700000000, 1800000000, 1800000030, 1800000060, 18000000000]
    series = {"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "gpu": "0"}, "values": [[time, "50"] for time in times]}
    stand_in.reply = lambda asked: json.dumps({"status": "success", "data": {"result": [series]}})
    window = ["--from", 1800000000, "--to", 1800000060, "--interval", 30]
    report = gpuvane.json("report", "--prometheus", stand_in.address, *window)
    assert (report["samples"], report["duration_s"]) == (3, 60)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("status --match x", "--match needs --prometheus"),
        ("status --prometheus ftp://{}", "not a server's base URL"),
        ("report --prometheus {}", "needs --from"),
        ("report --prometheus {} --from 1h --to 2h", "must be before"),
        ("report --prometheus {} run.gpv", "not both"),
    ],
)
def test_bad_usage_asks_the_server_nothing(gpuvane, stand_in, arguments, words):
    assert words in gpuvane.run(*arguments.format(stand_in.address).split(), status=2).stderr
    assert stand_in.authorizations == []


@pytest.mark.quick_driver
def test_the_exporters_verdict_on_a_card_is_read_back(sim, gpuvane, stand_in):
    recovery_action = 230  # in nvml.h; DCGM's default counters lack it
    sim.load("h100", {"model": "h100", "field": [{"id": recovery_action, "value": 2}]})
    page = re.findall(r"^(\w+){(.*)} (\S+)$", gpuvane.run("export", "--once").stdout, re.M)

    def reply(asked):
        names = re.match(r'{__name__=~"(.*?)"', asked["query"])
        found = [line for line in page if names and re.fullmatch(names[1], line[0])]
        return result(*((name, dict(re.findall(r'(\w+)="(.*?)"', labels)), value) for name, labels, value in found))

    stand_in.reply = reply
    gpus = gpuvane.json("status", "--prometheus", stand_in.address)["gpus"]
    verdicts = [(gpu["free"], gpu["health"]["state"], gpu["health"]["action"]) for gpu in gpus]
    assert verdicts == [(True, "healthy", None), (False, "unhealthy", "reboot")]
