#!/usr/bin/env bash
# Builds ../demo.tar.gz: the layout of an image in which CuPy lacks its NVRTC, in a few kilobytes.
# Every ELF file in it is a stand-in compiled from stand-in.c; only names and links are as in the
# real thing. Needs a C compiler for x86-64 and GNU tar.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

elf() { # OUTPUT FUNCTION [LINKER ARGUMENT...]
    mkdir -p "$(dirname "$1")"
    cc -Os -s -fPIC -nostdlib -Wl,--no-as-needed,--build-id=none,-z,noseparate-code \
        -DFUNCTION="$2" -o "$1" "$here/stand-in.c" "${@:3}"
}
library() { elf "$1" "$2" -shared -Wl,-soname,"${1##*/}" "${@:3}"; }
text() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

libc=0/lib/x86_64-linux-gnu/libc.so.6
library 0/lib64/ld-linux-x86-64.so.2 _dl_start
library $libc __libc_start_main
elf 0/usr/bin/python3.11 _start -pie $libc
ln -s python3.11 0/usr/bin/python3
text 0/etc/debian_version <<<12

library 1/usr/local/cuda-11.8/lib64/libnvrtc.so.11.1 nvrtcCreateProgram $libc
ln -s cuda-11.8 1/usr/local/cuda

site=2/usr/local/lib/python3.11/dist-packages
jitify=cupy/cuda/jitify.cpython-311-x86_64-linux-gnu.so
library absent/libnvrtc.so.11.2 nvrtcCreateProgram
elf $site/$jitify PyInit_jitify -shared absent/libnvrtc.so.11.2 $libc
text $site/cupy/__init__.py <<<'# A stand-in.'
text $site/cupy-13.0.0.dist-info/METADATA <<<$'Name: cupy\nVersion: 13.0.0'
text $site/cupy-13.0.0.dist-info/RECORD <<<"cupy/__init__.py,,"$'\n'"$jitify,,"

pack() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --format=ustar -c "$@"; }
digest() { sha256sum "$1" | cut -d' ' -f1; }
mkdir archive
for layer in 0 1 2; do pack -C $layer . >archive/$layer.tar; done
cat >config <<JSON
{"architecture": "amd64", "os": "linux",
 "config": {"Env": ["PATH=/usr/bin", "LD_LIBRARY_PATH=/usr/local/cuda/lib64"], "Cmd": ["python3"]},
 "rootfs": {"type": "layers", "diff_ids": [
  "sha256:$(digest archive/0.tar)", "sha256:$(digest archive/1.tar)", "sha256:$(digest archive/2.tar)"]},
 "history": [{"created_by": "ADD base /"}, {"created_by": "COPY cuda-11.8 /usr/local/cuda-11.8"},
  {"created_by": "RUN pip install cupy==13.0.0"}]}
JSON
config=$(digest config).json
mv config "archive/$config"
echo "[{\"Config\": \"$config\", \"RepoTags\": [\"demo:latest\"], \"Layers\": [\"0.tar\", \"1.tar\", \"2.tar\"]}]" \
    >archive/manifest.json
pack -C archive . | gzip -9n >"$here/../demo.tar.gz"
