"""PyTorch's MemoryTracker, with only the import changed."""

import sys

import torch
from torch import nn
from vramscope import MemoryTracker

path = sys.argv[1] if len(sys.argv) > 1 else "memory.pickle"
device = "cuda" if torch.cuda.is_available() else "cpu"
net = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 8, 3)).to(device)

tracker = MemoryTracker()
tracker.start_monitor(net)
net(torch.randn(8, 3, 64, 64, device=device)).sum().backward()
net.zero_grad()
tracker.stop()

tracker.summary(top=5)
tracker.save_stats(path)
