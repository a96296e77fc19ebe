#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test and linter. Arguments go to CTest, and skip the linters.
set -euo pipefail

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../packaging/setup.sh" --tests --python-later
(
    install_python_packages --tests
    "$venv/bin/python" "$root/tests/versions/run.py" old --only install
) &
installing=$!
cd "$root"
cmake --preset release
cmake --build --preset release
wait "$installing"
(($#)) || tests/lint.sh
ctest --preset release "$@"
