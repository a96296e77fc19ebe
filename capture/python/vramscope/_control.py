"""Recording on request, as a server does, and annotations that any capture picks up."""

import atexit
import contextlib
import itertools
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Literal

from . import _native
from ._native import Error, OptionError, StrPath, log
from ._profile import Level
from ._recorder import Recorder, rank_and_world_size

Format = Literal["trace", "vrs", "snapshot", "html"]
_SUFFIXES = {
    "trace": ".json.gz",
    "vrs": ".vrs",
    "snapshot": "_memory_snapshot.pickle",
    "html": "_report.html",
}

_lock = threading.RLock()
_stems: set[str] = set()  # Of this process's files, which may not exist yet.


class _Capture:
    def __init__(self, template: str, formats: list[Format], level: Level) -> None:
        rank, _ = rank_and_world_size()
        stems = (f"{template}{f'_{run}' if run > 1 else ''}_rank{rank}" for run in itertools.count(1))
        stem = next(
            stem
            for stem in stems
            if stem not in _stems and not any(os.path.exists(stem + end) for end in _SUFFIXES.values())
        )
        self.paths: dict[str, str] = {name: stem + _SUFFIXES[name] for name in formats}
        try:
            is_remote = stem.startswith("s3://")
            folder = tempfile.gettempdir() if is_remote else os.path.dirname(stem)
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise Error(f"Cannot make the folder of {template}: {error.strerror}.") from error
        self._scratch = os.path.join(folder, f"{os.path.basename(stem)}.{os.getpid()}.part")
        self.recorder = Recorder(["-o", self._scratch, "--level", level])
        _stems.add(stem)

    def export(self) -> dict[str, str]:
        written = {}
        for name, path in self.paths.items():
            try:
                _native.run("report" if name == "html" else "convert", self._scratch, "-o", path)
                written[name] = path
            except (Error, OSError) as error:
                log.warning("vramscope: did not write %s: %s", path, error)
        if written != self.paths and "vrs" not in written and os.path.exists(self._scratch):
            return {**written, "vrs": self._scratch}
        with contextlib.suppress(OSError):
            os.remove(self._scratch)
        return written


_capture: _Capture | None = None


def start(
    path_template: StrPath, *, formats: Iterable[Format] = ("trace", "vrs"), level: Level = "full"
) -> str:
    """Records until `stop()`. Returns the name that the first of `formats` will have.

    That is `<path_template>_rank<R>.json.gz` by default. No file is overwritten: a second run gets
    `<path_template>_2_rank<R>`. A capture that is still running is stopped first.
    """
    global _capture
    formats = list(formats)
    if not formats or not set(formats) <= set(_SUFFIXES):
        raise OptionError(f"formats must be some of {', '.join(_SUFFIXES)}.")
    with _lock:
        stop_in_background()
        _capture = _Capture(_native.location(path_template), formats, level)
        return _capture.paths[formats[0]]


def _detach() -> _Capture | None:
    global _capture
    with _lock:
        capture, _capture = _capture, None
        if capture is not None:
            capture.recorder.finish()
        return capture


@atexit.register
def stop() -> dict[str, str]:
    """Returns the paths of the finished files by format, or nothing if no capture was running."""
    capture = _detach()
    return {} if capture is None else capture.export()


def stop_in_background() -> "Future[dict[str, str]]":
    """As `stop()`, but waits only for the detach."""
    result: Future[dict[str, str]] = Future()
    if (capture := _detach()) is None:
        result.set_result({})
    else:
        threading.Thread(target=lambda: result.set_result(capture.export()), name="vramscope").start()
    return result


def _forget_in_child() -> None:
    global _capture, _lock
    _capture, _lock = None, threading.RLock()


os.register_at_fork(after_in_child=_forget_in_child)


def is_active() -> bool:
    """Whether a capture from `start()` is running."""
    capture = _capture
    return capture is not None and capture.recorder.is_running()


def step() -> None:
    """Ends a step. A recording that has these takes its steps from them."""
    if agent := _native.loaded_agent():
        agent.vramscope_step()


def mark(name: str) -> None:
    """Names this moment, on the memory plot."""
    if agent := _native.loaded_agent():
        agent.vramscope_mark(name.encode(errors="replace"))


@contextlib.contextmanager
def named_range(name: str) -> Iterator[None]:
    """Names a stretch of the timeline. Also a decorator."""
    import torch

    with torch.profiler.record_function(name):
        yield


def allow_attach() -> int:
    """Lets `vramscope attach` reach this process without ptrace, and returns its id.

    Only the same user and root can connect. Until one does, it costs one sleeping thread.
    """
    _native.load_agent()
    return os.getpid()
