"""Kernels that NVRTC compiles, a matrix product, a transform and random numbers."""

import cupy

x = cupy.ones((64, 64), dtype="float32")
assert round(float((cupy.sin(x) ** 2 + cupy.cos(x) ** 2).sum())) == 64 * 64
assert float((x @ x).sum()) == 64**3
assert float(abs(cupy.fft.fft(x)).sum()) > 0
assert float(cupy.random.rand(8).max()) <= 1
