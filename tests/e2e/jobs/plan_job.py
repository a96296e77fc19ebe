"""Trains a model of plan_models.py with the changes that a plan predicts, and gives the real peaks."""

import contextlib
import fnmatch
import functools
import gc
import json
import os
import sys

import plan_models
import torch
from serving import serve
from torch.utils.checkpoint import checkpoint as recompute

# The stand-in has no cuDNN, so convolutions and attention use PyTorch's own kernels.
torch.backends.cudnn.enabled = False
torch.backends.cuda.enable_cudnn_sdp(False)

kept_networks = []


def eight_bit(parameters):
    import bitsandbytes

    return bitsandbytes.optim.AdamW8bit(parameters)


OPTIMIZERS = {
    "sgd": functools.partial(torch.optim.SGD, lr=1e-4),
    "momentum": functools.partial(torch.optim.SGD, lr=1e-4, momentum=0.9),
    "adamw": torch.optim.AdamW,
    "fused": functools.partial(torch.optim.AdamW, fused=True),
    "8bit": eight_bit,
}


def outermost(model, globs):
    found = {}
    for path, module in model.named_modules():
        is_inside = any(path.startswith(f"{outer}.") for outer in found)
        if not is_inside and any(fnmatch.fnmatchcase(path, glob) for glob in globs):
            found[path] = module
    return found.values()


def shard(model, globs):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh("cpu", (torch.distributed.get_world_size(),))
    for module in [*outermost(model, globs), model]:
        fully_shard(module, mesh=mesh)


def train(model, batch, sequence=64, steps=3, device="cuda", optimizer="adamw", checkpoint=(), **changes):
    network, make_batch, run = getattr(plan_models, model)()
    network.to(device).train()
    if changes.get("keep"):  # These runs are brief, and a module that dies before it is named has no path.
        kept_networks.append(network)
    for module in outermost(network, checkpoint):
        module.forward = functools.partial(recompute, module.forward, use_reentrant=False)
    if "units" in changes:
        shard(network, changes["units"])
    stepper = OPTIMIZERS[optimizer]([each for each in network.parameters() if each.requires_grad])
    dataset = make_batch(changes["dataset"], sequence).to(device) if "dataset" in changes else None
    leaked = []
    for length in changes.get("lengths", [sequence] * steps):
        if dataset is None:
            inputs = make_batch(batch, length).to(device)
        else:
            inputs = dataset[torch.randint(len(dataset), (batch,), device=device)]
        with torch.autocast(device, torch.bfloat16, enabled=changes.get("precision") == "bf16"):
            output, loss = run(network, inputs)  # line: forward
        if changes.get("drop"):
            del output
        loss.backward()
        stepper.step()
        stepper.zero_grad()
        if "leak" in changes:
            leaked.append(torch.empty(changes["leak"], dtype=torch.uint8, device=device))


def reset(settings="", history=False):
    kept_networks.clear()
    gc.collect()
    torch.cuda.init()
    torch._C._cuda_clearCublasWorkspaces()
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() == 0
    torch._C._accelerator_setAllocatorSettings(settings or "expandable_segments:False")
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.memory._record_memory_history(None)
    if history:
        torch.cuda.memory._record_memory_history(stacks="python", clear_history=True)


def run(options):
    fits = False
    with contextlib.suppress(torch.OutOfMemoryError):
        train(**options)
        fits = True
    allocated, reserved = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    return {"fits": fits, "peak_allocated": allocated, "peak_reserved": reserved}


def dump(path):
    torch.cuda.memory._dump_snapshot(path)


if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    train(**json.loads(sys.argv[1]))
    torch.distributed.destroy_process_group()
elif len(sys.argv) > 1:
    train(**json.loads(sys.argv[1]))
else:
    serve(globals())
