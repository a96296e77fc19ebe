"""Training on the CPU with known arithmetic and planted delays."""

import time

import torch
import torch.nn.functional as F
from serving import serve
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset
from torch.utils.flop_counter import FlopCounterMode

aten = torch.ops.aten
torch.set_num_threads(1)


class Net(nn.Module):
    def __init__(self, recomputes=False):
        super().__init__()
        self.recomputes = recomputes
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 5, stride=2, padding=1),
            nn.Conv2d(8, 16, (3, 1), dilation=2),
            nn.ConvTranspose2d(16, 16, 3, stride=2, output_padding=1),
            nn.Conv2d(16, 32, 4, stride=4),
        )
        self.query, self.key, self.head = nn.Linear(32, 32), nn.Linear(32, 16, bias=False), nn.Linear(32, 10)

    def forward(self, images):
        x = checkpoint(self.stem, images, use_reentrant=False) if self.recomputes else self.stem(images)
        x = x.flatten(2).transpose(1, 2)
        query = self.query(x).unflatten(2, (4, 8)).transpose(1, 2)
        key = self.key(x[:, ::2]).unflatten(2, (2, 8)).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(query, key, key, enable_gqa=True).transpose(1, 2).flatten(2)
        return self.head(mixed @ mixed.transpose(1, 2) @ x)


def train(steps, variant="plain"):
    torch.manual_seed(0)
    model = Net(recomputes=variant == "recompute")
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    losses = []
    for _ in range(steps):
        with torch.autocast("cpu", torch.bfloat16, enabled=variant == "autocast"):
            loss = model(torch.randn(2, 3, 32, 32)).float().square().mean()
        loss.backward()
        losses.append(loss.item())
        optimizer.step()
        optimizer.zero_grad()
    return losses


def counted(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def flops_of_a_step(variant):
    return counted(lambda: train(1, variant))


def trace_training(path, steps, variant):
    with torch.profiler.profile(record_shapes=True) as profiler:
        train(steps, variant)
    profiler.export_chrome_trace(path)


def gpu_attention(kind, causal, queries, keys):
    """The operators that a GPU runs, forward and backward, on tensors that have only shapes."""
    q = torch.empty(2, 4, queries, 64, device="meta", dtype=torch.bfloat16, requires_grad=True)
    k = torch.empty(2, 4, keys, 64, device="meta", dtype=torch.bfloat16, requires_grad=True)
    q2, k2 = q.transpose(1, 2), k.transpose(1, 2)
    calls = {
        "flash": lambda: aten._scaled_dot_product_flash_attention(q, k, k, is_causal=causal),
        "efficient": lambda: aten._scaled_dot_product_efficient_attention(q, k, k, None, True, 0.0, causal),
        "cudnn": lambda: aten._scaled_dot_product_cudnn_attention(q, k, k, None, True, 0.0, causal),
        "flash_raw": lambda: aten._flash_attention_forward(
            q2, k2, k2, None, None, queries, keys, 0.0, causal, False
        ),
        "efficient_raw": lambda: aten._efficient_attention_forward(
            q2, k2, k2, None, None, None, None, None, 0.0, int(causal), True
        ),
    }
    calls[kind]()[0].sum().backward()


def trace_attention(path, kind, *arguments):
    with torch.profiler.profile(record_shapes=True) as profiler:
        gpu_attention(kind, *arguments)
    profiler.export_chrome_trace(path)
    # The counter takes the heads of that one for its sequence.
    return counted(lambda: gpu_attention("efficient" if kind == "efficient_raw" else kind, *arguments))


def odd_tensors():
    """Tensors whose shapes are not plain numbers."""
    parts = [torch.ones(2, 3), torch.ones(4, 3)]
    results = [
        (torch.nested.nested_tensor(parts, layout=layout) * 2).unbind()[1].sum().item()
        for layout in (torch.strided, torch.jagged)
    ]
    return [
        *results,
        (torch.eye(3).to_sparse() @ torch.ones(3, 5)).sum().item(),
        torch.vmap(torch.sum)(parts[1]).tolist(),
    ]


def dynamic_shapes():
    """How many graphs four sizes compile to, and whether an exported size stays free."""
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch._dynamo.reset()
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
    compiled = torch.compile(model, backend=backend, dynamic=True)
    for rows in (3, 5, 7, 9):
        compiled(torch.ones(rows, 4)).sum().backward()
    exported = torch.export.export(model, (torch.ones(3, 4),), dynamic_shapes=[{0: torch.export.Dim("rows")}])
    return [len(graphs), len(exported.module()(torch.ones(6, 4)))]


def mapped_product():
    torch.vmap(torch.mm)(torch.ones(5, 8, 16), torch.ones(5, 16, 32))


class Samples(Dataset):
    def __init__(self, delay):
        self.delay = delay

    def __len__(self):
        return 12

    def __getitem__(self, index):
        if self.delay:
            time.sleep(self.delay)
        return torch.full((4,), float(index))


def load_and_train(delay, pause_in_step=None):
    model = nn.Linear(4, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    for step, batch in enumerate(DataLoader(Samples(delay))):
        model(batch).sum().backward()
        time.sleep(0.6 if step + 1 == pause_in_step else 0.03)
        optimizer.step()


serve(globals())
