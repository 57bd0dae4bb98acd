# shellcheck shell=bash disable=SC2034
# Wheels without CUDA that load their files in unusual ways.

# usearch calls functions in NumKong's extension, which it first opens with RTLD_GLOBAL.
case_usearch() {
    bookworm_python
    layer numpy wheels "$SITE"
    layer usearch wheels "$SITE"
}

case_usearch_no_numkong() {
    case_usearch
    layer no-numkong remove "$SITE/numkong*"
}

# The wheel has one extension for each family of MPI, and no MPI.
mpi4py_job() {
    layer mpi4py wheels "$SITE"
    CMD=(python3 -c 'from mpi4py import MPI')
}

case_mpi4py_openmpi() {
    layer bookworm-python-openmpi debian bookworm python3 libopenmpi3
    mpi4py_job
}

case_mpi4py_no_mpi() {
    bookworm_python
    mpi4py_job
}

case_mpi4py_no_hwloc() {
    case_mpi4py_openmpi
    layer no-libhwloc remove '/usr/lib/x86_64-linux-gnu/libhwloc.so*'
}

# The system has what Qt's widgets need, and not what WebEngine needs.
case_pyside6() {
    layer bookworm-python-qt debian bookworm python3 \
        libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libxkbcommon0
    layer pyside6 wheels "$SITE"
    IMAGE_ENV[QT_QPA_PLATFORM]=offscreen
}

case_pyside6_no_glib() {
    case_pyside6
    layer no-libglib remove '/usr/lib/x86_64-linux-gnu/libglib-2.0.so*'
}
