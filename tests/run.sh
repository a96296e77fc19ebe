#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test and linter. Arguments go to CTest, and skip the sanitizers
# and the linters.
set -euo pipefail
unset PYTHONDONTWRITEBYTECODE # Each of the tests' many jobs would compile the same modules again.

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../packaging/setup.sh" --tests --rest-later
(
    install_the_rest --tests
    "$venv/bin/python" "$root/tests/versions/run.py" old --only install
) &
installing=$!
cd "$root"
cmake --preset release
cmake --build --preset release
wait "$installing"
(($# == 0)) || exec ctest --preset release "$@"

# The linters and the sanitizers take the cores that the tests leave idle, as those that run alone always do.
status=0
chrt --idle 0 tests/lint.sh >build/release/lint.log 2>&1 &
linting=$!
ctest --preset release --label-exclude alone || status=$?
if ((SECONDS < 19 * 60)); then
    chrt --idle 0 tests/sanitize.sh
else
    echo "Skipped the sanitizers, which would take this run past 30 minutes. tests/sanitize.sh runs them."
fi >build/release/sanitize.log 2>&1 &
sanitizing=$!
ctest --preset release --label-regex alone || status=$?
wait "$sanitizing" || status=$?
wait "$linting" || status=$?
cat build/release/sanitize.log build/release/lint.log
exit "$status"
