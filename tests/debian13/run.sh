#!/usr/bin/env bash
# run.sh FOLDER [MIRROR]: makes a fresh Debian 13 root in FOLDER, and runs packaging/run.sh there on a copy of this checkout.
# Needs root and 10 GB. A FOLDER from an earlier run is used again. MIRROR is by default this system's own, if it is Debian.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/support/debian.sh
source "$checkout/tests/support/debian.sh"
(($# == 1 || $# == 2)) || fail "Usage: $0 FOLDER [MIRROR]"
((EUID == 0)) || fail "debootstrap and chroot need root."
system=$(realpath --canonicalize-missing "$1")
made=$system/.made-for-vramscope

if [[ ! -e $made ]]; then
    [[ -z $(ls -A "$system" 2>/dev/null) ]] || fail "$system is not empty."
    mirror=${2:-$(debian_mirror)}
    install_packages debootstrap debian-archive-keyring
    debootstrap --variant=minbase --include=ca-certificates trixie "$system" "$mirror" >/dev/null
    touch "$made"
fi
# The root reaches the network as this system does.
cp /etc/hosts /etc/resolv.conf "$system/etc"
cp -r /usr/local/share/ca-certificates "$system/usr/local/share"

mkdir -p "$system/vramscope"
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar --create --directory "$checkout" --null --ignore-failed-read --files-from - | tar --extract --directory "$system/vramscope"
rm -rf "$system/vramscope/vramscope-demo"

# The mounts, and any process that is left, end with these namespaces.
# shellcheck disable=SC2016
unshare --mount --pid --fork --kill-child bash -euc '
    mount --types proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    mount --rbind /sys "$0/sys"
    chroot "$0" env --ignore-environment --chdir=/vramscope HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
        bash -euc "update-ca-certificates >/dev/null; packaging/run.sh
            QT_QPA_PLATFORM=offscreen build/release/bin/vramscope report vramscope-demo/demo.vrs -o vramscope-demo/window.png"
' "$system"

demo=$system/vramscope/vramscope-demo
grep --quiet 'aten::' "$demo/summary.txt" || fail "The summary names no operator."
[[ -s $demo/report.html && -s $demo/window.png ]] || fail "A report is missing."
echo "packaging/run.sh works on Debian $(<"$system/etc/debian_version"), and took $((SECONDS / 60)) minutes. Its files are in $demo."
