# shellcheck shell=bash
# Extensions of PyTorch, some of them built for another release.

torch_2_5_1() {
    bookworm_python
    layer numpy-scipy wheels "$SITE"
    layer cuda-12.4 wheels "$SITE"
    layer torch-2.5.1 wheels "$SITE"
    gpu_env
}

case_torch_old_torchaudio() {
    torch_2_5_1
    layer no-torchaudio remove "$SITE/torchaudio*" "$SITE/torio"
    layer torchaudio-2.3.1 wheels "$SITE"
}

# PyTorch's wheels changed to the C++11 string ABI in 2.7.
case_torch_new_torchvision() {
    torch_2_5_1
    layer no-torchvision remove "$SITE/torchvision*"
    layer torchvision-0.22.1 wheels "$SITE"
}

# cumm, which spconv builds on, bundles NVRTC and its builtins under other names.
case_spconv() {
    torch_2_5_1
    layer spconv wheels "$SITE"
}
