"""A `vramscope attach` on this process. It reads, compresses and writes, so that the job's threads do not."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Literal

from . import _native
from ._native import Error, log

Level = Literal["memory", "operators", "full"]

_START_SECONDS = 60
_FINISH_SECONDS = 600


class Recorder:
    """Raises Error if it cannot start. After that it raises nothing."""

    def __init__(self, options: Sequence[str], on_file: Callable[[str], None] | None = None) -> None:
        import torch  # noqa: F401 - The agent hooks what is loaded when it starts.

        self.paths: list[str] = []
        self._on_file = on_file
        self._agent = _native.load_agent()
        self._owner = os.getpid()
        self._early_errors: list[_native.Message] | None = []
        self._started: queue.SimpleQueue[bool] = queue.SimpleQueue()
        # In a session of its own, it outlives a kill of the job's group, and can write what led up to that.
        self._process = subprocess.Popen(
            [_native.program(), "attach", str(self._owner), "--json", *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=_native.environment(),
            start_new_session=True,
        )
        self._readers = [
            threading.Thread(target=read, args=[stream], name="vramscope", daemon=True)
            for read, stream in (
                (self._read_events, self._process.stdout),
                (self._read_messages, self._process.stderr),
            )
        ]
        for reader in self._readers:
            reader.start()
        self._wait_for_start()

    def _wait_for_start(self) -> None:
        try:
            has_started = self._started.get(timeout=_START_SECONDS)
        except BaseException as error:
            self._process.kill()
            if not isinstance(error, queue.Empty):
                raise
            has_started = False
        if not has_started:
            self._readers[1].join()
            raise _native.failure(self._process.wait(), self._early_errors or [])
        self._early_errors = None
        self._agent.vramscope_is_recording()  # Returns once every hook is in place.

    def _read_events(self, stream: IO[str]) -> None:
        with stream:
            for event in map(json.loads, stream):
                if event["event"] == "recording":
                    self._started.put(True)
                elif event["event"] == "wrote":
                    self.paths.append(event["path"])
                    if self._on_file is not None:
                        self._on_file(event["path"])
        self._started.put(False)

    def _read_messages(self, stream: IO[str]) -> None:
        with stream:
            for message in map(_native.message_in, stream):
                if (early_errors := self._early_errors) is not None:
                    early_errors.append(message)
                elif message.is_warning:
                    log.warning("vramscope: %s", message.text)
                else:
                    log.info("%s", message.text)

    def is_running(self) -> bool:
        """False in a forked child."""
        return os.getpid() == self._owner and self._process.poll() is None

    def send_signal(self, number: int) -> None:
        if self.is_running():
            self._process.send_signal(number)

    def finish(self, has_failed: bool = False) -> None:
        """Detaches, and waits for the files."""
        if os.getpid() != self._owner:
            return
        cuda = sys.modules["torch"].cuda
        if has_failed:
            self._agent.vramscope_fail()
        elif cuda.is_initialized():
            # Synchronising lets the last kernels finish. After a failure it might never return.
            with contextlib.suppress(RuntimeError):
                # A server may call us on a thread whose current device is another rank's.
                for device in filter(cuda.memory_reserved, range(cuda.device_count())):
                    cuda.synchronize(device)
        self.send_signal(signal.SIGINT)
        try:
            if self._process.wait(_FINISH_SECONDS) < 0:
                log.warning("vramscope: the recorder was killed, so files may be missing.")
        except subprocess.TimeoutExpired:
            log.warning("vramscope: the recorder is still writing. The job goes on without waiting.")
            return
        for reader in self._readers:
            reader.join(_FINISH_SECONDS)


class Measurement:
    """A capture to a temporary file, of which only the calls are wanted."""

    def __init__(self, level: Level) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="vramscope-")
        self._path = Path(self._folder.name) / "calls.vrs"
        try:
            self._recorder = Recorder(["-o", str(self._path), "--level", level, "--no-census"])
        except BaseException:
            self._folder.cleanup()
            raise

    def finish(self, device: str | None) -> dict[str, Any]:
        """What `vramscope calls` gives for that device, or else for the main one."""
        with self._folder:
            self._recorder.finish()
            if device is not None:
                with contextlib.suppress(Error):  # Nothing was ever allocated there.
                    return dict(json.loads(_native.run("calls", self._path, "--device", device)))
            return dict(json.loads(_native.run("calls", self._path)))

    @contextlib.contextmanager
    def abandoned_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with self._folder:
                self._recorder.finish(has_failed=True)
            raise
