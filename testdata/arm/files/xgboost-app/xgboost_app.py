"""Trains a few trees on the GPU."""

import numpy
import xgboost


def main():
    data = xgboost.DMatrix(numpy.eye(64), label=numpy.arange(64))
    print(xgboost.train({"device": "cuda"}, data, 4).predict(data).sum())


if __name__ == "__main__":
    main()
