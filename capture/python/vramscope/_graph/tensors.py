"""Lets a node run many times without a trace of it in the caller's tensors."""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.fx.node import map_aggregate
from torch.utils._pytree import tree_leaves

from .._native import OptionError


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _is_plain(tensor: torch.Tensor) -> bool:
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_meta)
    )


def _bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def _copy_of(tensor: torch.Tensor) -> torch.Tensor:
    if not _is_plain(tensor) or (tensor.is_contiguous() and tensor.storage_offset() == 0):
        return tensor.clone()
    # clone() would change the strides, and so what the node does.
    storage = _bytes_of(tensor.untyped_storage()).clone().untyped_storage()
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def with_copies(arguments: Any, originals: Iterable[torch.Tensor]) -> Any:
    copies = {id(tensor): _copy_of(tensor) for tensor in originals}
    return map_aggregate(arguments, lambda value: copies.get(id(value), value)) if copies else arguments


def version_of(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def are_same(tensor: torch.Tensor, copy: torch.Tensor) -> bool:
    """By content, because collectives and custom kernels write without counting a version."""
    return _is_plain(tensor) and tensor.stride() == copy.stride() and torch.equal(tensor, copy)


class _Alias(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.data


def stand_in(value: Any) -> Any:
    """Shares an input's memory, but not its shape or its place in autograd."""
    # torch.compile gives its backends symbolic numbers.
    if isinstance(value, torch.SymInt | torch.SymFloat):
        return value.node.hint
    if isinstance(value, FakeTensor) or (isinstance(value, torch.Tensor) and value.is_meta):
        raise OptionError("profile_graph needs real tensors, and was given fake or meta ones.")
    if type(value) is not torch.Tensor:
        return value
    leaf = value.data.requires_grad_(value.requires_grad)
    return leaf if value.is_leaf else _Alias.apply(leaf)


def _restore(storage: torch.UntypedStorage, copy: torch.Tensor) -> None:
    if storage.nbytes() == len(copy):  # Otherwise it has been released, as sharded parameters are.
        _bytes_of(storage).copy_(copy)


class Backups(contextlib.ExitStack):
    """Puts back what is the caller's. A tensor's content is saved just before a node writes to it."""

    def __init__(self, module: torch.nn.Module, inputs: Any) -> None:
        super().__init__()
        tensors = itertools.chain(tensors_in(inputs), module.parameters(), module.buffers())
        self._unsaved = {tensor.untyped_storage().data_ptr() for tensor in tensors if _is_plain(tensor)}
        for generator in (leaf for leaf in tree_leaves(inputs) if isinstance(leaf, torch.Generator)):
            self.callback(generator.set_state, generator.get_state())

    def save(self, tensors: Iterable[torch.Tensor]) -> None:
        for tensor in filter(_is_plain, tensors):
            storage = tensor.untyped_storage()
            if storage.data_ptr() not in self._unsaved or storage.nbytes() == 0:
                continue
            self._unsaved.remove(storage.data_ptr())
            # Outside PyTorch's allocator, so that it does not count.
            copy = torch.frombuffer(bytearray(storage.nbytes()), dtype=torch.uint8)
            self.callback(_restore, storage, copy.copy_(_bytes_of(storage)))
            # A backward pass that is still to come would refuse a tensor whose version has changed.
            if not tensor.is_inference():
                self.enter_context(torch.autograd.grad_mode._unsafe_preserve_version_counter(tensor))
