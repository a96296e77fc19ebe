"""Cosmos: a trace and a snapshot every ten steps of a resumed job, and the last events on an OOM."""

import sys

import torch
import vramscope
from torch import nn

folder = sys.argv[1] if len(sys.argv) > 1 else "profile"
device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
global_step = 9  # From a checkpoint.

with vramscope.profile(
    folder, every=10, first_step=global_step, ranks=[0], also=["trace", "snapshot"], keep_events=100_000
) as profiler:
    for _ in range(global_step, 25):
        model(torch.randn(64, 256, device=device)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        profiler.step()

print(*sorted(profiler.paths), sep="\n")
