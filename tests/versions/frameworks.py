#!/usr/bin/env python3
"""Inspects Hugging Face's Trainer and Lightning late in their training, each with and without a planted leak.
Run it with a Python that has PyTorch, transformers, accelerate and lightning."""

import ctypes
import json
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build/release"
LATE = 20  # Steps.


def announce_at(step):
    if step == LATE:
        print("ready", flush=True)


def trainer(leaks):
    import torch
    import transformers

    class History(transformers.TrainerCallback):
        def __init__(self):
            self.history = {"probs": []}

        def on_step_end(self, arguments, state, control, **_):
            if leaks:
                self.history["probs"].append(torch.ones(256, 256))
            announce_at(state.global_step)

    config = transformers.GPT2Config(n_layer=2, n_embd=128, n_head=4, n_positions=64, vocab_size=8000)
    rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(4000, (240, 64))]
    options = {"save_strategy": "no", "report_to": [], "use_cpu": True, "disable_tqdm": True}
    arguments = transformers.TrainingArguments(".", per_device_train_batch_size=4, max_steps=9999, **options)
    model = transformers.GPT2LMHeadModel(config)
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[History()])
    trainer.train()


def lightning(leaks):
    import lightning
    import torch
    from torch import nn

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            layers = [nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(), nn.Linear(28_800, 64)]
            self.net, self.outputs = nn.Sequential(*layers), []

        def training_step(self, batch, _):
            logits = self.net(batch[0])
            loss = nn.functional.cross_entropy(logits, batch[1])
            self.log("loss", loss, on_epoch=True)
            if leaks:
                self.outputs.append({"loss": loss, "logits": logits})
            announce_at(self.global_step)
            return loss

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    data = torch.utils.data.TensorDataset(torch.randn(2000, 3, 32, 32), torch.randint(64, (2000,)))
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    model, loader = Classifier(), torch.utils.data.DataLoader(data, 32, num_workers=1)
    lightning.Trainer(accelerator="cpu", max_epochs=1000, **options).fit(model, loader)


def inspect(name, variant):
    """Prints a row, and gives whether it is right."""
    command = [sys.executable, Path(__file__).resolve(), name, variant]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder, **streams) as job:
        try:
            assert b"ready\n" in job.stdout, f"{name} has ended"
            answer = subprocess.check_output([BUILD / "bin/vramscope", "inspect", str(job.pid), "--json"])
        finally:
            job.kill()
    diagnosis = json.loads(answer)
    rows = [row for row in diagnosis["owners"] if row["device"] == "cpu"]
    named = sum(row["bytes"] for row in rows if row["kind"] != "native") / sum(row["bytes"] for row in rows)
    # The holes between a leak's tensors can be a host leak too, which then refers to that leak.
    findings = [row for row in diagnosis["findings"] if "Mend that first" not in row["remedy"]]
    leaks = [row["owner"] for row in findings if row["kind"] in ("leak", "host_leak", "garbage")]
    print(f"{name:10} {variant:8} {named:.2%} named, leaks: {leaks}", flush=True)
    return named >= 0.95 and len(leaks) == (variant == "leaking") and all(leaks)


JOBS = {"trainer": trainer, "lightning": lightning}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.
        JOBS[sys.argv[1]](sys.argv[2] == "leaking")
    else:
        results = [inspect(name, variant) for name in JOBS for variant in ("healthy", "leaking")]
        sys.exit(0 if all(results) else 1)
