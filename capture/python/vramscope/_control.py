"""Recording on request, as a server does."""

import atexit
import contextlib
import itertools
import os
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Literal, get_args

from . import _native
from ._native import Error, OptionError, StrPath, log
from ._ranks import rank_and_world_size
from ._recorder import Level, Recorder

Format = Literal["trace", "vrs", "snapshot", "html"]
_SUFFIXES = {
    "trace": ".json.gz",
    "vrs": ".vrs",
    "snapshot": "_memory_snapshot.pickle",
    "html": "_report.html",
}

_lock = threading.RLock()
_stems: set[str] = set()  # Of this process's files, which may not exist yet.


def _reserve(template: str) -> tuple[str, str]:
    """A stem that no file and no other process has, and the new, empty file to record to."""
    is_remote = template.startswith("s3://")
    if not is_remote:
        os.makedirs(os.path.dirname(template), exist_ok=True)
    for run in itertools.count(1):
        stem = f"{template}{f'_{run}' if run > 1 else ''}_rank{rank_and_world_size()[0]}"
        if stem in _stems or any(os.path.exists(stem + end) for end in _SUFFIXES.values()):
            continue
        scratch = os.path.join(tempfile.gettempdir(), os.path.basename(stem)) if is_remote else stem
        with contextlib.suppress(FileExistsError), open(scratch := scratch + ".vrs.part", "x"):
            break
    return stem, scratch


class _Capture:
    def __init__(self, template: str, formats: list[Format], options: list[str]) -> None:
        try:
            stem, self._scratch = _reserve(template)
        except OSError as error:
            raise Error(f"Cannot write to {template}: {error.strerror}.") from error
        self.paths: dict[str, str] = {name: stem + _SUFFIXES[name] for name in formats}
        try:
            self.recorder = Recorder(["-o", self._scratch, *options])
        except BaseException:
            os.remove(self._scratch)
            raise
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
    path_template: StrPath,
    *,
    formats: Iterable[Format] = ("trace", "vrs"),
    level: Level = "full",
    census: bool = True,
) -> str:
    """Records until `stop()`. Returns the name that the first of `formats` will have.

    That is `<path_template>_rank<R>.json.gz` by default. No file is overwritten: a second run gets
    `<path_template>_2_rank<R>`. A capture that is still running is stopped first.
    """
    global _capture
    formats = list(formats)
    if not formats or not set(formats) <= set(_SUFFIXES):
        raise OptionError(f"formats must be some of {', '.join(_SUFFIXES)}.")
    if level not in get_args(Level):
        raise OptionError(f"level must be one of {', '.join(get_args(Level))}.")
    with _lock:
        stop_in_background()
        options = ["--level", level, *([] if census else ["--no-census"])]
        _capture = _Capture(_native.location(path_template), formats, options)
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
