"""Doubles a vector with a kernel of its own."""

import numpy
from numba import cuda


@cuda.jit
def double(values):
    values[cuda.grid(1)] *= 2


def main():
    values = cuda.to_device(numpy.ones(256, numpy.float32))
    double[1, 256](values)
    print(values.copy_to_host().sum())


if __name__ == "__main__":
    main()
