# shellcheck shell=bash
# JAX with and without a CUDA plug-in that matches jaxlib.

case_jax_cpu() {
    bookworm_python
    layer numpy-scipy wheels "$SITE"
    layer jax-0.8.0 wheels "$SITE"
}

case_jax_no_plugin() {
    case_jax_cpu
    layer cuda-13 wheels "$SITE"
    gpu_env
}

case_jax_cuda13() {
    case_jax_no_plugin
    layer jax-cuda13-0.8.0 wheels "$SITE"
}

case_jax_old_plugin() {
    bookworm_python
    layer numpy-scipy wheels "$SITE"
    layer cuda-12.4 wheels "$SITE"
    layer jax-cuda12-0.4.38 wheels "$SITE"
    layer jax-0.8.0 wheels "$SITE"
    gpu_env
}

case_jax_cuda12_torch() {
    torch_2_5_1
    layer jax-cuda12-0.4.38 wheels "$SITE"
    layer jax-0.4.38 wheels "$SITE"
}
