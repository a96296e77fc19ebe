"""A small language model that trains until it is stopped. It needs nothing from vramscope."""

import argparse
import ctypes
import itertools

import torch
from torch import nn

VOCABULARY = 512


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        result: torch.Tensor = x + self.mlp(self.mlp_norm(x))
        return result


class LanguageModel(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, width)
        self.layers = nn.ModuleList(Block(width, heads=4) for _ in range(depth))
        self.head = nn.Linear(width, VOCABULARY)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x)
        logits: torch.Tensor = self.head(x)
        return logits


def allow_attaching() -> None:
    """Spares the demo a password prompt where Yama restricts ptrace, as on Ubuntu."""
    pr_set_ptracer, anyone = 0x59616D61, ctypes.c_long(-1)
    ctypes.CDLL(None).prctl(pr_set_ptracer, anyone, 0, 0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="stop after this many")
    parser.add_argument("--tiny", action="store_true", help="a step of a few milliseconds")
    arguments = parser.parse_args()
    allow_attaching()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    width, batch, length = (512, 32, 256) if device == "cuda" else (128, 8, 128)
    if arguments.tiny:
        width, batch, length = 32, 2, 16
    if device == "cpu":
        torch.set_num_threads(1)  # Leaves a core for the viewer.
    model = LanguageModel(width, depth=4).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

    for step in itertools.islice(itertools.count(), arguments.steps):
        # The task is to count: each token is the one before plus one.
        first = torch.randint(VOCABULARY, (batch, 1), device=device)
        tokens = (first + torch.arange(length + 1, device=device)) % VOCABULARY
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        torch.autograd.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        if step % 200 == 0:
            print(f"step {step} on {device}: loss {loss.item():.3f}", flush=True)


if __name__ == "__main__":
    main()
