"""A matrix product, a convolution, an LSTM and a transform, which take cuBLAS, cuDNN and cuFFT."""

import torch

x = torch.ones(4, 3, 16, 16, device="cuda")
assert (x @ x).sum().item() == 4 * 3 * 16**3
assert torch.nn.Conv2d(3, 8, 3).cuda()(x).isfinite().all().item()
assert torch.nn.LSTM(16, 4).cuda()(x[0])[0].isfinite().all().item()
assert torch.fft.fft(x).abs().sum().item() > 0
assert torch.rand(8, device="cuda").max().item() <= 1
