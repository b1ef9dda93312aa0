"""A real sshd on a loopback port, which plays many hosts. The tests of --hosts use it too."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = "127.0.0.1"
SSHD = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")


class Lab:
    """Each host has a home folder, a PATH and an environment of its own. Any name leads to the loopback address."""

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self.ssh = ["ssh", "-F", str(folder / "ssh_config")]
        self._settings = f"""Host *
            HostName {LOOPBACK}
            Port {port}
            IdentityFile {folder}/key
            IdentitiesOnly yes
            IdentityAgent none
            KexAlgorithms curve25519-sha256
            HostKeyAlias lab
            UserKnownHostsFile {folder}/known_hosts
        """
        self.configure("*")

    def configure(self, name: str, *lines: str) -> None:
        """Puts ssh's options for that host before the earlier ones, so that they win."""
        self._settings = "\n".join([f"Host {name}", *lines, self._settings])
        (self.folder / "ssh_config").write_text(self._settings)

    def add(
        self, name: str, programs: Mapping[str, Path | str], environment: Mapping[str, str], login: str = ""
    ) -> Path:
        """Returns its home. A program is a file or the text of a shell script. `login` is run by the shell first."""
        home = self.folder / name
        (home / "path").mkdir(parents=True)
        tools = {tool: Path(str(shutil.which(tool))) for tool in ("cat", "ps", "sleep")}
        for program, source in {**tools, **programs}.items():
            if isinstance(source, Path):
                (home / "path" / program).symlink_to(source)
            else:
                (home / "path" / program).write_text(f"#!/bin/sh\n{source}\n")
                (home / "path" / program).chmod(0o755)
        variables = {**environment, "HOME": str(home), "PATH": str(home / "path")}
        exports = shlex.join(f"{key}={value}" for key, value in variables.items())
        (home / "login").write_text(f'export {exports}\ncd\n{login}\nexec /bin/sh -c "$SSH_ORIGINAL_COMMAND"\n')
        self.configure(name, f"SetEnv LAB_HOST={name}")
        return home


@contextmanager
def serve_lab(folder: Path, max_startups: int = 300) -> Iterator[Lab]:
    folder.mkdir()
    for key in ("key", "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text("lab " + (folder / "host_key.pub").read_text())
    (folder / "banner").write_text("Authorised use only\n")
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    (folder / "sshd_config").write_text(f"""
        ListenAddress {LOOPBACK}:{port}
        HostKey {folder}/host_key
        AuthorizedKeysFile {folder}/key.pub
        AllowUsers {getpass.getuser()}
        StrictModes no
        PidFile none
        Banner {folder}/banner
        MaxStartups {max_startups}
        PermitOpen {LOOPBACK}:{port}
        PermitUserRC no
        AcceptEnv LAB_HOST
        ForceCommand exec /bin/sh {folder}/$LAB_HOST/login
    """)
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # which the service would make
    log = folder / "sshd.log"
    log.touch()
    with subprocess.Popen([str(SSHD), "-D", "-f", folder / "sshd_config", "-E", log]) as server:
        try:
            while "Server listening" not in log.read_text():
                if server.poll() is not None:
                    raise RuntimeError(f"sshd did not start: {log.read_text()}")
                time.sleep(0.01)
            yield Lab(folder, port)
        finally:
            server.kill()
