#!/usr/bin/env bash
# Installs what is missing, builds, starts a small training job and opens the window attached to it.
# With no display, records a few steps and writes the summary and a report to ./vramscope-demo.
set -euo pipefail

# shellcheck source=packaging/setup.sh
source "$(dirname "$0")/setup.sh" ""
(cd "$root" && cmake --preset release >/dev/null && cmake --build --preset release --target vramscope vramscope-gui)
vramscope=$root/build/release/bin/vramscope

echo "Starting a training job" >&2
log=$(mktemp)
"$venv/bin/python" "$root/packaging/demo_train.py" >"$log" &
job=$!
trap 'kill "$job" 2>/dev/null; rm -f "$log"' EXIT
until [[ -s $log ]]; do
    kill -0 "$job"
    sleep 0.2
done
head -n 1 "$log" >&2

if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then
    "$vramscope" attach "$job"
else
    mkdir -p vramscope-demo
    "$vramscope" attach "$job" -o vramscope-demo/demo.vrs --steps 5
    "$vramscope" summary vramscope-demo/demo.vrs 2>/dev/null | tee vramscope-demo/summary.txt
    "$vramscope" report vramscope-demo/demo.vrs -o vramscope-demo/report.html 2>&1 | tail -n 1 >&2
fi
