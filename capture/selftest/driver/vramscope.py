"""The `vramscope` command, used as anyone would use it."""

import contextlib
import json
import signal
import subprocess
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from driver.child import Child, describe_status
from driver.job import Job
from driver.trace import Trace
from driver.verdict import Broken, Failed

COMMAND_SECONDS = 60


class Vramscope:
    def __init__(self, program: str, environment: Mapping[str, str]) -> None:
        self.program = program
        self.environment = environment

    def output(self, *arguments: str | Path) -> str:
        title = f"vramscope {arguments[0]}"
        try:
            done = subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=self.environment,
                timeout=COMMAND_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Failed(f"{title} was still running after {COMMAND_SECONDS} s") from None
        if done.returncode != 0:
            raise Failed(f"{title} ended with {describe_status(done.returncode)}", done.stderr.splitlines())
        return done.stdout

    @contextlib.contextmanager
    def attached(self, job: Job, output: Path, *options: str) -> Iterator[Child]:
        """Enters once it says that it records, and leaves once it has detached as on Ctrl-C."""
        command = [self.program, "attach", str(job.pid), "-o", str(output), "--json", *options]
        recorder = Child("vramscope attach", command, self.environment, output.with_suffix(".log"))
        job.captures += 1
        try:
            recorder.read("attaching", COMMAND_SECONDS)
            yield recorder
            recorder.send_signal(signal.SIGINT)
            if (status := recorder.wait("detaching", COMMAND_SECONDS)) != 0:
                raise recorder.ended("detaching", status)
        except Broken as error:
            # If the job has died or hangs, that is the news.
            if not job.is_closed:
                try:
                    job.call("is_usable", activity="being captured", seconds=10)
                except Broken as loss:
                    raise Broken(loss.message, [*loss.details, error.message, *error.details]) from None
            raise
        finally:
            recorder.close()


class Recording:
    def __init__(self, vramscope: Vramscope, path: Path) -> None:
        self._vramscope = vramscope
        self.path = path

    @cached_property
    def summary(self) -> Any:
        return json.loads(self._vramscope.output("summary", self.path, "--json"))

    @cached_property
    def diagnosis(self) -> Any:
        return json.loads(self._vramscope.output("diagnose", self.path, "--json"))

    @property
    def notes(self) -> list[str]:
        return list(self.summary["warnings"])

    def has_notice(self, code: str) -> bool:
        return code in json.loads(self._vramscope.output("calls", self.path))["notice_codes"]

    @cached_property
    def trace(self) -> Trace:
        converted = Path(self._vramscope.environment["TMPDIR"]) / "converted.json"
        self._vramscope.output("convert", self.path, "-o", converted)
        return Trace(converted)

    def ranges_with_memory(self, device: str) -> list[Any]:
        return list(json.loads(self._vramscope.output("calls", self.path, "--device", device))["ranges"])
