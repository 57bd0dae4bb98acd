#!/usr/bin/env bash
# enter.sh IMAGE_DIR COMMAND...: runs a command in an image, with the image's environment.
# There is no GPU, and no network but a private loopback.
# The root is read-only, because images share files through hard links.
set -euo pipefail

if (($$ != 1)); then
    exec unshare --mount --net --ipc --pid --fork --kill-child bash "$0" "$@"
fi
root=$1/rootfs
mapfile -t variables <"$1/env"
shift

ip link set lo up
mount --bind -o ro "$root" "$root"
mount -t proc proc "$root/proc"
for dir in dev run tmp var/log/nginx var/lib/nginx; do
    if [[ -d $root/$dir ]]; then mount -t tmpfs tmpfs "$root/$dir"; fi
done
cp -a /dev/{null,zero,random,urandom} "$root/dev"
mkdir -m 1777 "$root/dev/shm"
ln -s /proc/self/fd "$root/dev/fd"
exec env -i HOME=/tmp "${variables[@]}" "$(command -v chroot)" "$root" "$@"
