"""Takes a gradient on the GPU."""

import jax
import jax.numpy as jnp


def main():
    matrix = jax.device_put(jnp.eye(256), jax.devices("gpu")[0])
    print(jax.jit(jax.grad(lambda x: (x @ x).sum()))(matrix).sum())


if __name__ == "__main__":
    main()
