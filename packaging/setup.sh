#!/usr/bin/env bash
# Installs what is missing on Debian 12 or Ubuntu 24.04. Safe to run again, and may be sourced.
#   setup.sh           the compilers, Qt, NVIDIA's headers and PyTorch
#   setup.sh --tests   also the linters, Xvfb, Chromium, sshd and an S3 server
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export VRAMSCOPE_CACHE=${VRAMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vramscope}
venv=$VRAMSCOPE_CACHE/venv

install_packages() {
    local missing=() package as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    # The tests start their own sshd, on loopback. The package would start one for the whole network.
    [[ " ${missing[*]} " != *" openssh-server "* ]] || "${as_root[@]}" install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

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
        libjemalloc2 libtcmalloc-minimal4 appstream desktop-file-utils shared-mime-info groff-base tmux zsh)
    if grep -qx 'ID=ubuntu' /etc/os-release; then
        packages+=(clang clang-tidy libclang-rt-dev chromium-browser chromium-chromedriver)
    else
        packages+=(clang-22 clang-tidy-22 libclang-rt-22-dev chromium chromium-driver)
    fi
    install_packages "${packages[@]}"
}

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
