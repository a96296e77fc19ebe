#!/usr/bin/env bash
# run.sh FOLDER [MIRROR]: builds the packages for aarch64, and tests them with real PyTorch under qemu.
# Needs root, a conda client and 12 GB in FOLDER, which a later run uses again. MIRROR is by default this system's own, if it is Debian.
set -euo pipefail

# shellcheck source=tests/support/debian.sh
source "$(dirname "$0")/../support/debian.sh"
(($# == 1 || $# == 2)) || fail "Usage: $0 FOLDER [MIRROR]"
((EUID == 0)) || fail "mmdebstrap needs root."
mkdir -p "$1"
folder=$(realpath "$1")
# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/../../packaging/setup.sh" --tests
install_packages qemu-user-static # The build runs the program that writes the man page.
cd "$root"

cmake --preset aarch64 --log-level=WARNING
cmake --build --preset aarch64 --target all test_helpers
output=build/aarch64/portable/packages
rm -rf "$output"
cpack --preset aarch64
"$venv/bin/python" -m pip wheel --quiet --wheel-dir "$output" --config-settings cmake.define.VRAMSCOPE_PROCESSOR=aarch64 .
"$venv/bin/auditwheel" show --json "$output"/vramscope-*-manylinux_2_28_aarch64.whl |
    grep --extended-regexp '"overall_tag": "manylinux_2_(1.|2[0-8])_aarch64"' || fail "auditwheel does not find the wheel to be manylinux_2_28."

tests/aarch64/install.sh "$folder" "${@:2}"
tests/aarch64/offsets.sh "$folder"
pytest=(python3 -m pytest --color=no --verbose)
tests/aarch64/emulate.sh "$folder" user "${pytest[@]}" tests/aarch64/test_record.py
tests/aarch64/emulate.sh "$folder" system "${pytest[@]}" tests/aarch64/test_machine.py \
    tests/e2e/test_{blocked_jobs,operators,census,cuda_memory,kernels}.py
echo "All passed on aarch64, in $((SECONDS / 60)) minutes. The packages are in $output."
