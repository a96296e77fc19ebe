#!/usr/bin/env bash
# Runs every linter. Needs packaging/setup.sh --tests and a release build.
set -euo pipefail

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../packaging/setup.sh" --tests
cd "$root"
sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.cpp' '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck --external-sources
"$venv/bin/python" tests/layers.py
"$venv/bin/ruff" check --quiet
"$venv/bin/ruff" format --check --quiet
"$venv/bin/mypy" --cache-dir "$VRAMSCOPE_CACHE/mypy"
sources '*.cpp' | xargs -0 "$venv/bin/python" tests/tidy.py --build build/release --passes "$VRAMSCOPE_CACHE/tidy"
echo "The linters found nothing."
