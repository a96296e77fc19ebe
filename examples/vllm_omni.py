"""vllm-omni: a server that records between two requests."""

import sys

import torch
import vramscope
from torch import nn

template = sys.argv[1] if len(sys.argv) > 1 else "profile/stage_0"
device = "cuda" if torch.cuda.is_available() else "cpu"
denoiser = nn.Sequential(nn.Conv2d(4, 32, 3, padding=1), nn.SiLU(), nn.Conv2d(32, 4, 3, padding=1)).to(device)


@torch.inference_mode()
def generate() -> None:
    image = torch.randn(1, 4, 32, 32, device=device)
    vramscope.mark("request")
    for _ in range(4):
        with vramscope.named_range("denoise"):
            image = image - 0.1 * denoiser(image)
        vramscope.step()


generate()
print("recording to", vramscope.start(template))
generate()
print("finished", vramscope.stop()["trace"])
