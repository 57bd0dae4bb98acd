"""Multiplies random matrices on the GPU."""

import cupy


def main():
    matrix = cupy.random.rand(256, 256)
    print(cupy.linalg.norm(matrix @ matrix))


if __name__ == "__main__":
    main()
