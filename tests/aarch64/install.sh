#!/usr/bin/env bash
# install.sh FOLDER [MIRROR]: makes FOLDER/root a Debian 13 for aarch64 with PyTorch, and builds FOLDER/kernel for it.
# Needs root, and the toolchain that `cmake --preset aarch64` fetches. What is there already is kept.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/support/debian.sh
source "$checkout/tests/support/debian.sh"
folder=$1
system=$folder/root
mkdir -p "$folder"
install_packages mmdebstrap debian-archive-keyring qemu-user-static qemu-system-arm make gcc bc bison flex xz-utils

if [[ ! -e $system ]]; then
    echo "Installing Debian 13 for aarch64 into $system" >&2
    mirror=${2:-$(debian_mirror)}
    rm -rf "$system.part"
    mmdebstrap --quiet --variant=extract --arch=arm64 trixie "$system.part" "$mirror" --include=base-files,bash,busybox \
        --include=coreutils,dash,gcc,libc6-dev,libpython3-dev,libstdc++6,linux-source,mount,python3-pip,python3-pytest,util-linux
    # No package's own script has run.
    ln -s gcc "$system.part/usr/bin/cc"
    ln -s busybox "$system.part/usr/bin/gzip"
    cat "$system.part"/usr/share/ca-certificates/mozilla/*.crt >"$system.part/etc/ssl/certs/ca-certificates.crt" # pip does not start without.
    echo 'root:x:0:0::/root:/bin/sh' >"$system.part/etc/passwd"
    echo '127.0.0.1 localhost' >"$system.part/etc/hosts"
    mv "$system.part" "$system"
fi

# install_for_guest FOLDER REQUIREMENTS [PIP OPTION...]. NVIDIA's wheels have several tags, and pip needs each named.
install_for_guest() {
    local target=$1 requirements=$2 platforms=(--platform=manylinux2014_aarch64) minor
    shift 2
    cmp -s "$requirements" "$target/installed.txt" && return 0
    echo "Installing $requirements into $target" >&2
    for minor in {17..39}; do platforms+=("--platform=manylinux_2_${minor}_aarch64"); done
    "$VRAMSCOPE_CACHE/venv/bin/python" -m pip install --quiet --no-cache-dir --no-compile --root-user-action=ignore --upgrade \
        --target "$target" --python-version=3.13 "${platforms[@]}" --only-binary=:all: --requirement "$requirements" "$@"
    cp "$requirements" "$target/installed.txt"
}
install_for_guest "$system/usr/local/lib/python3.13/dist-packages" "$checkout/packaging/requirements-torch.txt"
install_for_guest "$system/cache/nvidia" "$checkout/packaging/requirements-nvidia.txt" --no-deps

# Debian has no kernel with pages of 64 KiB.
if ! cmp -s "$checkout/tests/aarch64/kernel.config" "$folder/kernel.config"; then
    echo "Building $folder/kernel" >&2
    mkdir -p "$folder/linux"
    tar --extract --file "$system"/usr/src/linux-source-*.tar.xz --directory "$folder/linux" --strip-components=1
    make --silent --directory "$folder/linux" --jobs "$(nproc)" ARCH=arm64 KCONFIG_ALLCONFIG="$checkout/tests/aarch64/kernel.config" \
        CROSS_COMPILE="$VRAMSCOPE_CACHE/portable-aarch64/compiler/bin/aarch64-conda-linux-gnu-" allnoconfig Image
    mv "$folder/linux/arch/arm64/boot/Image" "$folder/kernel"
    cp "$checkout/tests/aarch64/kernel.config" "$folder"
    rm -rf "$folder/linux"
fi
