"""Steps on the stand-in GPU with planted costs."""

import ctypes

import torch
from serving import serve

standin = ctypes.CDLL(None)
weight = torch.nn.Parameter(torch.ones(1024, device="cuda"))
optimizer = torch.optim.SGD([weight], lr=0)


def train(steps, batch):
    for _ in range(steps):
        standin.standin_slow_next_kernel(40)
        on_gpu = batch()
        with torch.cuda.nvtx.range("<loss>"):
            loss = (weight * on_gpu).sum()
        loss.backward()
        optimizer.step()
        torch.cuda.current_stream().synchronize()


def copy(is_pinned):
    batch = torch.ones(1024, pin_memory=is_pinned)
    train(5, lambda: batch.cuda(non_blocking=True))  # copy


def compute():
    train(25, lambda: torch.ones(1024, device="cuda"))


def replay():
    values, graph = torch.ones(1024, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.exp_()  # captured
        values.sin_()
    train(5, lambda: graph.replay() or values)


serve(globals())
