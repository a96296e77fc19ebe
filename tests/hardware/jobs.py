"""Ordinary jobs for a real GPU. Each scenario sets itself up and returns its step. Needs transformers."""

import itertools
import select
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.profiler import record_function

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e/jobs"))
from serving import serve

DEVICE = "cuda"
MIB = 1 << 20
WARM_UP_STEPS = 4
prepared = []


def small_gpt2(layers=12):
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=layers)).to(DEVICE).train()


def language_training(model, shape=(16, 512), after=lambda loss: None):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    tokens = torch.randint(5000, shape, device=DEVICE)

    def step():
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        after(loss)

    return step


def gpt2():
    return language_training(small_gpt2())


def short_gpt2():
    return language_training(small_gpt2(2), (8, 512))


def checkpointing():
    model = small_gpt2(4)
    model.gradient_checkpointing_enable()
    return language_training(model, (8, 512))


def leak():
    history = []
    return language_training(
        small_gpt2(2), (8, 512), lambda loss: history.append(loss.detach().repeat(MIB // 2))
    )


def generate():
    model = small_gpt2(4).eval().bfloat16()
    prompt = torch.randint(5000, (4, 32), device=DEVICE)
    return lambda: model.generate(prompt, min_new_tokens=8, max_new_tokens=8, pad_token_id=0)


def join_a_group_of_one():
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)


def ddp():
    join_a_group_of_one()
    return language_training(nn.parallel.DistributedDataParallel(small_gpt2(2)), (8, 512))


def fsdp():
    from torch.distributed.fsdp import fully_shard

    join_a_group_of_one()
    model = small_gpt2(2)
    for module in [*model.transformer.h, model]:
        fully_shard(module)
    return language_training(model, (8, 512))


def plain_training(model, batches, after=lambda loss: None):
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-5, momentum=0.9)

    def step():
        loss = model(next(batches).to(DEVICE, non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        after(loss)

    return step


def perceptron(width, layers=4):
    blocks = (nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width)) for _ in range(layers))
    return nn.Sequential(*blocks).to(DEVICE)


def same_batch(*shape):
    return itertools.repeat(torch.randn(shape, device=DEVICE))


class Pictures(torch.utils.data.Dataset):
    def __init__(self, delay):
        self.delay = delay

    def __len__(self):
        return 1_000_000

    def __getitem__(self, index):
        if self.delay:
            time.sleep(self.delay)
        return torch.full((3, 128, 128), index % 7.0)


def convolutions(delay=0):
    blocks = (
        nn.Sequential(nn.Conv2d(channels, 128, 3, padding=1), nn.BatchNorm2d(128), nn.ReLU())
        for channels in (3, 128, 128, 128)
    )
    loader = torch.utils.data.DataLoader(Pictures(delay), batch_size=32, num_workers=2, pin_memory=True)
    return plain_training(nn.Sequential(*blocks).to(DEVICE), iter(loader))


def slow_loader():
    return convolutions(delay=0.004)


def tiny_operators():
    return plain_training(perceptron(32, 16), same_batch(8, 32))


def synchronising():
    model = perceptron(1024, 8)
    return plain_training(
        model, same_batch(256, 1024), lambda _: [p.norm().item() for p in model.parameters()]
    )


def compiled(mode=None):
    return plain_training(torch.compile(perceptron(2048), mode=mode), same_batch(4096, 2048))


def compiled_graphs():
    return compiled("reduce-overhead")


def prepare(name):
    torch.manual_seed(0)
    prepared.append(globals()[name]())
    for _ in range(WARM_UP_STEPS):
        prepared[0]()
    torch.accelerator.synchronize()


def work_until_asked():
    while not select.select([sys.stdin], [], [], 0)[0]:
        prepared[0]()


def measure(label, steps):
    """Returns the allocator's own figures for a range of that name."""
    torch.accelerator.synchronize()
    torch.cuda.reset_peak_memory_stats()
    with record_function(label):
        for _ in range(steps):
            prepared[0]()
        torch.accelerator.synchronize()
    stats = torch.cuda.memory_stats()
    after = {kind: stats[f"{kind}_bytes.all.current"] for kind in ("allocated", "active", "reserved")}
    return {"peak_allocated": stats["allocated_bytes.all.peak"], "after": after}


def profile(path, labels, steps):
    with torch.profiler.profile(record_shapes=True) as profiler:
        for label in labels:
            measure(label, steps)
        time.sleep(0.1)  # Kineto drops a kernel that its clock puts after the end.
    profiler.export_chrome_trace(path)


def fill_the_device():
    """Returns PyTorch's own message."""
    kept = []
    try:
        while True:
            prepared[0]()
            kept.append(torch.empty(4096 * MIB, dtype=torch.uint8, device=DEVICE))
    except torch.OutOfMemoryError as error:
        return str(error)


if __name__ == "__main__":
    serve(globals())
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
