#!/usr/bin/env bash
# Unpacks each release of ROCm and a compiler as OUT/roots/NAME, and builds the pretend driver.
# A root that is there already is kept.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
MIRROR=http://deb.debian.org/debian

die() {
    echo "build.sh: $*" >&2
    exit 2
}

unpack() { # 'SUITE...' PACKAGE...: the packages and what they depend on, without running their scripts
    local suites suite sources=()
    read -ra suites <<<"$1"
    for suite in "${suites[@]}"; do sources+=("deb $MIRROR $suite main"); done
    # mmdebstrap does not read this machine's settings, and a mirror that is a snapshot needs this one.
    local check_dates=true
    eval "$(apt-config shell check_dates Acquire::Check-Valid-Until/b)"
    mmdebstrap --quiet --variant=extract --include="base-files ${*:2}" \
        --aptopt="Acquire::Check-Valid-Until \"$check_dates\"" "${suites[0]}" "$TREE" "${sources[@]}"
}

conda_forge() { # VERSION: that release of HIP in /opt/conda, on Debian's C library
    unpack trixie libc6
    CONDA_PKGS_DIRS=$WORK/packages MAMBA_REGISTER_ENVS=false micromamba create --quiet --yes \
        --root-prefix "$WORK/mamba" --override-channels --channel conda-forge \
        --prefix "$TREE/opt/conda" --relocate-prefix /opt/conda "hip-runtime-amd=$1" "rocm-comgr=$1" "rocr-runtime=$1"
}

fill() { # NAME
    case $1 in
    compiler) unpack trixie clang-22 clang-tools-22 lld-22 llvm-22 ;;
    conda-6.0) conda_forge 6.0.2 ;;
    conda-6.1) conda_forge 6.1.0 ;;
    conda-6.3) conda_forge 6.3.3 ;;
    debian-5.7) unpack trixie libamdhip64-5 librocrand1 librocblas0 rocminfo ;;
    debian-6.4) unpack sid libamdhip64-6 librocrand1 librocblas4 libhipblaslt1 rocminfo ;;
    debian-7.2)
        unpack "sid experimental" rocminfo libc{6,-gconv-modules-extra}/experimental \
            lib{amdhip64-7,amd-comgr3,hsa-runtime64-1,rocrand1,rocblas5,hipblaslt1,roctx64-4}/experimental
        ;;
    esac
}

roots=(compiler debian-5.7 conda-6.3)
if [[ ${1:-} == --small ]]; then shift; else roots+=(conda-6.0 conda-6.1 debian-6.4 debian-7.2); fi
[[ $# == 1 && $1 != -* ]] || die "usage: build.sh [--small] OUT"
((EUID == 0)) || die "mmdebstrap needs root"
for tool in gcc micromamba mmdebstrap; do
    command -v "$tool" >/dev/null || die "$tool is missing; see README.md"
done
[[ -d /usr/include/libdrm ]] || die "libdrm-dev is missing; see README.md"

umask 022
OUT=$(realpath -m "$1")
mkdir -p "$OUT/roots"
WORK=$(mktemp -d "$OUT/tmp.XXXXXX")
chmod 755 "$WORK" # apt downloads as an unprivileged user
trap 'rm -rf --one-file-system "$WORK"' EXIT

# The kernel's header asks for drm/drm.h, which Debian 12 has only as libdrm/drm.h.
ln -s /usr/include/libdrm "$WORK/drm"
gcc -Wall -Werror -O1 -U_FORTIFY_SOURCE -shared -fPIC -pthread -I"$WORK" \
    -o "$OUT/pretend-driver.so" "$HERE/pretend-driver.c"

for name in "${roots[@]}"; do
    [[ ! -d $OUT/roots/$name ]] || continue
    echo "$name" >&2
    TREE=$WORK/$name
    fill "$name"
    mv "$TREE" "$OUT/roots/$name"
done
