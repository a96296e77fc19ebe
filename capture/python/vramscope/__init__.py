"""Records a PyTorch job from inside it, and reads recordings. Importing this does not import PyTorch."""

from ._annotations import allow_attach, mark, named_range, step
from ._control import is_active, start, stop, stop_in_background
from ._graph import GraphProfile, profile_graph
from ._load import Recording, load
from ._native import Error, OptionError
from ._plan import Plan, plan
from ._profile import profile
from ._table import Table
from ._tracker import MemoryTracker
from ._wandb import log_to_wandb

__all__ = [
    "Error",
    "GraphProfile",
    "MemoryTracker",
    "OptionError",
    "Plan",
    "Recording",
    "Table",
    "allow_attach",
    "is_active",
    "load",
    "log_to_wandb",
    "mark",
    "named_range",
    "plan",
    "profile",
    "profile_graph",
    "start",
    "step",
    "stop",
    "stop_in_background",
]
