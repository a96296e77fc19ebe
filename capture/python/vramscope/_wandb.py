import importlib
import tempfile
from pathlib import Path
from typing import Any

from ._load import Recording, load
from ._native import OptionError, StrPath
from ._ranks import rank_and_world_size


def require_wandb() -> Any:
    try:
        return importlib.import_module("wandb")
    except ImportError as error:
        raise OptionError("Logging to Weights & Biases needs its client: pip install wandb.") from error


def _headlines(recording: Recording) -> dict[str, float]:
    summary = recording.summary
    memory = max(
        recording.memory, key=lambda row: (row["device"] != "cpu", row["peak_allocated"] or 0), default={}
    )
    numbers = {
        "step_ms": summary["step_ns"] and summary["step_ns"] / 1e6,
        **{key: memory.get(key) for key in ("peak_allocated", "peak_reserved", "ooms", "alloc_retries")},
        **{key: summary["utilisation"][key] for key in ("tflop_per_step", "tflops", "hfu", "mfu")},
    }
    return {f"vramscope/{key}": value for key, value in numbers.items() if value is not None}


def log_to_wandb(path: StrPath) -> bool:
    """Adds a file's report and headline numbers to the active run's current step.

    Returns False, having done nothing, on other ranks than 0 or with no active run.
    """
    if rank_and_world_size()[0] != 0:
        return False
    wandb = require_wandb()
    if (run := wandb.run) is None:
        return False
    recording = load(path)
    with tempfile.TemporaryDirectory(prefix="vramscope-") as folder:
        recording.report(Path(folder) / "report.html")
        page = (Path(folder) / "report.html").read_text(encoding="utf-8")
    # Without a commit, the job's own step numbers stay as they are.
    run.log({"vramscope/report": wandb.Html(page, inject=False), **_headlines(recording)}, commit=False)
    return True
