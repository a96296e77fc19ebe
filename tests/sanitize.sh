#!/usr/bin/env bash
# Builds the unit tests with ASan and UBSan, and runs them. Arguments go to CTest. Needs packaging/setup.sh --tests.
set -euo pipefail

cd "$(dirname "$0")/.."
# Clang instruments code in half the time that GCC takes.
compiler=$(command -v clang++-22 || command -v clang++)
CXX=$compiler cmake --preset asan-units --log-level=WARNING >/dev/null
cmake --build --preset asan-units
ctest --preset asan-units "$@"
