"""What a job can tell any viewer. Without one, these do nothing."""

import ctypes
import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _native

Function = TypeVar("Function", bound=Callable[..., Any])


def _agent() -> ctypes.CDLL | None:
    # A call of ours would break the graph.
    if "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling():
        return None
    return _native.loaded_agent()


def step() -> None:
    """Ends a step. A recording that has these takes its steps from them."""
    if agent := _agent():
        agent.vramscope_step()


def mark(name: str) -> None:
    """Names this moment, on the memory plot."""
    if agent := _agent():
        agent.vramscope_mark(name.encode(errors="replace"))


class named_range:
    """Names a stretch of the timeline: a `with` block, or each call of a function or coroutine."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        import torch

        self._range: Any = torch.profiler.record_function(self._name)
        self._range.__enter__()  # type: ignore[no-untyped-call]

    def __exit__(self, *outcome: object) -> None:
        self._range.__exit__(*outcome)

    def __call__(self, function: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with named_range(self._name):
                return function(*args, **kwargs)

        async def call_and_wait(*args: Any, **kwargs: Any) -> Any:
            with named_range(self._name):
                return await function(*args, **kwargs)

        wrapper = call_and_wait if inspect.iscoroutinefunction(function) else call
        return cast(Function, functools.wraps(function)(wrapper))


def allow_attach() -> int:
    """Lets `vramscope attach` reach this process without ptrace, and returns its id.

    Only the same user and root can connect. Until one does, it costs one sleeping thread.
    """
    _native.load_agent()
    return os.getpid()
