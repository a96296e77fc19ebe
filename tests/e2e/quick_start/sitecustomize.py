"""On the PYTHONPATH of most jobs. It takes a third off the time in which a job imports PyTorch and exits."""

import gc
import sys
from importlib.machinery import PathFinder

sys.modules["triton"] = None  # No test can use it, and PyTorch imports it only if it is there.


class ImportWithoutCollections:
    """What these modules make lives as long as the job, so the collector need never look at it."""

    @staticmethod
    def find_spec(name, path, target=None):
        spec = PathFinder.find_spec(name, path) if name in ("torch", "torch._dynamo") else None
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module):
                was_enabled = gc.isenabled()
                gc.disable()
                try:
                    execute(module)
                finally:
                    gc.freeze()
                    if was_enabled:
                        gc.enable()

            spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, ImportWithoutCollections)
