"""Runs in the guest as root. Takes shell scripts from the second serial port, and answers each with a line of JSON."""

import json
import os
import subprocess
import tempfile
import tty
from pathlib import Path


def run(script, user, cgroup, folder, environment):
    def enter():
        Path(cgroup, "cgroup.procs").write_text("0")
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)

    # Unlike pipes, files do not keep the answer waiting for what the script leaves in the background.
    with tempfile.TemporaryFile("a+") as stdout, tempfile.TemporaryFile("a+") as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        status = subprocess.call(
            ["sh", "-c", script], cwd=folder, env=environment, preexec_fn=enter, start_new_session=True, **streams
        )
        stdout.seek(0)
        stderr.seek(0)
        return {"returncode": status, "stdout": stdout.read(), "stderr": stderr.read()}


port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
with open(port) as requests, open(port, "w", closefd=False) as answers:
    print("ready", file=answers, flush=True)
    for request in requests:
        print(json.dumps(run(**json.loads(request))), file=answers, flush=True)
