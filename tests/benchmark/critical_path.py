"""critical_path.py TRACE...

Prints the critical path of each trace, summed by cause, beside that of Holistic Trace Analysis.
Run it with a Python that has HolisticTraceAnalysis 0.5 and pandas 2.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from hta.trace_analysis import TraceAnalysis

BUILD = Path(os.environ.get("VRAMSCOPE_BUILD", Path(__file__).resolve().parents[2] / "build/release"))
# HTA's causes, and ours that make each. The rest of ours are on the CPU.
ON_GPU = {
    "gpu_compute_bound": ("compute", "copy"),
    "gpu_communication_bound": ("communication",),
    "gpu_kernel_kernel_overhead": ("between_kernels",),
    "gpu_kernel_launch_overhead": ("launch",),
}
CAUSES = [*ON_GPU, "cpu_bound"]


def ours(path):
    """Milliseconds by cause, and the numbers of the steps."""
    summary = json.loads(subprocess.check_output([BUILD / "bin/vramscope", "summary", path, "--json"]))
    found = summary["critical_path"] or {"causes": [], "steps": []}
    times = dict.fromkeys(CAUSES, 0.0)
    for row in found["causes"]:
        cause = next((theirs for theirs, own in ON_GPU.items() if row["cause"] in own), "cpu_bound")
        times[cause] += row["time_ns"] * max(1, len(found["steps"])) / 1e6
    return times, [step["step"] for step in found["steps"]]


def theirs(path, steps):
    with tempfile.TemporaryDirectory() as empty:
        analysis = TraceAnalysis({0: str(path.resolve())}, empty, include_last_profiler_step=True)
    has_steps = steps and any("ProfilerStep" in name for name in analysis.t.symbol_table.get_sym_id_map())
    where = ("ProfilerStep", (steps[0] - 1, steps[-1] - 1)) if has_steps else ("", 0)
    graph, _ = analysis.critical_path_analysis(0, *where)
    sums = graph.get_critical_path_breakdown().groupby("bound_by").duration.sum()
    return {cause: sums.get(cause, 0) / 1e3 for cause in CAUSES}


def row_of(label, times):
    return f"  {label:10}" + "".join(f"{time:12.2f}" for time in [*times.values(), sum(times.values())])


def main():
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    print(
        f"{'ms':12}"
        + "".join(f"{title:>12}" for title in ("compute", "comm", "between", "launch", "cpu", "all"))
    )
    for path in map(Path, sys.argv[1:]):
        times, steps = ours(path)
        print(f"{path.name}, {len(steps)} steps\n{row_of('vramscope', times)}")
        try:
            print(row_of("HTA", theirs(path, steps)), flush=True)
        except Exception as error:
            print(f"  HTA fails with {type(error).__name__}", flush=True)


if __name__ == "__main__":
    main()
