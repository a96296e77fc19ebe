#!/usr/bin/env python3
"""Runs the capture tests on other builds of PyTorch and Python, checks the agent's offsets against each
one's headers, and prints the table for docs/testing.md. Needs a release build, and micromamba for any Python
but this one. Each build takes about 6 GB in vramscope's cache folder."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("VRAMSCOPE_CACHE", Path.home() / ".cache/vramscope"))
NEWEST = re.search("torch==(.*)", (ROOT / "packaging/requirements-torch.txt").read_text())[1]

# PyTorch, Python (None for this one), and whether PyTorch is conda-forge's.
BUILDS = {
    "this": (NEWEST, None, False),
    "old": ("2.4.1", None, False),
    "2.4": ("2.4.1", "3.10", False),
    "2.6": ("2.6.0", "3.12", False),
    "2.8": ("2.8.0", "3.13", False),
    "2.11": ("2.11.0", "3.14", False),
    "newest": (NEWEST, "3.15", False),
    "conda": ("2.14.1", "3.13", True),
}
CORE_TESTS = ["census", "cuda_memory", "kernels", "operators", "steps"]
OTHER_TESTS = [
    "cupti",
    "fragile_jobs",
    "gpu_owners",
    "harmless",
    "owners",
    "python_api",
    "self_test",
    "windows",
]
DESCRIBE = """
import json, platform, sysconfig, torch
print(json.dumps([torch.__version__.split("+")[0], platform.python_version(), torch.version.cuda or "None",
                  torch.__path__[0], sysconfig.get_path("include"), torch._C._GLIBCXX_USE_CXX11_ABI]))
"""


def install(name, with_all_tests):
    """Returns the build's interpreter."""
    if name == "this":
        return CACHE / "venv/bin/python"
    torch, python, is_conda = BUILDS[name]
    folder = CACHE / "versions" / name
    interpreter = folder / "bin/python"
    if not interpreter.exists():
        print(f"Installing {name} into {folder}", file=sys.stderr)
        packages = [f"python={python}", *([f"pytorch={torch}=cpu*"] if is_conda else [])]
        conda = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages]
        subprocess.run(
            conda if python else [sys.executable, "-m", "venv", "--without-pip", folder], check=True
        )
    wheels = ["numpy", "setuptools", *([] if is_conda else [f"torch=={torch}"])]
    wheels += ["matplotlib", "wandb"] if with_all_tests else []
    env = {**os.environ, "VRAMSCOPE_CACHE": str(CACHE)}
    subprocess.run([ROOT / "packaging/install_wheels.sh", interpreter, *wheels], check=True, env=env)
    return interpreter


def offsets_match(torch_folder, python_headers, has_new_abi, has_cuda):
    headers = Path(torch_folder, "include")
    cuda_headers = CACHE / "nvidia/nvidia/cu13/include"
    torch_options = [f"-D_GLIBCXX_USE_CXX11_ABI={has_new_abi:d}", f"-DHAS_CUDA={has_cuda:d}"]
    torch_options += [
        "-isystem",
        headers,
        "-idirafter",
        Path(python_headers).parent,
        "-isystem",
        cuda_headers,
    ]
    probes = {"torch_offsets.cc": torch_options, "python_offsets.cc": ["-isystem", python_headers]}
    # With paths that are relative to the checkout, ccache knows the answer from any other checkout.
    compiler = ["ccache"] if shutil.which("ccache") else []
    compiler += ["g++", "-std=c++20", "-fsyntax-only", "-fno-access-control", "-w", "-I."]
    return all(
        subprocess.run([*compiler, *options, "-c", f"tests/versions/{probe}"], cwd=ROOT).returncode == 0
        for probe, options in probes.items()
    )


def run_tests(interpreter, names):
    """Whether they passed, and pytest's counts."""
    files = [ROOT / f"tests/e2e/test_{name}.py" for name in names]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [CACHE / "venv/bin/python", "-m", "pytest", "-q", "--basetemp", folder, *files],
            env={**os.environ, "VRAMSCOPE_JOB_PYTHON": str(interpreter)},
            stdout=subprocess.PIPE,
            text=True,
        )
    print(done.stdout, file=sys.stderr)
    return done.returncode == 0, ", ".join(
        re.findall(r"\d+ (?:failed|passed|skipped|errors?)", done.stdout[-200:])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "builds", nargs="*", help=f"of {', '.join(BUILDS)}; by default all with a Python of their own"
    )
    parser.add_argument("--only", choices=["install", "offsets", "core"], help="stop after this")
    arguments = parser.parse_args()
    rows, all_pass = [], True
    for name in arguments.builds or [name for name, build in BUILDS.items() if build[1]]:
        interpreter = install(name, arguments.only is None)
        if arguments.only == "install":
            continue
        torch, python, cuda, *facts = json.loads(subprocess.check_output([interpreter, "-c", DESCRIBE]))
        match = offsets_match(*facts, cuda != "None")
        tests = CORE_TESTS if arguments.only == "core" else CORE_TESTS + OTHER_TESTS
        passed, counts = (True, "Not run") if arguments.only == "offsets" else run_tests(interpreter, tests)
        all_pass &= match and passed
        source = "conda-forge" if BUILDS[name][2] else "PyPI"
        rows.append(
            f"| {torch} | {source} | {python} | {cuda} | {'Match' if match else 'DIFFER'} | {counts} |"
        )
    if rows:
        print(
            "| PyTorch | From | Python | CUDA | Offsets | Capture tests |", "|---" * 6 + "|", *rows, sep="\n"
        )
    return 0 if all_pass else 1


if __name__ == "__main__":
    sys.exit(main())
