"""The limits on the host's CPU and memory. Most run on a made-up /proc, since the real one is as busy as the tests."""

import os
import re
import sys
import threading
import time

import pytest

pytestmark = pytest.mark.quick_driver

GIB = 2**30
TICKS = os.sysconf("SC_CLK_TCK")


class Host:
    """A machine with 100 GiB, whose counters run at the rates given."""

    def __init__(self, root):
        self.root = root
        self.cpus = sorted(os.sched_getaffinity(0))
        self.busy = dict.fromkeys(self.cpus, 0.0)
        self.counters = {}
        self.write("proc/meminfo", f"MemTotal: {100 * 2**20} kB\nMemAvailable: {70 * 2**20} kB\n")
        self.ended = threading.Event()
        self.tick()
        self.thread = threading.Thread(target=self.keep_time)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_text(str(text))
        path.with_suffix(".new").replace(path)

    def process(self, pid, uid, cores=0.0, rss_gib=0, pss_gib=0, past_s=0):
        self.write(f"proc/{pid}/status", f"Name:\tjob\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")
        self.write(
            f"proc/{pid}/smaps_rollup", f"Rss: {rss_gib * 2**20} kB\nPss: {pss_gib * 2**20} kB\nPss_Anon: 1 kB\n"
        )
        pages = rss_gib * GIB // os.sysconf("SC_PAGE_SIZE")
        self.counters[f"proc/{pid}/stat"] = lambda s: (
            f"{pid} (a) b) S 1 {'0 ' * 9}{int((past_s + cores * s) * TICKS)} 0 0 0 20 0 1 0 5 0 {pages} 0\n"
        )

    def tick(self):
        now = time.monotonic()
        lines = [f"cpu{n} {int(b * now * 1e4)} 0 0 {int((1 - b) * now * 1e4)} 0 0 0 0\n" for n, b in self.busy.items()]
        self.write("proc/stat", "cpu  0 0 0 1 0 0 0 0\n" + "".join(lines) + "intr 0\n")
        for name, text_at in self.counters.items():
            self.write(name, text_at(now))

    def keep_time(self):
        while not self.ended.wait(0.01):
            self.tick()


@pytest.fixture
def host(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUVANE_SYSROOT", str(tmp_path / "root"))
    machine = Host(tmp_path / "root")
    yield machine
    machine.ended.set()
    if machine.thread.is_alive():
        machine.thread.join()


@pytest.fixture
def figures(host, gpuvane):
    """The percentages and limits that a dry run gives, by subject."""

    def read(*limits, **options):
        if not host.thread.is_alive():
            host.tick()
            host.thread.start()
        text = gpuvane.run("pick", "--dry-run", *limits, **options).stdout
        found = re.findall(r"  (.+): (\d+)% \(limit ([\d.]+)%\)", text)
        return {subject: (int(percent), float(limit)) for subject, percent, limit in found}, text.startswith(
            "would take"
        )

    return read


def test_the_limits_are_off_unless_given(host, figures):
    host.busy = dict.fromkeys(host.cpus, 1.0)
    assert figures() == ({}, True)
    assert figures("--polite") == ({"host CPU": (100, 77), "host memory": (30, 80)}, False)
    assert figures("--max-ram", 31) == ({"host memory": (30, 31)}, True)
    assert figures("--max-ram", 30)[1] is False


def test_only_the_cpus_that_we_may_use_count(host, figures):
    ours = host.cpus[0]
    host.busy = {ours: 0.9, **dict.fromkeys(range(ours + 1, ours + 8), 0.0)}
    assert figures("--max-cpu", 80, preexec_fn=lambda: os.sched_setaffinity(0, [ours])) == (
        {"host CPU": (90, 80)},
        False,
    )


def test_the_tightest_cgroup_v2_above_us_counts(host, figures):
    host.write("proc/self/cgroup", "0::/job/step\n")
    host.write("sys/fs/cgroup/job/step/memory.max", "max\n")
    host.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n")
    host.write("sys/fs/cgroup/job/memory.max", 10 * GIB)
    host.write("sys/fs/cgroup/job/memory.current", 9 * GIB)
    host.write("sys/fs/cgroup/job/memory.stat", f"active_file 5\ninactive_file {2 * GIB}\n")
    host.write("sys/fs/cgroup/job/cpu.max", "50000 100000\n")
    host.counters["sys/fs/cgroup/job/cpu.stat"] = lambda s: f"usage_usec {int(s * 5e6)}\nuser_usec 1\n"
    assert figures("--polite") == ({"host CPU": (100, 77), "host memory": (70, 80)}, False)


def test_a_containers_cgroup_v1_counts_though_its_path_is_the_hosts(host, figures):
    host.write("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/\n")
    host.write("sys/fs/cgroup/memory/memory.limit_in_bytes", 20 * GIB)
    host.write("sys/fs/cgroup/memory/memory.usage_in_bytes", 19 * GIB)
    host.write("sys/fs/cgroup/memory/memory.stat", f"inactive_file 0\ntotal_inactive_file {GIB}\n")
    host.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", 50000)
    host.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", 100000)
    host.counters["sys/fs/cgroup/cpuacct/cpuacct.usage"] = lambda s: int(s * 5e9)
    assert figures("--polite") == ({"host CPU": (100, 77), "host memory": (90, 80)}, False)


def test_a_share_is_of_current_cpu_and_proportional_memory(host, figures):
    # Eight workers that were busy once and share 30 GiB; and somebody else, who is busy now.
    for pid in range(100, 108):
        host.process(pid, 54321, rss_gib=30, pss_gib=4, past_s=9999)
    host.process(200, 54322, cores=10 * len(host.cpus), rss_gib=5, pss_gib=5)
    assert figures("--share", 2, "--user", 54321) == ({"54321's CPU": (0, 38.5), "54321's memory": (32, 40)}, True)
    assert figures("--share", 2, "--user", 54321, "--max-ram", 60)[1] is False
    assert figures("--share", 2, "--user", 54322)[1] is False


def test_a_job_starts_when_the_load_falls_and_holds_nobody_up_meanwhile(host, gpuvane, pick):
    launcher = gpuvane.start("run", "--max-ram", 20, "--", "echo", "{gpu}")
    assert launcher.read_line("stderr") == "gpuvane: waiting for the host's load to fall"
    assert launcher.read_line("stderr") == "  host memory: 30% (limit 20%)"
    assert pick() == "0"
    host.write("proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 900 kB\n")
    assert launcher.finish().stdout == "0\n"


def test_a_real_busy_cpu_is_seen(sim, gpuvane, processes):
    pin = lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # noqa: E731
    processes.start(sys.executable, "-uc", "print()\nwhile True: pass", preexec_fn=pin).read_line()
    assert "host CPU: " in gpuvane.run("pick", "--polite", "--timeout", 0, preexec_fn=pin, status=4).stderr
