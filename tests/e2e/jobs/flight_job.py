"""`flight_job.py FOLDER`: rank 1 stays away from an all_reduce, and each rank dumps its flight recorder."""

import contextlib
import datetime
import os
import sys
import time
from pathlib import Path

os.environ["TORCH_FR_BUFFER_SIZE"] = "100"

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

dist.init_process_group("gloo")
rank, folder = dist.get_rank(), Path(sys.argv[1])
# A timeout that the job gets over stays in the log, and must not count.
side = dist.new_group()
side.set_timeout(datetime.timedelta(seconds=0.3))
if rank != 0:
    with contextlib.suppress(RuntimeError):
        dist.all_reduce(torch.ones(1), group=side)
for _ in range(10):
    dist.all_reduce(torch.ones(8))
if rank != 1:
    work = dist.all_reduce(torch.ones(8), async_op=True)
time.sleep(0.5)
for form, dump in (("pickle", c10d._dump_fr_trace), ("json", c10d._dump_fr_trace_json)):
    (folder / form).mkdir(exist_ok=True)
    (folder / form / f"trace_{rank}{'.json' * (form == 'json')}").write_bytes(dump())
while len(list(folder.glob("*/*"))) < 6:
    time.sleep(0.05)
time.sleep(0.2)
os._exit(0)
