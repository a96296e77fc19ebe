"""scikit-build-core, which settles the wheel's platform tag before the build, and a new tag afterwards.

Only the build knows whether it has had the toolchain for old systems, which makes the wheel manylinux.
"""

import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

from scikit_build_core import build


def __getattr__(hook: str) -> Any:
    return getattr(build, hook)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    name: str = build.build_wheel(wheel_directory, config_settings, metadata_directory)
    path = Path(wheel_directory, name)
    with zipfile.ZipFile(path) as wheel:
        notes = [wheel.read(part) for part in wheel.namelist() if part.endswith(".dist-info/platform.txt")]
    if not notes:
        return name
    retag = [
        sys.executable,
        "-m",
        "wheel",
        "tags",
        "--remove",
        "--platform-tag",
        notes[0].decode(),
        str(path),
    ]
    return subprocess.check_output(retag, text=True).strip()
