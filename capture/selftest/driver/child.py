"""A child process that speaks lines of JSON, and is never waited for without a limit."""

import atexit
import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from driver.verdict import Broken

LOG_LINES_SHOWN = 25


def describe_status(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"


@contextlib.contextmanager
def interruption_put_off() -> Iterator[None]:
    """Blocking the signals would not do, since a child inherits that."""
    arrived: list[int] = []
    numbers = [
        each for each in signal.valid_signals() if signal.getsignal(each) is signal.default_int_handler
    ]
    for number in numbers:
        signal.signal(number, lambda each, _: arrived.append(each))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
    if arrived:
        raise KeyboardInterrupt


class Child:
    def __init__(self, title: str, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.title = title
        self._log = log
        self._unread = b""
        with log.open("wb") as errors, interruption_put_off():
            # Its own session keeps Ctrl-C from it, and lets us end whatever it starts.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
                bufsize=0,
                start_new_session=True,
            )
            assert self._process.stdin
            assert self._process.stdout
            self._input, self._output = self._process.stdin, self._process.stdout
            atexit.register(self.close)  # An interruption can come before its owner has it.

    @property
    def is_closed(self) -> bool:
        return self._output.closed

    def log_tail(self) -> list[str]:
        lines = self._log.read_text(errors="replace").splitlines()
        return [line for line in lines if line.strip()][-LOG_LINES_SHOWN:]

    def send(self, value: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # The next read says how it ended.
            self._input.write(json.dumps(value).encode() + b"\n")

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def read(self, activity: str, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        while True:
            while b"\n" in self._unread:
                line, self._unread = self._unread.split(b"\n", 1)
                if line.startswith(b'{"'):  # Python's start-up files can print anything.
                    return json.loads(line)
            if not select.select([self._output], [], [], max(0, deadline - time.monotonic()))[0]:
                raise self._hung(activity, seconds)
            chunk = os.read(self._output.fileno(), 1 << 16)
            if not chunk:
                raise self.ended(activity, self.wait(activity, seconds))
            self._unread += chunk

    def wait(self, activity: str, seconds: float) -> int:
        """Closes its input, and returns its exit status."""
        self._input.close()
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise self._hung(activity, seconds) from None
        self.close()
        return status

    def ended(self, activity: str, status: int) -> Broken:
        log = self.log_tail()
        last_words = f": {log[-1]}" if log and status > 0 else ""
        return Broken(f"{self.title} ended with {describe_status(status)} while {activity}{last_words}", log)

    def close(self) -> None:
        if self.is_closed:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # It can be stuck in the GPU's driver.
            self._process.wait(10)
        self._input.close()
        self._output.close()

    def log_stacks(self) -> None:
        """Has it say where it hangs, if it can."""

    def _hung(self, activity: str, seconds: float) -> Broken:
        self.log_stacks()
        self.close()
        return Broken(f"{self.title} was still {activity} after {seconds:.0f} s", self.log_tail())
