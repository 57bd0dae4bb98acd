"""A function that Inductor turns into a Triton kernel."""

import torch


@torch.compile
def wave(x: torch.Tensor) -> torch.Tensor:
    return x.sin() ** 2 + x.cos() ** 2


assert round(wave(torch.ones(1024, device="cuda")).sum().item()) == 1024
