"""`hang_job.py FAULT`: trains, on gloo if it is a rank, until rank 1 meets the fault. Prints a line then."""

import contextlib
import datetime
import multiprocessing
import os
import queue
import re
import signal
import socket
import sys
import threading
import time

import torch
import torch.distributed as dist
from serving import allow_any_tracer

FAULT, AT_STEP = sys.argv[1], 12
RANK = int(os.environ.get("RANK", 1))


def announce():
    print(os.getpid(), flush=True)


def meets(fault, step):
    return (fault, RANK, step) == (FAULT, 1, AT_STEP)


def tokenise():
    end = time.monotonic() + 0.03
    while time.monotonic() < end: sum(range(2000))  # slow  # fmt: skip  # noqa: E701


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 10**7

    def __getitem__(self, index):
        if meets("loader", index):
            announce()
            threading.Event().wait()  # loader
        if meets("long_batch", index):
            announce()
            for _ in range(1000):
                tokenise()
        if FAULT == "slow_worker":
            tokenise()
        return torch.ones(8, 16)


def match_for_ever():
    announce()
    re.match(r"(a+)+$", "a" * 64 + "b")  # gil


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def monitor():
    """Its operators are no progress."""
    while True:
        torch.ones(4).norm().item()
        time.sleep(0.3)


def time_out():
    """Rank 0 stays away from a collective of a group of its own, and the others catch the error."""
    dist.barrier()
    group = dist.new_group(timeout=datetime.timedelta(seconds=4))
    if RANK != 0:
        with contextlib.suppress(RuntimeError):
            dist.all_reduce(torch.ones(1), group=group)


def restart():
    """The new group has the old one's name, and counts its calls from the start."""
    store, size = dist.PrefixStore("again", dist.distributed_c10d._get_default_store()), dist.get_world_size()
    dist.destroy_process_group()
    dist.init_process_group("gloo", store=store, rank=RANK, world_size=size)


def go_wrong(step):
    if (FAULT, step) == ("after_timeout", 2):
        time_out()
    if (FAULT, step) in (("after_restart", AT_STEP - 3), ("at_restart", AT_STEP)):
        restart()
    if any(meets(fault, step) for fault in ("after_timeout", "after_restart", "at_restart")):
        announce()
        threading.Event().wait()  # later
    if (FAULT, step) == ("caught", AT_STEP):
        time_out()
        if RANK == 1:
            announce()
        time.sleep(1000)  # caught
    if meets("gil", step):
        threading.Thread(target=match_for_ever, name="matcher", daemon=True).start()
        time.sleep(0.2)
    if meets("dead_worker", step):
        results, worker = multiprocessing.Queue(), multiprocessing.Process(target=die)
        worker.start()
        announce()
        results.get()  # dead_worker
    if meets("queue", step):
        threading.Thread(target=monitor, daemon=True).start()
        announce()
        queue.Queue().get()  # queue
    if FAULT == "slow":
        tokenise()
    if FAULT in ("slow", "slow_worker", "healthy") and meets(FAULT, step):
        announce()


def train():
    model = torch.nn.Linear(16, 16)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    workers = int(FAULT in ("loader", "slow_worker", "long_batch") and RANK == 1)
    for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), None, num_workers=workers)):
        go_wrong(step)
        model(batch).sum().backward()
        if meets("skipped", step):
            announce()
            dist.barrier()  # skipped
        elif dist.is_initialized():
            dist.all_reduce(model.weight.grad)  # all_reduce
        optimizer.step()
        optimizer.zero_grad()
        if FAULT == "server" and step == AT_STEP:
            return


def update(model):
    model(torch.ones(16)).sum().backward()


def fit():
    """Nothing in this loop itself says that it trains."""
    model = torch.nn.Linear(16, 16)
    for _ in range(3):
        update(model)
        announce()
        threading.Event().wait()  # fit


def serve():
    with socket.create_server(("127.0.0.1", 0)) as server:
        announce()
        server.accept()  # server


if __name__ == "__main__":
    allow_any_tracer()
    torch.set_num_threads(1)
    if "RANK" in os.environ:
        timeout = datetime.timedelta(seconds=int(os.environ.get("TIMEOUT", 600)))
        dist.init_process_group("gloo", timeout=timeout)
    fit() if FAULT == "fit" else train()
    serve()
