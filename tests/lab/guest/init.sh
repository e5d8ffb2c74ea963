#!/bin/busybox sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC1091,SC2154 # /settings sets the three *_dir
# The guest's first process. It builds a writable root around the host's read-only system,
# runs /lab/out/script there, and ends. Any failure here panics the kernel, which stops QEMU.
set -eu
/bin/busybox mkdir -p /dev /guest
/bin/busybox --install -s /bin
. /settings
for module in /modules/*; do insmod "$module"; done

mount -t tmpfs -o mode=755 root /guest
cd /guest
cp -a /lab .
mkdir -p dev proc sys run root host var lab/bin lab/out
mkdir -m 1777 tmp var/tmp
mount -t devtmpfs dev dev
mount -t proc proc proc
mount -t sysfs sys sys
mkdir -p dev/pts dev/shm
mount -t devpts pts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin && ln -s fd/1 dev/stdout && ln -s fd/2 dev/stderr
transport=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$transport,ro,cache=loose" host host
mount -t 9p -o "$transport" out lab/out

# share HOST_PATH [GUEST_PATH]
share() {
    if [ -L "host$1" ]; then
        cp -P "host$1" ".${2-$1}"
    elif [ -d "host$1" ]; then
        mkdir -p ".${2-$1}"
        mount -o bind "host$1" ".${2-$1}"
    fi
}
for path in /usr /etc /bin /sbin /lib /lib64 "$source_dir" "$build_dir"; do share "$path"; done
share "$kernel_dir" /lab/kernel

# shellcheck disable=SC2016 # "$@" is for the script
printf '#!/bin/sh\nexec /sbin/modprobe -C /dev/null -d /lab/kernel "$@"\n' >lab/bin/modprobe
chmod 755 lab/bin/modprobe
echo /lab/bin/modprobe >proc/sys/kernel/modprobe
ip link set lo up

export INTEROP_SOURCE_DIR="$source_dir" INTEROP_BUILD_DIR="$build_dir"
exec switch_root /guest /bin/bash "$source_dir/tests/lab/guest/session.sh"
