#!/usr/bin/env bash
# offsets.sh FOLDER: compiles the agent's offsets against the headers of the PyTorch and Python that install.sh has put there.
set -euo pipefail

cd "$(dirname "$0")/../.."
system=$1/root
compile=("$VRAMSCOPE_CACHE/portable-aarch64/compiler/bin/aarch64-conda-linux-gnu-g++" -std=c++20 -fsyntax-only -fno-access-control -w -I.)
"${compile[@]}" -isystem "$system/usr/include/python3.13" -idirafter "$system/usr/include" tests/versions/python_offsets.cc
"${compile[@]}" -DHAS_CUDA=1 -isystem "$system/usr/local/lib/python3.13/dist-packages/torch/include" \
    -isystem "$system/cache/nvidia/nvidia/cu13/include" tests/versions/torch_offsets.cc
echo "The offsets match."
