"""Blocks in four ways, and calls one operator after each."""

import os
import select
import threading
import time

import torch

torch.nn.Linear(2, 2)(torch.ones(2))
for block in (
    lambda *_: time.sleep(0.5),
    lambda reader, _: os.read(reader, 1),
    lambda reader, _: select.select([reader], [], []),
    lambda _, waker: waker.join(),
):
    reader, writer = os.pipe()
    waker = threading.Timer(0.1, os.write, [writer, b"x"])
    waker.start()
    block(reader, waker)
    torch.ones(2).cumsum(0)
