#!/usr/bin/env bash
# Builds the images of docs/guides, each as ../demo.tar.gz or its base with more layers:
#   fixed.tar.gz    the demo after the two lines of its fix
#   solver.tar.gz   a program that is linked to the runtime of CUDA 12
# As in the demo, every ELF file is a stand-in compiled from ../demo/stand-in.c. Needs a C compiler
# for x86-64, GNU tar, jq and glibc's ldconfig.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir demo root
tar -xf "$here/../demo.tar.gz" -C demo
for layer in 0 1 2; do tar -xf demo/$layer.tar -C root; done
demo_config=demo/$(jq -r '.[0].Config' demo/manifest.json)

elf() { # OUTPUT FUNCTION [LINKER ARGUMENT...]
    mkdir -p "$(dirname "$1")"
    cc -Os -s -fPIC -nostdlib -Wl,--no-as-needed,--build-id=none,-z,noseparate-code \
        -DFUNCTION="$2" -o "$1" "$here/../demo/stand-in.c" "${@:3}" root/lib/x86_64-linux-gnu/libc.so.6
}
library() { elf "$1" "$2" -shared -Wl,-soname,"${1##*/}"; }
text() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
pack() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --format=ustar -c "$@"; }
digest() { sha256sum "$1" | cut -d' ' -f1; }

# Keeps the demo's first KEPT layers, and adds the directory NAME/N as layer N for each STEP.
image() { # NAME KEPT CONFIG STEP...
    local name=$1 kept=$2 settings=$3 steps=("${@:4}") archive=$1/archive layer ids=() config
    mkdir "$archive"
    for ((layer = 0; layer < kept + ${#steps[@]}; layer++)); do
        if ((layer < kept)); then cat "demo/$layer.tar"; else pack -C "$name/$layer" .; fi >"$archive/$layer.tar"
        ids+=("\"sha256:$(digest "$archive/$layer.tar")\"")
    done
    jq --argjson kept "$kept" --argjson settings "$settings" --argjson ids "[$(IFS=, && echo "${ids[*]}")]" \
        '.config += $settings | .rootfs.diff_ids = $ids
         | .history = .history[:$kept] + ($ARGS.positional | map({created_by: .}))' \
        "$demo_config" --args "${steps[@]}" >config
    config=$(digest config).json
    jq --arg config "$config" --arg tag "$name:latest" \
        '[{Config: $config, RepoTags: [$tag], Layers: (.rootfs.diff_ids | keys | map("\(.).tar"))}]' \
        config >"$archive/manifest.json"
    mv config "$archive/$config"
    pack -C "$archive" . | gzip -9n >"$here/$name.tar.gz"
}

site=usr/local/lib/python3.11/dist-packages
nvrtc=nvidia/cuda_nvrtc/lib
record=fixed/3/$site/nvidia_cuda_nvrtc_cu11-11.8.89.dist-info
library fixed/3/$site/$nvrtc/libnvrtc.so.11.2 nvrtcCreateProgram
text $record/METADATA <<<$'Name: nvidia-cuda-nvrtc-cu11\nVersion: 11.8.89'
text $record/RECORD <<<"$nvrtc/libnvrtc.so.11.2,,"
text fixed/4/etc/ld.so.conf.d/wheels.conf <<<"/$site/$nvrtc"
cp -R fixed/3/. fixed/4/. root
/sbin/ldconfig -X -r root -f /etc/ld.so.conf.d/wheels.conf
cp root/etc/ld.so.cache fixed/4/etc
image fixed 3 '{}' 'RUN /usr/bin/python3.11 -m pip install nvidia-cuda-nvrtc-cu11' \
    "RUN printf '%s\\n' /$site/$nvrtc >> /etc/ld.so.conf.d/wheels.conf && ldconfig"

cudart=solver/1/usr/local/cuda/lib64/libcudart.so.12
library $cudart cudaMalloc
elf solver/2/usr/bin/solver _start -pie $cudart
image solver 1 '{"Cmd": ["solver"]}' 'COPY cuda-12 /usr/local/cuda' 'COPY solver /usr/bin'
