# shellcheck shell=sh
# Functions for probes. They run in the image's own shell.

# stand_in_driver FILE...: builds a libcuda.so.1 with the driver functions that the files call, so that
# they can be loaded. Each function answers that there is no device. The image must have gcc.
stand_in_driver() {
    mkdir /tmp/driver
    nm --dynamic --undefined-only --just-symbols --without-symbol-versions "$@" | grep '^cu[A-Z]' | sort -u |
        sed 's/.*/int &(void) { return 100; }/' |
        gcc -shared -Wl,-soname,libcuda.so.1 -o /tmp/driver/libcuda.so.1 -x c -
    export LD_LIBRARY_PATH=/tmp/driver
}
