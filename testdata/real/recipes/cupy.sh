# shellcheck shell=bash
# CuPy on the CUDA 13 wheels.

cuda_13_wheels() {
    bookworm_python
    layer numpy-scipy wheels "$SITE"
    layer cuda-13 wheels "$SITE"
    gpu_env
}

case_cupy_cuda13() {
    cuda_13_wheels
    layer cupy-cuda13x wheels "$SITE"
}

case_cupy_wrong_major() {
    cuda_13_wheels
    layer cupy-cuda12x wheels "$SITE"
}
