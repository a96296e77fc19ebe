"""DeepSpeed: the time and memory of each node of an FX graph."""

import sys

import torch
import vramscope
from torch import fx, nn

path = sys.argv[1] if len(sys.argv) > 1 else "graph.csv"
device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10))
graph = fx.symbolic_trace(model.to(device))

table = vramscope.profile_graph(graph, torch.randn(128, 256, device=device), warmup=5, iterations=10)
print(table)
print("slowest:", max(graph.graph.nodes, key=lambda node: node.meta["device_time"]))
table.dump(path)  # `vramscope graph.csv` opens it.
