#!/usr/bin/env python3
"""Measures the errors of `vramscope plan` against really making each change, and prints the manual's table.

Run it with a Python that has pytest, PyTorch, transformers, peft, torchvision, diffusers and bitsandbytes.
It exits with 1 if an error is beyond its bound, or if a run that was said to fit fails.
"""

import argparse
import collections
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "e2e"))

import planning
from planning import BOUNDS, Comparison, changes_of, open_lab

# Each model's layers, and whether it has a sequence.
MODELS = {
    "gpt2": (["transformer.h.*"], True),
    "llama_lora": (["*.layers.*"], True),
    "vit": (["vit.layers.*"], False),
    "resnet": (["layer?.*"], False),
    "t5": (["*.block.*"], True),
    "unet": (["*_blocks.*", "mid_block"], False),
}
SMALL, LARGE, LENGTH = 2, 6, 64


def plan(*arguments):
    """None for a refusal, which counts as a failure."""
    try:
        return planning.plan(*arguments)
    except AssertionError as refusal:
        print("BAD", refusal, flush=True)
        return None


def line_through(small, large, share):
    """What a straight line through two runs' peaks gives, `share` times their distance from the first."""
    return small["peak_allocated"] + share * (large["peak_allocated"] - small["peak_allocated"])


def sizes(lab, model, has_sequence):
    for small, large, wanted in [(1, 2, 16), (SMALL, LARGE, 12), (SMALL, LARGE, 48)]:
        real = lab.run(model, wanted)
        line = line_through(lab.run(model, small), lab.run(model, large), (wanted - small) / (large - small))
        for level in ("operators", "memory", "snapshot"):
            files = [lab.record(model, batch, level) for batch in (small, large)]
            yield (
                "Batch, two runs",
                "two runs",
                plan(*files, "--batch", f"{small},{large}:{wanted}"),
                real,
                line,
            )
    for batch, wanted in [(2, 16), (4, 32), (LARGE, 48), (LARGE, 1)]:
        predicted = plan(lab.record(model, batch, "full"), "--batch", f"{batch}:{wanted}")
        yield "Batch, one run", "one run", predicted, lab.run(model, wanted), None
    for batch, wanted in [(4, 256), (LARGE, 128), (LARGE, 256)] if has_sequence else []:
        predicted = plan(lab.record(model, batch, "full"), "--sequence", f"{LENGTH}:{wanted}")
        yield "Sequence, one run", "one run", predicted, lab.run(model, batch, sequence=wanted), None
    if has_sequence:
        files = [lab.record(model, LARGE, sequence=length) for length in (48, 96)]
        peaks = [lab.run(model, LARGE, sequence=length) for length in (48, 96)]
        real = lab.run(model, LARGE, sequence=384)
        yield (
            "Sequence, two runs",
            "one run",
            plan(*files, "--sequence", "48,96:384"),
            real,
            line_through(*peaks, 7),
        )


def edits(lab, model, layers):
    flags = [word for pattern in layers for word in ("--checkpoint", pattern)]
    for batch in (LARGE, 48):
        full = lab.record(model, batch, "full")
        for path in (full, lab.record(model, batch)):
            yield "Checkpointing", "edit", plan(path, *flags), lab.run(model, batch, checkpoint=layers), None
        some = plan(full, *flags)["checkpointed"][::2]
        predicted = plan(full, *(word for name in some for word in ("--checkpoint", name)))
        yield "Checkpointing", "edit", predicted, lab.run(model, batch, checkpoint=some), None
        for name in ("sgd", "momentum", "fused", "8bit"):
            for level in ("operators", "snapshot"):
                predicted = plan(lab.record(model, batch, level), "--optimizer", name)
                yield "Optimizer", "edit", predicted, lab.run(model, batch, optimizer=name), None
        for level in ("operators", "snapshot"):
            predicted = plan(lab.record(model, batch, level, optimizer="sgd"), "--optimizer", "adamw")
            yield "Optimizer", "edit", predicted, lab.run(model, batch), None
        yield "Dropping", "edit", plan(full, "--drop-unread"), lab.run(model, batch, drop=True), None
        yield (
            "bf16",
            "model",
            plan(full, "--precision", "bf16"),
            lab.run(model, batch, precision="bf16"),
            None,
        )
    mix = ["--batch", f"{LARGE}:48", "--precision", "bf16", "--optimizer", "fused", *flags]
    real = lab.run(model, 48, precision="bf16", optimizer="fused", checkpoint=layers)
    yield "Mix", "model", plan(lab.record(model, LARGE, "full"), *mix), real, None


