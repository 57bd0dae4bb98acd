#!/usr/bin/env bash
# Builds arm64 images with real CUDA wheels, and their broken twins. Nothing of an image runs but its ldconfig.
# shellcheck disable=SC2034
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
TOOLS=(qemu-aarch64-static)
SITE=/usr/local/lib/python3.13/dist-packages

# The packages are only unpacked, since their scripts could not run without a binfmt handler.
debian_arm64() { # PACKAGE...
    mmdebstrap --quiet --variant=extract --architectures=arm64 "${@/#/--include=}" \
        trixie "$TREE" 'deb http://deb.debian.org/debian trixie main'
    rm -rf "$TREE"/usr/share/{doc,locale,man}
    cp "$TREE/usr/share/base-passwd/passwd.master" "$TREE/etc/passwd"
    cp "$TREE/usr/share/base-passwd/group.master" "$TREE/etc/group"
    ln -s mawk "$TREE/usr/bin/awk"
    : >"$TREE/etc/resolv.conf"
    echo localhost >"$TREE/etc/hostname"
    qemu-aarch64-static "$TREE/usr/sbin/ldconfig" -r "$TREE"
}

wheels_for() { # CPU REQUIREMENT...
    local platforms=("manylinux2014_$1" manylinux_2_{17..41}_"$1")
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-cache-dir --no-compile --no-deps \
        --no-warn-conflicts --only-binary :all: --python-version 3.13 --ignore-requires-python \
        "${platforms[@]/#/--platform=}" --target "$TREE$SITE" "${@:2}"
    rm -rf "${TREE:?}$SITE/bin" # these scripts name the host's interpreter
}

application() { install -D -m 644 "$HERE/files/$LAYER"/*.py "$TREE/app/app.py"; }

# image APPLICATION [PINS]: each NVIDIA wheel is a layer of its own, so that the images share them.
image() {
    local pins=${2:-$1} pin others=()
    layer trixie-arm64 debian_arm64 '?essential' libstdc++6 mawk python3
    for pin in $(<"$HERE/pins/$pins.txt"); do
        if [[ $pin == nvidia-* ]]; then
            layer "${pin/==/-}-aarch64" wheels_for aarch64 "$pin"
        else
            others+=("$pin")
        fi
    done
    layer "$pins-aarch64" wheels_for aarch64 "${others[@]}"
    layer "$1-app" application
    gpu_env
    CMD=(python3 /app/app.py)
}

without() { layer "arm-${IMAGE##*/}" remove "$SITE/$1"; } # PATTERN

# What a stage that ran on the builder's own platform leaves behind.
with_x86_64() { # PINS PACKAGE
    local pin
    pin=$(grep "^$2==" "$HERE/pins/$1.txt")
    layer "${pin/==/-}-x86_64" wheels_for x86_64 "$pin"
}

case_torch() { image torch; }
case_torch_cpu_wheel() { image torch torch-cpu; }
case_torch_no_cudnn() { image torch; without 'nvidia/cudnn'; }
case_torch_x86_cupti() { image torch; with_x86_64 torch nvidia-cuda-cupti; }

case_cupy() { image cupy; }
case_cupy_no_cublas() { image cupy; without 'nvidia/cu13/lib/libcublas.so*'; }
case_cupy_x86_nvrtc() { image cupy; with_x86_64 cupy nvidia-cuda-nvrtc; }

case_jax() { image jax; }
case_jax_no_cufft() { image jax; without 'nvidia/cu13/lib/libcufft.so*'; }
case_jax_x86_plugin() { image jax; with_x86_64 jax jax-cuda13-plugin; }

case_numba() { image numba; }
case_numba_no_nvvm() { image numba; without 'nvidia/cuda_nvcc/nvvm/lib64'; }
case_numba_x86_llvmlite() { image numba; with_x86_64 numba llvmlite; }

case_onnxruntime() { image onnxruntime; }
case_onnxruntime_no_cublas() { image onnxruntime; without 'nvidia/cu13/lib/libcublasLt.so*'; }
case_onnxruntime_x86_cudart() { image onnxruntime; with_x86_64 onnxruntime nvidia-cuda-runtime; }

case_xgboost() { image xgboost; }
case_xgboost_cpu_wheel() { image xgboost xgboost-cpu; }
case_xgboost_x86_wheel() { image xgboost; with_x86_64 xgboost xgboost; }

# finish_image writes the configuration of an amd64 image.
mark_as_arm64() { # LAYOUT
    local BLOBS=$1/blobs/sha256 manifest config descriptor
    manifest=$BLOBS/$(jq -r '.manifests[0].digest[7:]' "$1/index.json")
    config=$BLOBS/$(jq -r '.config.digest[7:]' "$manifest")
    [[ $(jq -r .architecture "$config") == amd64 ]] || return 0
    descriptor=$(jq -c '.architecture = "arm64"' "$config" | put_blob config.v1+json)
    descriptor=$(jq -c --argjson new "$descriptor" '.config = $new' "$manifest" | put_blob manifest.v1+json)
    jq -c --argjson new "$descriptor" '.manifests[0] += $new' "$1/index.json" >"$WORK/index.json"
    mv "$WORK/index.json" "$1/index.json"
    rm "$manifest" "$config"
}

build_cases "$@"
for name in $(compgen -A function case_ | sed 's/^case_//; s/_/-/g'); do
    if [[ -d $OUT/$name/rootfs/usr/lib/aarch64-linux-gnu && -f $OUT/$name/env ]]; then mark_as_arm64 "$OUT/$name/oci"; fi
done
