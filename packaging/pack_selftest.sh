#!/usr/bin/env bash
# pack_selftest.sh [OUT.tar.gz]: packs `vramscope selftest` for a machine that has only glibc 2.28, Python and PyTorch.
# The archive is the tarball's build with GCC's libraries added. Needs packaging/setup.sh to have run.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
archive=${1:-$root/build/release/packages/vramscope-selftest.tar.gz}
build=$root/build/release/portable # The tarball's, so that nothing is compiled twice.
most_bytes=20000000

fail() {
    echo "$1" >&2
    exit 1
}

[[ $HOSTTYPE == x86_64 ]] || fail "The archive is for x86-64 only. The tarball for aarch64 has the self-test too."
cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING --toolchain "$root/packaging/portable/Toolchain.cmake" \
    -DCMAKE_BUILD_TYPE=Release -DVRAMSCOPE_GUI=OFF >&2
toolchain=$(sed -n 's/^VRAMSCOPE_CACHE:[A-Z]*=//p' "$build/CMakeCache.txt")/portable
[[ -e $toolchain/installed.txt ]] ||
    fail "The archive needs conda-forge's compiler. Put micromamba, mamba or conda on PATH, and remove $build."
cmake --build "$build" >&2

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
prefix=$stage/vramscope-selftest
cmake --install "$build" --prefix "$prefix" --strip >/dev/null
# Only the programs find these. The agent must use the job's own libgcc.
for library in libstdc++.so.6 libgcc_s.so.1; do
    strip --strip-unneeded -o "$prefix/lib/vramscope/$library" "$toolchain/lib/$library"
done
cp "$toolchain/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$prefix/share/doc/vramscope"

tar --create --gzip --owner=0 --group=0 --file "$stage/archive" --directory "$stage" vramscope-selftest
bytes=$(stat --format=%s "$stage/archive")
((bytes < most_bytes)) || fail "The archive would have $bytes bytes, and must stay under $most_bytes."
install -D -m 644 "$stage/archive" "$archive"
echo "Wrote $archive ($bytes bytes). Unpack it, and run vramscope-selftest/bin/vramscope selftest."
