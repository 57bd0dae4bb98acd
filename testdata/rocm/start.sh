#!/usr/bin/env bash
# start.sh ROOT HOST PROGRAM [NAME=VALUE...]: runs a program of ROOT on the pretend driver, with only those variables.
# HOST has the driver and its part of /sys. This needs namespaces of its own, so that ROOT is left as it was.
set -euo pipefail
trap 'exit 125' ERR
root=$1 host=$2 program=$3

mount --bind -o ro "$root" "$root"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"
mount -t tmpfs tmpfs "$root/dev/shm"
mount --bind -o ro "$host" "$root/run"
mount --bind -o ro "$host/sys" "$root/sys"
mount --bind -o ro /sys/devices/system "$root/sys/devices/system"

ulimit -c 0
# The program must not be the namespace's first process, which ignores the signal of abort().
env -i HOME=/tmp "${@:4}" "$(command -v chroot)" "$root" \
    /lib64/ld-linux-x86-64.so.2 --preload /run/pretend-driver.so "$program" || exit
