"""Two gloo ranks, started as well-known programs start theirs. It knows nothing of vramscope.

Arguments: how, and a folder. They train for four steps, or while the folder has a file named "go".
"""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import torch
from serving import allow_any_tracer
from torch import distributed, nn

how, folder = sys.argv[1], Path(sys.argv[2])
torch.set_num_threads(1)
torch.optim.SGD([nn.Parameter()], lr=0.1)  # Its imports are slow, so a forked rank should inherit them.


def train(rank):
    allow_any_tracer()
    model = nn.Linear(64, 64)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    if how == "late":  # Rank 1 is the first to work, before anything tells its number.
        time.sleep(1.5 * (1 - rank))
        model(torch.ones(64)).sum().backward()
        optimizer.step()
    distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    (folder / f"ready{rank}").write_text(str(os.getpid()))
    step, goes_on = 0, torch.ones(1)
    while goes_on:
        with torch.profiler.record_function(f"step {step}"):
            model(torch.ones(64)).sum().backward()
        optimizer.step()
        time.sleep(0.1)
        step += 1
        goes_on.fill_(step < 4 or (folder / "go").exists())
        distributed.broadcast(goes_on, 0)
    distributed.destroy_process_group()  # Or gloo's threads can abort a Python that is exiting.


def run_forked(function, arguments):
    workers = [
        multiprocessing.get_context("fork").Process(target=function, args=(each,)) for each in arguments
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def train_alone(_):
    optimizer = torch.optim.SGD([nn.Parameter()], lr=0.1)
    for _ in range(3):
        optimizer.step()


def count_threads(_):
    nn.Linear(512, 512)(torch.ones(512))
    print(len(os.listdir("/proc/self/task")), flush=True)


if how in ("fork", "late"):  # As vLLM does by default.
    run_forked(train, [0, 1])
elif how == "loader":
    data = torch.ones(100_000)
    time.sleep(0.5)
    run_forked(train, [0, 1])
elif how == "sweep":
    run_forked(train_alone, [0, 1])
elif how == "helpers":
    run_forked(count_threads, [0])
    list(torch.utils.data.DataLoader(range(2), num_workers=1, collate_fn=lambda _: torch.ones(1).tanh()))
elif how == "title":  # Under torchrun.
    import setproctitle

    setproctitle.setproctitle("worker")
    train(int(os.environ["RANK"]))
elif "LOCAL_RANK" in os.environ:
    train(int(os.environ["LOCAL_RANK"]))
else:  # Lightning's first rank starts the others, and sets no RANK.
    os.environ |= {"LOCAL_RANK": "0", "NODE_RANK": "0", "WORLD_SIZE": "2"}
    with subprocess.Popen([sys.executable, *sys.argv], env=os.environ | {"LOCAL_RANK": "1"}):
        train(0)
