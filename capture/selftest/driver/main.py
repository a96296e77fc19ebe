"""Runs the chosen checks. The `vramscope` command has parsed the user's options, and passes them on."""

import argparse
import importlib.util
import io
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from checks.catalogue import CHECKS, Check
from driver.experiments import Experiments
from driver.lab import Lab
from driver.report import Report, Result, conclusion_of, json_of, line_of, printable
from driver.verdict import Broken, Failed, Skipped, Verdict

FAILED, WRONG_USAGE, CANCELLED = 1, 2, 130
ADVICE = "Give --python the interpreter that has your PyTorch."


def stop(status: int, *lines: str) -> NoReturn:
    print("vramscope: " + "\n".join(map(printable, lines)), file=sys.stderr)
    raise SystemExit(status)


def chosen_checks(names: Sequence[str]) -> list[Check]:
    known = [check.name for check in CHECKS]
    for name in names:
        if name not in known:
            stop(WRONG_USAGE, f'There is no check "{name}". The checks are {", ".join(known)}.')
    return [check for check in CHECKS if not names or check.name in names]


def empty_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            stop(FAILED, f"{path} is not empty. Give --keep a new folder, so that two runs do not mix.")
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        stop(FAILED, f"Cannot use the folder {path}: {error.strerror}.")
    return path.absolute()


def result_of(check: Check, experiments: Experiments) -> Result:
    try:
        if check.needs_gpu:
            experiments.lab.require_gpu()
        return Result(check.name, "passed", check.run(experiments))
    except Skipped as verdict:
        return Result(check.name, "skipped", verdict.message, verdict.details)
    except Failed as verdict:
        if isinstance(verdict, Broken):
            experiments.lab.discard_job()
        return Result(check.name, "failed", verdict.message, verdict.details)
    except Exception as error:  # One check's bug must not cost the results of the others.
        experiments.lab.discard_job()
        message = f"the check itself went wrong: {type(error).__name__}: {error}"
        return Result(check.name, "failed", message, traceback.format_exc().splitlines())


def run_checks(lab: Lab, checks: Sequence[Check], prints_lines: bool) -> Report:
    start = time.monotonic()
    try:
        lab.survey()
    except Verdict as error:
        stop(FAILED, f"Cannot run a job with {sys.executable}: {error.message}", *error.details, ADVICE)
    experiments = Experiments(lab, (workload for check in checks for workload in check.workloads))
    results = []
    for check in checks:
        results.append(result_of(check, experiments))
        if prints_lines:
            print(line_of(results[-1], max(len(each.name) for each in checks)), flush=True)
    lab.finish_job()
    return Report(lab.versions, lab.gpu_name, round(time.monotonic() - start, 1), results)


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--vramscope", required=True)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--only", action="append", default=[])
    options = parser.parse_args(words)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    checks = chosen_checks(options.only)
    if importlib.util.find_spec("torch") is None:
        stop(FAILED, f"{sys.executable} has no PyTorch. {ADVICE}")
    kept = empty_folder(options.keep) if options.keep else None

    with tempfile.TemporaryDirectory(prefix="vramscope-selftest-", ignore_cleanup_errors=True) as scratch:
        lab = Lab(options.vramscope, Path(scratch), kept)
        try:
            report = run_checks(lab, checks, prints_lines=not options.json)
        except (KeyboardInterrupt, BrokenPipeError):
            stop(CANCELLED, "cancelled")
        finally:
            lab.discard_job()
    if kept:
        (kept / "result.json").write_text(json_of(report) + "\n")
    print(json_of(report) if options.json else conclusion_of(report))
    return FAILED if any(check.result == "failed" for check in report.checks) else 0
