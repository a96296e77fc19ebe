"""lingua: two steps of memory, then two of kernels, once; and their utilisation."""

import sys

import torch
import vramscope
from torch import nn

folder = sys.argv[1] if len(sys.argv) > 1 else "profiling"
device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.TransformerEncoderLayer(64, 4, 256, batch_first=True).to(device)
optimizer = torch.optim.AdamW(model.parameters())

# Add wandb=True to send each report to the active run. `touch profiling/trigger` asks for another window.
with vramscope.profile(
    folder,
    memory_skip=10,
    skip=12,
    every=2,
    active=2,
    repeat=1,
    level="full",
    also=["trace", "snapshot", "html", "kernels"],
) as profiler:
    for _ in range(20):
        model(torch.randn(8, 32, 64, device=device)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        profiler.step()

summary = vramscope.load(f"{folder}/iteration_14/rank0.vrs").summary
print(f"Step time (ms): {summary['step_ns'] / 1e6:.2f}")
for key in ("tflop_per_step", "tflops", "hfu", "mfu"):
    print(f"{key}: {summary['utilisation'][key]}")
