#!/usr/bin/env python3
"""Real models, to record and look at: `vramscope record -o run.vrs -- python models.py NAME`. Needs
transformers and torchvision. Start ddp and fsdp with torchrun."""

import sys

import torch


def gpt2():
    import transformers

    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").train()


def fine_tune(model, steps=10):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    for _ in range(steps):
        tokens = torch.randint(5000, (2, 32))
        model(tokens, labels=tokens).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


def tune():
    fine_tune(gpt2())


def generate():
    model = gpt2().eval()
    for _ in range(3):
        model.generate(torch.randint(5000, (1, 8)), min_new_tokens=30, max_new_tokens=30)


def checkpointing():
    model = gpt2()
    model.gradient_checkpointing_enable()
    fine_tune(model)


def resnet():
    import torchvision

    pictures = torchvision.datasets.FakeData(96, (3, 96, 96), transform=torchvision.transforms.ToTensor())
    model = torchvision.models.resnet18()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for images, labels in torch.utils.data.DataLoader(pictures, batch_size=8, num_workers=2):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()


def ddp():
    torch.distributed.init_process_group("gloo")
    fine_tune(torch.nn.parallel.DistributedDataParallel(gpt2()))
    torch.distributed.destroy_process_group()


def fsdp():
    from torch.distributed.fsdp import fully_shard

    torch.distributed.init_process_group("gloo")
    model = gpt2()
    for module in [*model.transformer.h, model]:
        fully_shard(module)
    fine_tune(model)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
