import os
import signal
from collections.abc import Iterable
from types import FrameType, TracebackType
from typing import Any, Literal

from . import _native
from ._native import Error, StrPath, log
from ._ranks import RankChoice, rank_and_world_size
from ._recorder import Level, Recorder
from ._wandb import log_to_wandb, require_wandb

Extra = Literal["trace", "snapshot", "html", "kernels"]

_folders: set[str] = set()  # The folders that this process has recorded to.


class profile:
    """Records the steps inside a `with` block to `folder`, which may be at s3://.

    With no schedule, the whole block goes to `folder/rankR.vrs`. Otherwise each window goes to
    `folder/iteration_N/rankR.vrs`, where N steps are done at its end. The options are those of
    `vramscope record`.

    Impossible options raise on entering the block. After that, faults are only logged, and the job's own
    exceptions pass through.
    """

    def __init__(
        self,
        folder: StrPath,
        *,
        every: int | None = None,
        active: int | None = None,
        skip: int | None = None,
        repeat: int | None = None,
        first_step: int | None = None,
        memory_every: int | None = None,
        memory_active: int | None = None,
        memory_skip: int | None = None,
        keep_events: int | None = None,
        keep_steps: int | None = None,
        on_demand: bool = False,
        trigger_file: StrPath | None = None,
        trigger_signal: int | None = None,
        ranks: int | str | Iterable[int] | None = None,
        level: Level = "operators",
        budget: float | None = None,
        census: bool = True,
        also: Iterable[Extra] = (),
        count_optimizer_steps: bool = False,
        wandb: bool = False,
        enabled: bool = True,
    ) -> None:
        self.paths: list[str] = []
        """The files that are finished. All of them, after the block."""
        self._folder = _native.location(folder)
        self._has_windows = on_demand or any(
            option is not None
            for option in (every, memory_every, keep_events, keep_steps, trigger_file, trigger_signal)
        )
        self._options: dict[str, object] = {
            "every": every,
            "active": active,
            "skip": skip,
            "repeat": repeat,
            "first-step": first_step,
            "memory-every": memory_every,
            "memory-active": memory_active,
            "memory-skip": memory_skip,
            "keep-events": keep_events,
            "keep-steps": keep_steps,
            "trigger-file": trigger_file and _native.location(trigger_file),
            "level": level,
            "budget": budget,
            "also": (also if isinstance(also, str) else ",".join(also)) or None,
        }
        self._takes_censuses = census
        self._active = active or 1
        self._ranks = RankChoice(ranks)
        self._trigger_signal = trigger_signal
        self._counts_calls = not count_optimizer_steps
        self._logs_to_wandb = wandb
        self._is_enabled = enabled
        self._recorder: Recorder | None = None
        self._earlier_handler: Any = None

    def _arguments(self, rank: int) -> list[str]:
        arguments = [f"--{name}={value}" for name, value in self._options.items() if value is not None]
        if not self._takes_censuses:
            arguments.append("--no-census")
        if not self._has_windows:
            if self._options["budget"] is not None and self._counts_calls:
                arguments.append("--explicit-steps")
            # Left to itself, the recorder would take the rank from the environment that the job started with.
            return [*arguments, "-o", f"{self._folder.rstrip('/')}/rank{rank}.vrs"]
        arguments += ["-o", self._folder, f"--rank={rank}", "--trigger-signal=USR1"]
        return [*arguments, "--explicit-steps"] if self._counts_calls else arguments

    def __enter__(self) -> "profile":
        if not self._is_enabled:
            return self
        rank, world_size = rank_and_world_size()
        if world_size is not None:
            self._ranks.require_within(world_size)
        logs = self._logs_to_wandb and rank == 0
        if logs:
            require_wandb()
        # On every rank, since the signal would otherwise end those that do not record.
        if self._trigger_signal is not None:
            self._earlier_handler = signal.signal(self._trigger_signal, self._on_signal)
        try:
            if rank in self._ranks:
                if not self._has_windows:
                    _make_folder(self._folder)
                self._recorder = Recorder(self._arguments(rank), _log_recording if logs else None)
                self.paths = self._recorder.paths
                if self._folder in _folders and not self._options["first-step"]:
                    log.warning(
                        "vramscope: this block will replace the files that an earlier one wrote to %s. Give "
                        "first_step, or another folder.",
                        self._folder,
                    )
                _folders.add(self._folder)
        except BaseException:
            self._restore_handler()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        recorder, self._recorder = self._recorder, None
        is_orderly = isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code)
        if recorder is not None:
            recorder.finish(has_failed=error is not None and not is_orderly)
        if self._is_enabled:
            self._restore_handler()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._recorder is not None:
            self._recorder.send_signal(signal.SIGUSR1)

    def _restore_handler(self) -> None:
        if self._trigger_signal is not None:
            signal.signal(self._trigger_signal, self._earlier_handler or signal.SIG_DFL)

    def step(self) -> None:
        """Ends a step. Before a window, it waits for the state that the window starts from."""
        if self._recorder is not None and self._counts_calls and (agent := _native.loaded_agent()):
            agent.vramscope_step()

    def trigger(self) -> None:
        """Records the `active` steps after this one, on this rank."""
        if not self._has_windows:
            log.warning("vramscope: the whole block is being recorded. For trigger(), give on_demand=True.")
        elif self._recorder is not None and (agent := _native.loaded_agent()):
            agent.vramscope_record_steps(self._active)


def _make_folder(folder: str) -> None:
    try:
        if not folder.startswith("s3://"):
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise Error(
            f"Cannot write to the folder {folder}: {error.strerror}. Choose one that you can write to."
        ) from error


def _log_recording(path: str) -> None:
    try:
        if path.endswith(".vrs") and not log_to_wandb(path):
            log.warning("vramscope: did not log %s to Weights & Biases: no run is active.", path)
    except Exception as error:
        log.warning("vramscope: did not log %s to Weights & Biases: %s", path, error)
