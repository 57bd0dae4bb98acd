"""Fits a small network with Flax and Optax, and saves its parameters."""

from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import optax
from flax import serialization
from flax.training.train_state import TrainState


class MLP(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(nn.relu(nn.Dense(self.width)(x)))


@jax.jit
def step(state, x, y):
    def loss_of(params):
        return optax.l2_loss(state.apply_fn(params, x), y).mean()

    loss, grads = jax.value_and_grad(loss_of)(state.params)
    return state.apply_gradients(grads=grads), loss


def main():
    gpu = jax.devices("gpu")[0]
    features = np.random.default_rng(0).normal(size=(64, 8)).astype("float32")
    x, y = jax.device_put((features, features.sum(axis=1, keepdims=True)), gpu)
    model = MLP(width=8)
    params = jax.jit(model.init)(jax.random.key(0), x)
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(1e-2))
    for _ in range(10):
        state, loss = step(state, x, y)
    Path("params.msgpack").write_bytes(serialization.to_bytes(state.params))
    print(f"loss {loss:.3f}")


if __name__ == "__main__":
    main()
