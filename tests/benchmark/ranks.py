#!/usr/bin/env python3
"""Times `vramscope summary` on a folder of many ranks against the same files one by one."""

import argparse
import tempfile
from pathlib import Path

from loading import VRAMSCOPE, measure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a file that states no rank; every rank is a link to it")
    parser.add_argument("--ranks", type=int, default=256)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [folder / f"rank{rank}{''.join(arguments.file.suffixes)}" for rank in range(arguments.ranks)]
        for path in paths:
            path.symlink_to(arguments.file.resolve())
        singles = [measure([VRAMSCOPE, "summary", path]) for path in paths]
        seconds, peak = measure([VRAMSCOPE, "summary", folder])
    one_by_one, one_peak = sum(run[0] for run in singles), max(run[1] for run in singles)
    print(f"{arguments.ranks} ranks of {arguments.file.stat().st_size / 1e6:,.0f} MB")
    print(f"  one by one {one_by_one:6.1f} s {one_peak / 1e6:5,.0f} MB")
    print(f"  as a folder{seconds:6.1f} s {peak / 1e6:5,.0f} MB")
    print(f"  {one_by_one / seconds:.2f}x as fast, in {peak / one_peak:.1f}x the memory of one rank")


if __name__ == "__main__":
    main()