def shards(lab, model, layers):
    for batch, ranks, level in [(2, 4, "full"), (LARGE, 2, "operators")]:
        predicted = plan(lab.record_on_gloo(model, batch, 1, level), "--shard", ranks)
        yield "Sharding", "model", predicted, lab.sharded(model, batch, ranks, layers), None


def real_largest_batch(lab, model):
    fitting, failing = 1, 4096
    while fitting + 1 < failing:
        middle = (fitting + failing) // 2
        fitting, failing = (middle, failing) if lab.run(model, middle)["fits"] else (fitting, middle)
    return fitting


def promises(lab, model):
    """Runs whatever is said to fit a device that is nearly full. Gives what was said, and whether it held."""
    largest = real_largest_batch(lab, model)
    sources = {
        "two runs": [lab.record(model, SMALL), lab.record(model, LARGE), "--batch", f"{SMALL},{LARGE}:max"],
        "one run": [lab.record(model, LARGE, "full"), "--batch", f"{LARGE}:max"],
        "a failed step": [lab.record(model, 2 * largest, "full"), "--batch", f"{2 * largest}:max"],
    }
    for name, arguments in sources.items():
        batch = planning.plan(*arguments)["max_batch"]
        yield f"largest batch from {name}: {batch} of {largest}", batch == 0 or lab.run(model, batch)["fits"]
    for batch in (largest + 1, largest * 5 // 4, 2 * largest):
        for level in ("full", "operators", "snapshot"):
            answer = planning.plan(lab.record(model, batch, level))
            yield (
                f"{level} at {batch}: needs {answer['peak_allocated'] >> 20} MiB",
                answer["fits"] is not True,
            )
            for option in answer["options"]:
                changes = {"batch": batch // option["batch_parts"]} | changes_of(option)
                if any("#" in name for name in changes["checkpoint"]) or "FSDP" in option["change"]:
                    continue  # A snapshot has no paths of modules, and the stand-in no NCCL.
                real = lab.run(model, **changes)
                error = option["peak_allocated"] / real["peak_allocated"] - 1
                yield f"  {option['change']}: {error:+.1%}", real["fits"]


def print_table(worst):
    def cell(change, column):
        return (
            f"{worst[change][column]:+.1%}".replace("-", "\N{MINUS SIGN}") if column in worst[change] else ""
        )

    columns = [
        *dict.fromkeys(name for row in worst.values() for name in row if name in MODELS),
        "reserved",
        "line",
    ]
    print("| Change |", " | ".join(columns), "|")
    for change in worst:
        print(f"| {change} |", " | ".join(cell(change, column) for column in columns), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--parts", default="sizes,edits,shards,promises")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings")
    options = parser.parse_args()
    worst, failures = collections.defaultdict(dict), 0
    with tempfile.TemporaryDirectory() as scratch, open_lab(options.keep or Path(scratch)) as lab:
        for model in options.models:
            layers, has_sequence = MODELS[model]
            parts = {"sizes": sizes(lab, model, has_sequence), "edits": edits(lab, model, layers)}
            parts["shards"] = shards(lab, model, layers)
            for change, bound, predicted, real, line in (
                case for name, cases in parts.items() if name in options.parts for case in cases
            ):
                if predicted is None:
                    failures += 1
                    continue
                comparison = Comparison(predicted, real)
                errors = {model: comparison.error()}
                if predicted["peak_reserved"] is not None:
                    errors["reserved"] = comparison.error("peak_reserved")
                if line is not None:
                    errors["line"] = line / real["peak_allocated"] - 1
                for column, error in errors.items():
                    worst[change][column] = max(worst[change].get(column, 0), error, key=abs)
                holds = real["fits"] and comparison.holds(BOUNDS[bound])
                failures += not holds
                figures = " ".join(f"{column} {error:+.1%}" for column, error in errors.items())
                print("   " if holds else "BAD", f"{figures}: {change}, {predicted['change']}", flush=True)
            for said, holds in promises(lab, model) if "promises" in options.parts else []:
                failures += not holds
                print("   " if holds else "BAD", model, said, flush=True)
    print_table(worst)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
