#!/usr/bin/env bash
# Builds a static program into target/dist, as an archive, a wheel and a container image.
#
#   build.sh [ARCHITECTURE]      x86_64 or aarch64; by default, this machine's
#
# Needs cargo, a C compiler, the static C library, readelf, maturin and Docker. For another machine it
# needs Rust's library for that, ARCHITECTURE-linux-gnu-gcc and qemu-ARCHITECTURE-static.
set -euo pipefail
cd "$(dirname "$0")/../.."

machine=${1:-$(uname -m)}
case $machine in
x86_64) platform=linux/amd64 ;;
aarch64) platform=linux/arm64 ;;
*) echo "$machine is neither x86_64 nor aarch64" >&2 && exit 1 ;;
esac
target=$machine-unknown-linux-gnu
build=${CARGO_TARGET_DIR:-target}
dist=$build/dist
program=$build/$target/release/loadline
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -f "$dist"/loadline*"$machine"*

setting=CARGO_TARGET_${target//-/_}
run=("$program")
in_image=()
if [[ $machine != "$(uname -m)" ]]; then
    export "${setting^^}_LINKER=$machine-linux-gnu-gcc"
    qemu=$(command -v "qemu-$machine-static") || { echo "qemu-$machine-static is not on PATH" >&2 && exit 1; }
    run=("$qemu" "$program")
    in_image=(--volume "$qemu:/qemu:ro" --entrypoint /qemu)
fi

# With --target, the flag spares build scripts and macros, which cannot be static.
env "${setting^^}_RUSTFLAGS=-C target-feature=+crt-static" \
    maturin build --release --locked --target "$target" --compatibility manylinux2014 --out "$dist"
if [[ $(readelf --dynamic "$program") == *NEEDED* ]]; then
    echo "$program is not static; is RUSTFLAGS set?" >&2
    exit 1
fi
version=$("${run[@]}" --version | cut -d ' ' -f 2)

name=loadline-$version-$machine-linux
share=$stage/$name/share
install -D "$program" "$stage/$name/bin/loadline"
mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/loadline}
"${run[@]}" completions bash >"$share/bash-completion/completions/loadline"
"${run[@]}" completions zsh >"$share/zsh/site-functions/_loadline"
"${run[@]}" completions fish >"$share/fish/vendor_completions.d/loadline.fish"
"${run[@]}" man --dir "$share/man/man1"
shopt -s nullglob
cp -r README.md LICENSE* docs "$share/doc/loadline"
tar --create --gzip --sort=name --owner=0 --group=0 --file "$dist/$name.tar.gz" -C "$stage" "$name"

root=$stage/image/root
install -D "$program" "$root/usr/local/bin/loadline"
install -D -m 644 "${CA_BUNDLE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/ssl/certs/ca-certificates.crt"
install -d -m 1777 "$root/tmp"
docker build --quiet --platform "$platform" --tag "loadline:$version" --file .ci/release/Dockerfile "$stage/image"
docker save "loadline:$version" | gzip >"$dist/$name-image.tar.gz"
# The image checks itself.
docker run --rm --interactive --network none "${in_image[@]}" "loadline:$version" \
    ${qemu:+/usr/local/bin/loadline} check - --fail-on warning <"$dist/$name-image.tar.gz"

(cd "$dist" && sha256sum -- loadline* >SHA256SUMS && ls -l)
