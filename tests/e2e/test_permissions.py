"""Attaching across users and namespaces, and where ptrace is forbidden.

Yama cannot be switched on from a test. A seccomp filter gives the viewer the same EPERM from ptrace.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, Child, Job, deny_ptrace, summary_of, vramscope, wait_until

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
IDLE_PYTHON = ["/usr/bin/python3", "-c", "import sys; print({}, flush=True); sys.stdin.read()"]
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root, to act as two users or make namespaces")


def become_ordinary_user():
    libc = ctypes.CDLL(None)
    if IS_ROOT:
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, where there is a real Yama.


def forbid_ptrace():
    become_ordinary_user()
    deny_ptrace()


@pytest.fixture(autouse=True)
def no_leak_check(monkeypatch):
    """LeakSanitizer needs ptrace."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")


@pytest.fixture
def installed():
    """A copy that any user can run, under a name that a shell would mangle."""
    with tempfile.TemporaryDirectory(prefix="vramscope it's ") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for part in (
            "bin/vramscope",
            "bin/vramscope-gui",
            "bin/vramscope-inject",
            "lib/libvramscope-agent.so",
        ):
            (folder / part).parent.mkdir(exist_ok=True)
            shutil.copy(BUILD / part, folder / part)
        shutil.copytree(BUILD / "lib/vramscope", folder / "lib/vramscope", symlinks=True)
        yield folder


def attach_without_ptrace(installed, pid):
    command = [
        installed / "bin/vramscope",
        "attach",
        str(pid),
        "-o",
        installed / "out.vrs",
        "--duration",
        "0.2",
    ]
    return subprocess.run(command, preexec_fn=forbid_ptrace, capture_output=True, text=True, timeout=PATIENCE)


def test_the_printed_sudo_command_is_all_that_needs_root(installed):
    with Job(IDLE_PYTHON, preexec_fn=become_ordinary_user) as job:
        refused = attach_without_ptrace(installed, job.pid)
        assert refused.returncode == 1
        sudo, *command = shlex.split(refused.stderr.splitlines()[-1])
        assert (sudo, command[0]) == ("sudo", str(installed / "bin/vramscope-inject"))
        subprocess.run(command, check=True)
        assert attach_without_ptrace(installed, job.pid).returncode == 0
        assert summary_of(installed / "out.vrs")["pid"] == job.pid
        assert job.finish() == 0


@pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="needs a display; CTest provides Xvfb")
def test_the_window_offers_to_run_the_injector_through_pkexec(installed):
    # This pkexec hands its command to the test, which is not under the filter.
    pkexec = installed / "pkexec"
    pkexec.write_text(
        '#!/bin/sh\ncd\nprintf "%s\\n" "$@" >part; mv part asked; until [ -e done ]; do sleep 0.1; done\n'
    )
    pkexec.chmod(0o755)
    authority = shutil.copy(os.environ.get("XAUTHORITY", os.devnull), installed / "authority")
    authority.chmod(0o644)
    env = {"HOME": str(installed), "PATH": f"{installed}:/usr/bin:/bin", "XAUTHORITY": str(authority)}
    env |= {f"XDG_{name}": str(installed / name) for name in ("CACHE_HOME", "CONFIG_HOME")}

    def press_return_in_dialog():
        script = "search --onlyvisible --name ^vramscope$ windowfocus %@ key Return"
        subprocess.run(["xdotool", *script.split()], capture_output=True)
        return (installed / "asked").exists()

    with Job(IDLE_PYTHON, preexec_fn=become_ordinary_user) as job:
        command = [installed / "bin/vramscope", "attach", str(job.pid)]
        with Child(command, env, preexec_fn=forbid_ptrace):
            try:
                wait_until(press_return_in_dialog)
                asked = (installed / "asked").read_text().splitlines()
                assert asked[:2] == [str(installed / "bin/vramscope-inject"), str(job.pid)]
                subprocess.run(asked, check=True)
            finally:
                (installed / "done").touch()
            pattern = "CACHE_HOME/vramscope/unsaved/*.vrs"
            wait_until(lambda: any(installed.glob(pattern)))
            [scratch] = installed.glob(pattern)
        assert summary_of(scratch)["pid"] == job.pid


@needs_root
def test_another_users_job_is_refused_by_name(installed):
    with Job(IDLE_PYTHON) as job:
        assert "it belongs to root" in attach_without_ptrace(installed, job.pid).stderr


@needs_root
def test_the_agent_hangs_up_on_another_user(out):
    with Job(IDLE_PYTHON) as job:
        vramscope("attach", job.pid, "-o", out, "--duration", 0.1)
        name = f"vramscope-agent-{os.stat(f'/proc/{job.pid}/ns/pid').st_ino}-{job.pid}"
        listen = (
            "import socket, sys; agent = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET);"
            "agent.connect(chr(0) + sys.argv[1]); print(len(agent.recv(64)))"
        )
        command = ["/usr/bin/python3", "-c", listen, name]
        assert int(subprocess.check_output(command, preexec_fn=become_ordinary_user)) == 0
        assert int(subprocess.check_output(command)) > 0


@needs_root
def test_a_job_in_a_container_that_cannot_see_our_files(out):
    if subprocess.run(["unshare", "--mount", "--pid", "--net", "--fork", "true"]).returncode:
        pytest.skip("this machine does not allow new namespaces")
    hide = 'mount -t tmpfs none "$0" && exec "$@"'
    container = [
        "unshare",
        "--mount",
        "--pid",
        "--net",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        hide,
        BUILD / "lib",
    ]
    with Job([*container, *IDLE_PYTHON]) as job:
        inner = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())
        vramscope("attach", inner, "-o", out, "--duration", 0.2)
        assert job.finish() == 0
    assert summary_of(out)["versions"]["python"].startswith("3.")
