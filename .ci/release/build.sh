#!/usr/bin/env bash
# Builds a static program into target/dist, as an archive, a wheel and a container image.
# Needs cargo, a C compiler, the static C library, readelf, maturin and Docker.
set -euo pipefail
cd "$(dirname "$0")/../.."

target=$(rustc --print host-tuple)
build=${CARGO_TARGET_DIR:-target}
dist=$build/dist
program=$build/$target/release/loadline
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf "$dist"

# With --target, the flag spares build scripts and macros, which cannot be static.
flags=CARGO_TARGET_${target//-/_}_RUSTFLAGS
env "${flags^^}=-C target-feature=+crt-static" \
    maturin build --release --locked --target "$target" --compatibility manylinux2014 --out "$dist"
if [[ $(readelf --dynamic "$program") == *NEEDED* ]]; then
    echo "$program is not static; is RUSTFLAGS set?" >&2
    exit 1
fi
version=$("$program" --version | cut -d ' ' -f 2)

name=loadline-$version-${target%%-*}-linux
share=$stage/$name/share
install -D "$program" "$stage/$name/bin/loadline"
mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/loadline}
"$program" completions bash >"$share/bash-completion/completions/loadline"
"$program" completions zsh >"$share/zsh/site-functions/_loadline"
"$program" completions fish >"$share/fish/vendor_completions.d/loadline.fish"
"$program" man --dir "$share/man/man1"
shopt -s nullglob
cp -r README.md LICENSE* docs "$share/doc/loadline"
tar --create --gzip --sort=name --owner=0 --group=0 --file "$dist/$name.tar.gz" -C "$stage" "$name"

root=$stage/image/root
install -D "$program" "$root/usr/local/bin/loadline"
install -D -m 644 "${CA_BUNDLE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/ssl/certs/ca-certificates.crt"
install -d -m 1777 "$root/tmp"
docker build --quiet --tag "loadline:$version" --file .ci/release/Dockerfile "$stage/image"
docker save "loadline:$version" | gzip >"$dist/$name-image.tar.gz"
# The image checks itself.
docker run --rm --interactive --network none "loadline:$version" \
    check - --fail-on warning <"$dist/$name-image.tar.gz"

(cd "$dist" && sha256sum -- loadline* >SHA256SUMS && ls -l)
