#!/usr/bin/env python3
"""Runs clang-tidy on a build's translation units, but not again on one that has passed and has not changed.

A pass is remembered under a digest of the unit, all that it includes, its flags, the configuration and the
tool's version. The digest leaves out where the checkout is, so checkouts share their passes.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

SECONDS_KEPT = 30 * 24 * 3600


class Unit(NamedTuple):
    file: Path
    command: str
    # The file itself and all that it includes. Empty if one is missing, which clang-tidy then reports.
    inputs: list[Path]


def find_tidy() -> Path:
    # Version 22 does not search the system's headers, which makes it five times as fast.
    program = shutil.which("clang-tidy-22") or shutil.which("clang-tidy")
    if not program:
        sys.exit("clang-tidy was not found. Run packaging/setup.sh --tests.")
    return Path(program).resolve()


def inputs_by_file(scanner: Path, database: Path) -> dict[Path, list[Path]]:
    """Reads Make's rules, in which a unit's first prerequisite is the unit."""
    rules = subprocess.run(
        [scanner, "-compilation-database", database], capture_output=True, text=True
    ).stdout
    inputs = {}
    for rule in rules.replace("\\\n", " ").splitlines():
        words = re.findall(r"(?:\\.|\S)+", rule.partition(": ")[2])
        if files := [Path(os.path.normpath(re.sub(r"\\(.)", r"\1", word))) for word in words]:
            inputs[files[0]] = files
    return inputs


def units_of(build: Path, scanner: Path, folder: Path) -> list[Unit]:
    """Writes to `folder` a database with one command for each file, as some are compiled more than once."""
    entries = {
        Path(entry["file"]): entry for entry in json.loads((build / "compile_commands.json").read_text())
    }
    database = folder / "compile_commands.json"
    database.write_text(json.dumps(list(entries.values())))
    inputs = inputs_by_file(scanner, database)
    return [Unit(file, entry["command"], inputs.get(file, [])) for file, entry in entries.items()]


class Linter:
    def __init__(self, root: Path, build: Path, passes: Path, tidy: Path) -> None:
        self.root, self.build, self.passes, self.tidy = root, build, passes, tidy
        self.version = subprocess.check_output([tidy, "--version"], text=True)
        self.digest_of_file = cache(lambda file: self.digest(file.read_bytes()))

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(data.replace(bytes(self.root), b"<root>")).hexdigest()

    def is_written_by_hand(self, file: Path) -> bool:
        return file.is_relative_to(self.root) and not file.is_relative_to(self.build)

    def has_sources(self, unit: Unit) -> bool:
        """A batch has some. What Qt's tools write has none."""
        return any(
            file.suffix == ".cpp" and self.is_written_by_hand(file) for file in unit.inputs or [unit.file]
        )

    def record_of(self, unit: Unit) -> Path:
        own = [unit.file, *filter(self.is_written_by_hand, unit.inputs)]
        settings = {folder / ".clang-tidy" for file in own for folder in file.parents}
        files = sorted([*unit.inputs, *filter(Path.exists, settings)])
        lines = [self.version, unit.command, *(f"{file} {self.digest_of_file(file)}" for file in files)]
        return self.passes / self.digest("\n".join(lines).encode())

    def passes_now(self, unit: Unit, database: Path) -> bool:
        record = self.record_of(unit)
        done = subprocess.run(
            [self.tidy, "-p", database, "--quiet", unit.file], capture_output=True, text=True
        )
        if done.returncode != 0:
            print(done.stdout + done.stderr, end="", flush=True)
        elif unit.inputs:
            record.touch()
        return done.returncode == 0

    def run(self, sources: list[Path]) -> bool:
        self.passes.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
        ):
            found = units_of(self.build, self.tidy.with_name("clang-scan-deps"), Path(folder))
            units = [unit for unit in found if self.has_sources(unit) or not unit.inputs]
            changed = []
            for unit in units:
                if (record := self.record_of(unit)).exists():
                    record.touch()
                else:
                    changed.append(unit)
            # The longest first, so that the cores end together.
            changed.sort(key=lambda unit: -len(unit.inputs))
            results = list(pool.map(lambda unit: self.passes_now(unit, Path(folder)), changed))
        print(f"clang-tidy read {len(changed)} of {len(units)} units, and remembered the others.")

        missed = set(sources).difference(*(unit.inputs or [unit.file] for unit in units))
        for source in sorted(missed) if all(results) else []:
            print(f"{source} is in no target of the build, so it cannot be checked.")
        return all(results) and not missed

    def forget_old_passes(self) -> None:
        for record in self.passes.iterdir():
            if record.stat().st_mtime < time.time() - SECONDS_KEPT:
                record.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument(
        "--passes", type=Path, required=True, help="the folder in which passes are remembered"
    )
    parser.add_argument("sources", nargs="*", type=Path, help="files that the build must include")
    options = parser.parse_args()
    linter = Linter(Path.cwd(), options.build.absolute(), options.passes, find_tidy())
    is_clean = linter.run([source.absolute() for source in options.sources])
    linter.forget_old_passes()
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
