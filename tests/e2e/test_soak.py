"""A short run of the soak."""

import os
import re
import subprocess
import sys

from harness import ORDINARY_START, ROOT


def test_a_hundred_attaches_at_random_moments_harm_no_job():
    command = [sys.executable, ROOT / "tests/soak/run.py", "--count", "100", "--seed", "1"]
    done = subprocess.run(command, env=os.environ | ORDINARY_START, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^100 attaches to \d+ jobs, 0 harmed$", done.stdout, re.MULTILINE)
    # Only a job that is starting or ending may refuse.
    assert int(re.search(r"(\d+) recorded", done.stdout)[1]) > 60, done.stdout
