"""The job of the sample recording: a small transformer, and a log that keeps more than it should."""

import torch
from torch import nn

WORDS, WIDTH = 2048, 128

torch.manual_seed(0)
torch.set_num_threads(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
layer = nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=4 * WIDTH, dropout=0, batch_first=True)
model = nn.Sequential(nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, 2), nn.Linear(WIDTH, WORDS))
model.to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
confidences: list[torch.Tensor] = []


def log_confidence(logits: torch.Tensor) -> None:
    confidences.append(logits[0].detach().softmax(-1))


for _ in range(24):
    tokens = torch.randint(WORDS, (8, 128), device=device)
    logits = model(tokens)
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
    torch.autograd.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    log_confidence(logits)
