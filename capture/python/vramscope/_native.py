"""The `vramscope` program and the agent, which do the work."""

import ctypes
import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

StrPath = str | os.PathLike[str]
log = logging.getLogger("vramscope")

_AGENT = "libvramscope-agent.so"
_WRONG_USAGE = 2
_agent: ctypes.CDLL | None = None


class Error(RuntimeError):
    """vramscope could not do what was asked. The text says why."""


class OptionError(Error, ValueError):
    """The options ask for something impossible."""


def program() -> Path:
    # Above the package lies its prefix: of `pip --target`, of a build, or of any other installation.
    folders = Path(__file__).absolute().parents
    for prefix in (folders[depth] for depth in (1, 2, 4) if depth < len(folders)):
        if (prefix / "bin/vramscope").is_file():
            return prefix / "bin/vramscope"
    if on_path := shutil.which("vramscope"):
        return Path(on_path).resolve()
    raise Error("Cannot find the vramscope program. Put the folder that holds it on PATH.")


def environment() -> dict[str, str]:
    # For S3, where boto3 is the only client.
    return {"VRAMSCOPE_PYTHON": sys.executable, **os.environ}


def failure(status: int, errors: str) -> Error:
    text = errors.replace("vramscope: ", "").replace("Run with --help for more information.", "").strip()
    if status != _WRONG_USAGE:
        return Error(text or f"vramscope ended with status {status}.")
    return OptionError(re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), text))


def run(*arguments: StrPath) -> str:
    """Returns what the program printed."""
    done = subprocess.run(
        [program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment(),
    )
    if done.returncode != 0:
        raise failure(done.returncode, done.stderr)
    return done.stdout


def show(*paths: str) -> None:
    """Opens the window, and does not wait for it."""
    subprocess.Popen([program(), *paths], stdin=subprocess.DEVNULL, start_new_session=True)


def location(path: StrPath) -> str:
    """Safe from a later change of folder, and from being taken for an option."""
    text = os.fspath(path)
    return text if text.startswith("s3://") else os.path.abspath(text)


def _agent_in_process() -> str | None:
    # A second copy, from another installation, would hook everything twice.
    for line in Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines():
        if line.endswith(_AGENT):
            return line[line.index("/") :]
    return None


def _agent_on_disk() -> Path:
    folder = program().parents[1] / "lib"
    installed = folder / "vramscope" / _AGENT
    return installed if installed.exists() else folder / _AGENT


def load_agent() -> ctypes.CDLL:
    global _agent
    if _agent is None:
        path = _agent_in_process() or _agent_on_disk()
        try:
            agent = ctypes.CDLL(os.fspath(path))
            agent.vramscope_record_steps.argtypes = [ctypes.c_int64]
        except (OSError, AttributeError) as error:
            raise Error(f"Cannot load vramscope's agent: {error}") from error
        _agent = agent
    _agent.vramscope_agent_start()  # Again in a forked child.
    return _agent


def loaded_agent() -> ctypes.CDLL | None:
    """For calls that mean nothing without a viewer, and so load nothing into a job that has none."""
    if _agent is None and "VRAMSCOPE_HOST" in os.environ and hasattr(ctypes.CDLL(None), "vramscope_step"):
        load_agent()
    return _agent
