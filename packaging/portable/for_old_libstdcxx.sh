#!/usr/bin/env bash
# for_old_libstdcxx.sh LIBRARY READELF: lets a library load with a libstdc++ that is older than GCC 13's.
# Since that version, <iostream> makes a library ask for GLIBCXX_3.4.32, through a symbol that it never uses.
# This turns that entry of the library's needs into a second one for GLIBCXX_3.4.
set -euo pipefail

library=$1 readelf=$2
if "$readelf" --wide --relocs "$library" | grep GLIBCXX_3.4.32; then
    echo "$library does use GLIBCXX_3.4.32." >&2
    exit 1
fi
needs=$("$readelf" --wide --version-info "$library" | sed -n '/^Version needs/,$p')
table=$(sed -n 's/.*Offset: \(0x[0-9a-f]*\).*/\1/p' <<<"$needs")
entry_of() { sed -n "s/^ *\(0x[0-9a-f]*\): *Name: $1 .*/\1/p" <<<"$needs" | grep .; }
old=$(entry_of GLIBCXX_3.4)
new=$(entry_of GLIBCXX_3.4.32) || exit 0
for field in 0 8; do # An Elf64_Vernaux has the name's hash and the name there.
    dd status=none conv=notrunc if="$library" of="$library" bs=1 count=4 skip=$((table + old + field)) seek=$((table + new + field))
done
