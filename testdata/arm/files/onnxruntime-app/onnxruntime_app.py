"""Runs ONNX Runtime's sample model on the GPU."""

import numpy
import onnxruntime
from onnxruntime.datasets import get_example

onnxruntime.preload_dlls()


def main():
    session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
    print(session.run(None, {"x": numpy.zeros((3, 4, 5), numpy.float32)})[0].sum())


if __name__ == "__main__":
    main()
