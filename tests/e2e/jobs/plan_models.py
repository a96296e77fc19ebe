"""Small models with random weights, for plan_job.py. Each is a function that gives the model, a function that
makes a batch, and one that runs the model on it and gives its output and loss.

The first six need only PyTorch. The others need transformers, peft, torchvision or diffusers.
"""

import torch
from torch import nn
from torch.nn import functional

WORDS = 4000


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def attend(self, x):
        batch, length, width = x.shape
        q, k, v = self.project(x).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        later = torch.ones(length, length, dtype=torch.bool, device=x.device).triu(1)
        mixed = (q @ k.transpose(2, 3)).masked_fill(later, -1e4).softmax(-1) @ v
        return self.merge(mixed.transpose(1, 2).reshape(batch, length, width))

    def forward(self, x):
        x = x + self.attend(self.first_norm(x))
        return x + self.mlp(self.second_norm(x))


class Transformer(nn.Module):
    def __init__(self, width=256, depth=6):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, width), nn.Embedding(2048, width)
        self.blocks = nn.ModuleList(Block(width, 4) for _ in range(depth))
        self.head = nn.Linear(width, WORDS)

    def forward(self, tokens):
        x = self.words(tokens) + self.places(torch.arange(tokens.shape[1], device=tokens.device))
        for block in self.blocks:
            x = block(x)
        return self.head(x)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(WORDS, 128), nn.Linear(256, WORDS)
        self.cells = nn.LSTM(128, 256, batch_first=True)

    def forward(self, tokens):
        return self.head(self.cells(self.words(tokens))[0])


def tokens(batch, length):
    return torch.randint(WORDS, (batch, length))


def pictures(side):
    return lambda batch, _: torch.randn(batch, 3, side, side)


def labels_for(batch):
    return torch.zeros(len(batch), dtype=torch.long, device=batch.device)


def predict_tokens(model, batch):
    logits = model(batch)
    return logits, functional.cross_entropy(logits.flatten(0, 1), batch.flatten())


def classify(model, batch):
    logits = model(batch)
    return logits, functional.cross_entropy(logits, labels_for(batch))


def with_own_loss(labels=lambda batch: batch):
    def run(model, batch):
        output = model(batch, labels=labels(batch))
        return output, output.loss

    return run


def transformer():
    """Its 4 heads of 64 and its width of 256 are easily taken for a batch of 4 and a sequence of 64."""
    return Transformer(), tokens, predict_tokens


def deep():
    """For a step of over 20,000 allocations."""
    return Transformer(width=64, depth=270), tokens, predict_tokens


def recurrent():
    return Recurrent(), tokens, predict_tokens


def encoder():
    """Its input is as large as an activation, where tokens are tiny."""

    def run(model, batch):
        output = model(batch)
        return output, output.mean()

    network = nn.Sequential(*(Block(256, 4) for _ in range(8)))
    return network, lambda batch, length: torch.randn(batch, length, 256), run


def penalised():
    def run(model, batch):
        output = model(batch.requires_grad_())
        [slope] = torch.autograd.grad(output.sum(), batch, create_graph=True)
        return output, output.mean() + slope.pow(2).mean()

    network = nn.Sequential(nn.Linear(100, 2048), nn.GELU(), nn.Linear(2048, 100))
    return network, lambda batch, length: torch.randn(batch, length, 100), run


def convnet():
    def stage(inputs, outputs):
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())

    stages = [stage(3, 32), stage(32, 32), stage(32, 32), nn.MaxPool2d(2), stage(32, 64), stage(64, 64)]
    return (
        nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)),
        pictures(64),
        classify,
    )


def gpt2():
    import transformers

    sizes = {"n_embd": 256, "n_layer": 6, "n_head": 4, "vocab_size": WORDS}
    config = transformers.GPT2Config(**sizes, use_cache=False, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(config), tokens, with_own_loss()


def llama_lora():
    import peft
    import transformers

    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 6, "vocab_size": WORDS}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=8, num_key_value_heads=2, use_cache=False)
    adapters = peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"])
    return peft.get_peft_model(transformers.LlamaForCausalLM(config), adapters), tokens, with_own_loss()


def vit():
    import transformers

    sizes = {"hidden_size": 192, "num_hidden_layers": 6, "num_attention_heads": 3, "intermediate_size": 768}
    config = transformers.ViTConfig(**sizes, image_size=96, patch_size=8, num_labels=10)
    return transformers.ViTForImageClassification(config), pictures(96), with_own_loss(labels_for)


def resnet():
    import torchvision

    return torchvision.models.resnet18(num_classes=10), pictures(128), classify


def t5():
    import transformers

    sizes = {"d_model": 256, "d_kv": 64, "d_ff": 1024, "num_layers": 4, "num_heads": 4, "vocab_size": WORDS}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0, use_cache=False)
    return transformers.T5ForConditionalGeneration(config), tokens, with_own_loss()


def unet():
    import diffusers

    def denoise(model, batch):
        noise = model(batch, labels_for(batch)).sample
        return noise, functional.mse_loss(noise, batch)

    network = diffusers.UNet2DModel(
        sample_size=32,
        block_out_channels=(32, 64, 128),
        down_block_types=("DownBlock2D", "AttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "AttnUpBlock2D", "UpBlock2D"),
    )
    return network, pictures(32), denoise
