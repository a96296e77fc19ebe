"""Data-parallel training in which one rank dawdles and one holds more. It writes Cosmos's layout."""

import os
import sys
import time
from pathlib import Path

import torch
from torch import distributed, nn

folder, slow_rank, heavy_rank = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
distributed.init_process_group("gloo")
rank = distributed.get_rank()
model = nn.parallel.DistributedDataParallel(nn.Linear(64, 64))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)


def write(profiler):
    path = folder / f"iteration_{profiler.step_num}/rank{rank}_trace.json.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    profiler.export_chrome_trace(str(path))


schedule = torch.profiler.schedule(wait=0, warmup=2, active=4)
with torch.profiler.profile(schedule=schedule, on_trace_ready=write, profile_memory=True) as profiler:
    for step in range(12):
        time.sleep(0.7 if rank == slow_rank and step >= 6 else 0.5)
        model(torch.ones(4096 if rank == heavy_rank else 64, 64)).sum().backward()
        optimizer.step()
        profiler.step()
distributed.barrier()
os._exit(0)
