#!/usr/bin/env bash
# run.sh READER [SECONDS]: fuzzes the reader of a folder in seeds, under ASan and UBSan. Finds go to build/fuzz.
set -euo pipefail

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../../packaging/setup.sh" --tests
cd "$root"
reader=${1:?Name a reader: pickle, json, csv, log, pftrace, nsight, archive or vrs}
program=file_fuzzer
if [[ $reader == vrs ]]; then program=vrs_fuzzer; fi
CXX=$(command -v clang++-22 || command -v clang++) cmake --preset fuzz >/dev/null
cmake --build --preset fuzz
mkdir -p "build/fuzz/corpus/$reader"
exec "build/fuzz/bin/$program" -max_total_time="${2:-600}" -timeout=20 -max_len=32768 -print_final_stats=1 \
    -artifact_prefix="build/fuzz/$reader-" "build/fuzz/corpus/$reader" "tests/fuzz/seeds/$reader"
