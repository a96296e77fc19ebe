"""The `vramscope` program and the agent, which do the work."""

import ctypes
import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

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
    # The program runs this Python for S3, where boto3 is the only client.
    return {"VRAMSCOPE_PYTHON": sys.executable, **os.environ, "VRAMSCOPE_MESSAGES": "json"}


class Message(NamedTuple):
    text: str
    is_warning: bool


def message_in(line: str) -> Message:
    """Reads a line of the program's standard error.

    A line that is not JSON comes from elsewhere, such as the loader or the window, and counts as a warning.
    """
    try:
        fields = json.loads(line)
        return Message(str(fields["text"]), fields["level"] != "info")
    except (ValueError, KeyError, TypeError):
        return Message(line.removeprefix("vramscope: ").rstrip(), True)


def failure(status: int, messages: Iterable[Message]) -> Error:
    text = "\n".join(message.text for message in messages).strip()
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
        raise failure(done.returncode, map(message_in, done.stderr.split("\n")))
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
    _agent.vramscope_agent_start()  # A forked child inherits `_agent`, but not the agent's thread.
    return _agent


def loaded_agent() -> ctypes.CDLL | None:
    """For calls that mean nothing without a viewer, and so load nothing into a job that has none."""
    if _agent is None and "VRAMSCOPE_HOST" in os.environ and hasattr(ctypes.CDLL(None), "vramscope_step"):
        load_agent()
    return _agent
