# shellcheck shell=bash
# The layer cache. OUT/layers/NAME holds a layer unpacked (tree) and packed (blob); images hard-link both.

# layer NAME FUNCTION [ARGUMENT...]: put a layer on top of the current image.
# FUNCTION fills the empty directory $TREE. It may read, but not change, the layers below in $ROOTFS.
# It runs again when its text, its arguments, pins/NAME.txt or anything in files/NAME changes.
layer() {
    local LAYER=$1 dir=$OUT/layers/$1 key
    shift
    key=$(layer_key "$@")
    if [[ ! -f $dir/key || $(<"$dir/key") != "$key" ]]; then
        echo "  layer $LAYER" >&2
        local TREE=$dir/tree
        local -x TMPDIR=$WORK/layer
        rm -rf --one-file-system "$dir"
        mkdir -p "$TREE" "$TMPDIR"
        "$@"
        rm -rf --one-file-system "$TMPDIR"
        pack_layer "$dir"
        echo "$key" >"$dir/key"
    fi
    apply_layer "$dir"
    record_layer "$dir"
}

layer_key() { # FUNCTION [ARGUMENT...]
    {
        declare -f "$1"
        printf '%s\n' "$@"
        if [[ -f $HERE/pins/$LAYER.txt ]]; then cat "$HERE/pins/$LAYER.txt"; fi
        if [[ -d $HERE/files/$LAYER ]]; then
            (cd "$HERE/files/$LAYER" && find . -type f -exec sha256sum {} + | sort)
        fi
    } | sha256
}

sha256() { openssl dgst -sha256 -r | cut -c1-64; }

pack_layer() { # DIR
    { tar -C "$1/tree" --sort=name --numeric-owner -cf - . | tee /dev/fd/3 | sha256 >"$1/diff_id"; } 3>&1 |
        pigz -1 -n | tee "$1/blob" | sha256 >"$1/digest"
}

unpack_layer() { # DIR: brings back a tree that was deleted to save space
    mkdir "$WORK/tree"
    pigz -d <"$1/blob" | tar -C "$WORK/tree" --numeric-owner -xf -
    mv "$WORK/tree" "$1/tree"
}

apply_layer() { # DIR
    [[ -d $1/tree ]] || unpack_layer "$1"
    cp -al --remove-destination "$1/tree/." "$ROOTFS"
    local whiteout
    find "$1/tree" -name '.wh.*' -printf '%P\n' | while read -r whiteout; do
        rm -rf "${ROOTFS:?}/$whiteout" "${ROOTFS:?}/${whiteout/.wh./}"
    done
}
