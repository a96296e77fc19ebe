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
(($# == 0)) || exec ctest --preset release "$@"
# The linters take the cores that the tests leave idle.
chrt --idle 0 tests/lint.sh >build/release/lint.log 2>&1 &
linting=$!
status=0
ctest --preset release || status=$?
wait "$linting" || status=$?
cat build/release/lint.log
exit "$status"
