#!/usr/bin/env python3
"""on_standin.py PROGRAM [ARGUMENT...]: runs `PROGRAM PID ARGUMENT...` beside a job on the stand-in GPU."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import Job, standin_environments

# The stand-in has no cuBLAS, so the layers multiply by the element.
JOB = """
import ctypes, torch
class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1024))
    def forward(self, x):
        return x + torch.sigmoid(x * self.weight)
model = torch.nn.Sequential(*(Layer() for _ in range(32))).cuda()
optimizer, side = torch.optim.AdamW(model.parameters()), torch.cuda.Stream()
def step():
    with torch.cuda.stream(side):
        batch = torch.ones(64, 1024).cuda().cos()
    torch.cuda.current_stream().wait_stream(side)
    model(batch).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    torch.cuda.synchronize()
step()
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.
print("null", flush=True)
while True:
    step()
"""

with tempfile.TemporaryDirectory() as folder:
    job_env, viewer_env = standin_environments(Path(folder) / "state")
    with Job([sys.executable, "-c", JOB], job_env) as job:
        sys.exit(subprocess.call([sys.argv[1], str(job.pid), *sys.argv[2:]], env=os.environ | viewer_env))
