from typing import Any

import triton
import triton.language as tl
from torch import Tensor

BLOCK = 1024


# Triton reads the annotations, and knows only its own.
@triton.jit  # type: ignore[untyped-decorator]
def double_kernel(values, block: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    places = values + tl.program_id(0) * block + tl.arange(0, block)
    tl.store(places, 2 * tl.load(places))


def double_in_place(values: Tensor) -> None:
    """The number of values must be a multiple of BLOCK."""
    launch: Any = double_kernel[(values.numel() // BLOCK,)]
    launch(values, block=BLOCK)
