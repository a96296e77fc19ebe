"""A real sshd on loopback, with its own keys and settings. As a script, it serves until its input ends."""

import contextlib
import getpass
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import VRAMSCOPE, Child, free_port, wait_until


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def ssh_server(folder):
    """Gives the environment in which the host `node` is this machine."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    port = free_port()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "client").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known\n"
    )
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Its service would have made this.
    with Child(["/usr/sbin/sshd", "-D", "-f", folder / "server", "-E", folder / "log"]):
        wait_until(lambda: is_listening(port))
        yield {
            "VRAMSCOPE_SSH": f"ssh -F {shlex.quote(str(folder / 'client'))}",
            "VRAMSCOPE_REMOTE": f"echo Welcome; exec {shlex.quote(str(VRAMSCOPE))}",
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ssh_server(Path(name)) as environment:
        print(json.dumps(environment), flush=True)
        sys.stdin.read()
