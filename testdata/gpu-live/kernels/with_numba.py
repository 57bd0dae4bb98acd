"""A kernel that NVVM compiles, with a function from libdevice."""

import math

import numpy

# numba-cuda 0.30 refers to this name, which NumPy 2.5 has dropped.
numpy.row_stack = numpy.vstack

from numba import cuda  # noqa: E402


@cuda.jit
def wave(x: numpy.ndarray) -> None:
    i = cuda.grid(1)
    x[i] = math.sin(x[i]) ** 2 + math.cos(x[i]) ** 2


x = cuda.to_device(numpy.ones(1024))
wave[4, 256](x)
assert round(x.copy_to_host().sum()) == 1024
