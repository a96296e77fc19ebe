"""Holds memory in ways that a census must name. Each call gives the bytes by the end of their path."""

import ctypes
from typing import Any

import torch

MIB = 1 << 20


class Planted:
    def __init__(self, device: str) -> None:
        def mebibytes(count: int) -> torch.Tensor:
            return torch.ones(count * MIB // 4, device=device)

        self.planted_list = [mebibytes(1).view(-1, 4)[0] for _ in range(3)]
        self.planted_weight = mebibytes(1).requires_grad_()
        self.planted_weight.grad = mebibytes(1)
        self.planted_loss = (self.planted_weight * mebibytes(1)).sum()

    def __call__(self) -> dict[str, Any]:
        return {
            "owners": {
                "planted_list[*]": 3 * MIB,
                "planted_weight.grad": MIB,
                "planted_loss → autograd graph": MIB,
            }
        }


class PlantedOnGpu(Planted):
    """Each call also replaces a block that it has from the driver itself, as a library would."""

    def __init__(self) -> None:
        super().__init__("cuda")
        self._driver, self._block = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64()

    def __call__(self) -> dict[str, Any]:
        size = 6 * MIB
        if self._block:
            self._driver.cuMemFree_v2(self._block)
        if error := self._driver.cuMemAlloc_v2(ctypes.byref(self._block), ctypes.c_size_t(size)):
            raise RuntimeError(f"cuMemAlloc failed with error {error}")
        return {**super().__call__(), "library_bytes": size}
