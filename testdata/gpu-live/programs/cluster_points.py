"""Reduces points by PCA and clusters them by k-means on the GPU, and scores the clusters."""

import cupy as cp
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler


def project(x, components):
    _, _, axes = cp.linalg.svd(x, full_matrices=False)
    return x @ axes[:components].T


def kmeans(x, k, rounds=5):
    centres = x[:k]
    for _ in range(rounds):
        labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = (labels[:, None] == cp.arange(k)).astype(x.dtype)
        centres = members.T @ x / cp.maximum(members.sum(axis=0), 1)[:, None]
    return labels


def main():
    points, truth = make_blobs(n_samples=512, n_features=16, centers=4, random_state=0)
    x = cp.asarray(StandardScaler().fit_transform(points), dtype=cp.float32)
    labels = cp.asnumpy(kmeans(project(x, 3), 4))
    print(pd.crosstab(truth, labels))
    print(f"adjusted Rand index {adjusted_rand_score(truth, labels):.2f}")


if __name__ == "__main__":
    main()
