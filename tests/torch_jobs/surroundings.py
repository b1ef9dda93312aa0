"""What a job runs among: a slow server, a file on disk, other people's processes and a CPU quota."""

from __future__ import annotations

import contextlib
import os
import socketserver
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

SHARD_MIB = 128
QUOTA_PERIOD_US = 100_000


class UnavailableError(Exception):
    """This machine cannot plant the fault."""


class SlowReply(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            time.sleep(float(self.rfile.readline()))
            self.wfile.write(b".")


@contextlib.contextmanager
def slow_server() -> Iterator[int]:
    """Yields a port on loopback that answers after as many seconds as it is asked to."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowReply) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def write_shard(path: Path) -> None:
    """Leaves a file that is on the disk and not in the page cache."""
    file_system = subprocess.check_output(["stat", "--file-system", "--format=%T", path.parent], text=True).strip()
    if file_system in ("tmpfs", "ramfs"):
        raise UnavailableError(f"{path.parent} is not on a disk")
    with path.open("wb", buffering=0) as file:
        for _ in range(SHARD_MIB):
            file.write(os.urandom(1 << 20))
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def contention(cores: list[int]) -> Iterator[None]:
    code = "import os\nos.sched_setaffinity(0, [{}])\nwhile os.getppid() == {}: sum(range(100_000))"
    hogs = [subprocess.Popen([sys.executable, "-c", code.format(core, os.getpid())]) for core in cores]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def own_cpu_cgroup() -> Path:
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    for controllers, path in groups.items():
        if "cpu" in controllers.split(","):
            return Path(f"/sys/fs/cgroup/{controllers}{path}")
    return Path(f"/sys/fs/cgroup{groups.get('', '/')}")


@contextlib.contextmanager
def cpu_quota(cores: float) -> Iterator[Path]:
    """Yields a new cgroup below our own. No other cgroup is changed."""
    group = own_cpu_cgroup() / f"gpuvane-test-{os.getpid()}"
    quota_us = round(cores * QUOTA_PERIOD_US)
    with contextlib.ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(group.rmdir)
            if (group / "cpu.cfs_quota_us").exists():
                (group / "cpu.cfs_period_us").write_text(str(QUOTA_PERIOD_US))
                (group / "cpu.cfs_quota_us").write_text(str(quota_us))
            else:
                with (group / "cpu.max").open("r+") as limit:
                    limit.write(f"{quota_us} {QUOTA_PERIOD_US}")
        except OSError as error:
            raise UnavailableError(f"cannot make a cgroup with a CPU quota: {error}") from error
        yield group
