#!/usr/bin/env bash
# Installs what is missing on Debian 12 or 13, or Ubuntu 24.04. Safe to run again, and may be sourced.
#   setup.sh           the compilers, Qt, NVIDIA's headers and PyTorch
#   setup.sh --tests   also the linters, Xvfb, Chromium, sshd and an S3 server
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vramscope}
venv=$VRAMSCOPE_CACHE/venv

# shellcheck source=packaging/system_packages.sh
source "$root/packaging/system_packages.sh"

# install_wheels STAMP REQUIREMENTS [PIP OPTION...]: the stamp is a copy of what was last installed.
install_wheels() {
    local stamp=$1 requirements=$2
    shift 2
    cmp -s "$requirements" "$stamp" && return 0
    echo "Installing ${requirements#"$root"/} into $VRAMSCOPE_CACHE" >&2
    "$root/packaging/install_wheels.sh" "$venv/bin/python" --requirement "$requirements" "$@"
    cp "$requirements" "$stamp"
}

# What the build does not need, so that a caller may install it beside the build.
install_the_rest() {
    if ! cmp -s "$root/packaging/requirements-torch.txt" "$venv/installed-torch.txt"; then
        install_wheels "$venv/installed-torch.txt" "$root/packaging/requirements-torch.txt"
        # Every job imports these, also one that PYTHONDONTWRITEBYTECODE keeps from saving their bytecode.
        env -u PYTHONDONTWRITEBYTECODE "$venv/bin/python" -c 'import torch._dynamo'
    fi
    [[ $1 == --tests ]] || return 0
    install_wheels "$venv/installed-tests.txt" "$root/tests/requirements.txt"
    local packages=(git clang-format shellcheck xvfb xauth xdotool openssh-client openssh-server
        libjemalloc2 libtcmalloc-minimal4 appstream desktop-file-utils shared-mime-info groff-base lintian tmux zsh)
    if grep -qx 'ID=ubuntu' /etc/os-release; then
        packages+=(clang clang-tidy libclang-rt-dev chromium-browser chromium-chromedriver)
    else
        packages+=(clang-22 clang-tidy-22 libclang-rt-22-dev chromium chromium-driver)
    fi
    install_packages "${packages[@]}"
}

# On aarch64 the release build uses the system's compiler. A wheel or tarball fetches its toolchain when it is built.
[[ $HOSTTYPE != x86_64 ]] ||
    "$root/packaging/portable/conda_environment.sh" "$VRAMSCOPE_CACHE/portable" "$root/packaging/portable/packages.txt" &
toolchain=$!
packages=(g++ cmake ninja-build ccache python3-venv python3-dev zlib1g-dev nlohmann-json3-dev libcli11-dev
    libarchive-dev libfmt-dev libncurses-dev libprotozero-dev libsimdjson-dev libsqlite3-dev libzstd-dev robin-map-dev
    dpkg-dev file qt6-base-dev qt6-qpa-plugins libgl-dev libqcustomplot-dev fonts-dejavu-core)
install_packages "${packages[@]}"

"$venv/bin/python" -m pip --version >/dev/null 2>&1 || /usr/bin/python3 -m venv --clear "$venv"
install_wheels "$VRAMSCOPE_CACHE/nvidia/installed.txt" "$root/packaging/requirements-nvidia.txt" \
    --no-deps --upgrade --target "$VRAMSCOPE_CACHE/nvidia"
wait "$toolchain" ||
    echo "No toolchain from conda-forge (it takes micromamba, mamba or conda), so the agent will need this system's glibc." >&2

[[ ${2:-} == --rest-later ]] || install_the_rest "${1:-}"
