#!/usr/bin/env bash
# emulate.sh FOLDER user|system COMMAND...: runs a command in the checkout, in the system that install.sh has made.
#   user     under qemu-user, which has no ptrace. Needs Linux 6.7, for a list of emulators that is ours alone.
#   system   under qemu-system, on a processor that has SVE, pointer authentication and BTI, and a clock as fast as Grace's.
set -euo pipefail

[[ -n ${VRAMSCOPE_HAS_NAMESPACES:-} ]] ||
    VRAMSCOPE_HAS_NAMESPACES=1 exec unshare --map-root-user --mount --pid --fork --kill-child "$0" "$@"
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$1 mode=$2
shift 2
system=$folder/root
command=(env --ignore-environment --chdir="$checkout" HOME=/root LANG=C.UTF-8 PATH=/usr/bin PYTHONPYCACHEPREFIX=/cache/bytecode
    VRAMSCOPE_BUILD="$checkout/build/aarch64/portable" VRAMSCOPE_CACHE=/cache VRAMSCOPE_PATIENCE=3000 "$@")
mount --mkdir --bind -o ro "$checkout" "$system$checkout"

if [[ $mode == user ]]; then
    mount --types proc proc "$system/proc"
    mount --rbind /dev "$system/dev"
    # PyTorch asks here which processor it has, and crashes without an answer.
    mount --types tmpfs tmpfs "$system/sys"
    cpus=$system/sys/devices/system/cpu
    mkdir -p "$cpus/cpu0/regs/identification"
    echo 0x00000000414fd0c1 >"$cpus/cpu0/regs/identification/midr_el1"
    echo 0 | tee "$cpus"/{online,possible,present} >/dev/null
    mount --types binfmt_misc none "$system/proc/sys/fs/binfmt_misc"
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >"$system/proc/sys/fs/binfmt_misc/register"
    # That is this processor. The default one signs pointers with a cipher that is slow to emulate.
    command=("${command[@]:0:3}" QEMU_CPU=neoverse-n1 "${command[@]:3}")
    chroot "$system" "${command[@]}"
    exit
fi

rm -f "$system/status"
cat >"$system/init" <<END
#!/bin/bash
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount --mkdir -t tmpfs tmpfs /dev/shm
mount --mkdir -t tmpfs tmpfs /run/tmp
busybox ip link set lo up
${command[@]:0:3} TMPDIR=/run/tmp $(printf '%q ' "${command[@]:3}") </dev/null
echo \$? >/status
busybox poweroff -f
END
chmod +x "$system/init"
qemu-system-aarch64 -machine virt,gic-version=3 -cpu max,pauth-impdef=on,sve-max-vq=2,cntfrq=1000000000 -smp 2 -m 6G \
    -display none -serial stdio -nic none -no-reboot -kernel "$folder/kernel" \
    -fsdev "local,id=root,path=$system,security_model=none,multidevs=remap" -device virtio-9p-device,fsdev=root,mount_tag=root \
    -append 'console=ttyAMA0 quiet panic=-1 root=root rw rootfstype=9p rootflags=trans=virtio,cache=loose,msize=512000 init=/init' </dev/null
exit "$(cat "$system/status" || echo 1)"
