"""The thread's settings, which a graph can change and which change what a node does."""

import contextlib
from collections.abc import Hashable, Iterator

import torch

_DEVICES = ("cpu", "cuda")


def _autocast() -> tuple[tuple[bool, torch.dtype], ...]:
    return tuple((torch.is_autocast_enabled(device), torch.get_autocast_dtype(device)) for device in _DEVICES)


def _autocast_depth() -> int:
    torch.autocast_increment_nesting()
    return torch.autocast_decrement_nesting()


def current() -> Hashable:
    return torch.is_grad_enabled(), torch.is_inference_mode_enabled(), _autocast()


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    """For a graph that fails between the node that sets one and the node that puts it back."""
    autocast, depth = _autocast(), _autocast_depth()
    try:
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            yield
    finally:
        for device, (is_enabled, dtype) in zip(_DEVICES, autocast, strict=True):
            torch.set_autocast_enabled(device, is_enabled)
            torch.set_autocast_dtype(device, dtype)
        while _autocast_depth() > depth:
            torch.autocast_decrement_nesting()


@contextlib.contextmanager
def without_cast_cache() -> Iterator[None]:
    """Or a rehearsal would leave the real run no weights to cast."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(was_enabled)
