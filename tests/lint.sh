#!/usr/bin/env bash
# Runs every linter. Needs packaging/setup.sh --tests and a release build.
set -euo pipefail

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../packaging/setup.sh" --tests
cd "$root"
sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

sources '*.cpp' '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck --external-sources
"$venv/bin/ruff" check --quiet
"$venv/bin/ruff" format --check --quiet
"$venv/bin/mypy" --cache-dir "$VRAMSCOPE_CACHE/mypy"
# Version 22 does not search the system's headers, which makes it five times as fast.
tidy=$(command -v clang-tidy-22 || command -v clang-tidy)
# It reads the build's batches of files, and then the files that are in none.
mapfile -t batches < <(sed -n 's/^ *"file": "\(.*unity_.*\)".*/\1/p' build/release/compile_commands.json)
{
    printf '%s\0' "${batches[@]}"
    sources '*.cpp' | grep -zvxFf <(sed -n "s|^#include \"$root/\(.*\)\"|\1|p" "${batches[@]}")
} | xargs -0 -n 1 -P "$(nproc)" "$tidy" -p build/release --quiet 2> >(grep -v 'warnings\? generated' >&2)
echo "The linters found nothing."
