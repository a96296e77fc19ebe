"""Lets a node run many times without a trace of it in the caller's tensors."""

import itertools
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx.node import map_aggregate
from torch.utils._pytree import tree_leaves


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


def stand_in(value: Any) -> Any:
    """Shares an input's memory, but not its shape or its place in autograd."""
    return value.data.requires_grad_(value.requires_grad) if type(value) is torch.Tensor else value


class Backups:
    """Of the caller's tensors, made just before a node writes to one."""

    def __init__(self, module: torch.nn.Module, inputs: Any) -> None:
        tensors = itertools.chain(tensors_in(inputs), module.parameters(), module.buffers())
        self._unsaved = {tensor.untyped_storage().data_ptr() for tensor in tensors if _is_plain(tensor)}
        self._saved: list[tuple[torch.UntypedStorage, torch.Tensor]] = []

    def save(self, tensors: Iterable[torch.Tensor]) -> None:
        for storage in (tensor.untyped_storage() for tensor in tensors if _is_plain(tensor)):
            if storage.data_ptr() in self._unsaved and storage.nbytes() > 0:
                self._unsaved.remove(storage.data_ptr())
                # Outside PyTorch's allocator, so that it does not count.
                copy = torch.frombuffer(bytearray(storage.nbytes()), dtype=torch.uint8)
                self._saved.append((storage, copy.copy_(_bytes_of(storage))))

    def restore(self) -> None:
        for storage, copy in self._saved:
            _bytes_of(storage)[: len(copy)].copy_(copy)
