"""Kernels that XLA compiles, a matrix product and a convolution. The CPU will not do."""

import jax
import jax.numpy as jnp

assert jax.default_backend() == "gpu"
x = jnp.ones((64, 64))
assert round(float(jax.jit(lambda x: (jnp.sin(x) ** 2 + jnp.cos(x) ** 2).sum())(x))) == 64 * 64
assert float((x @ x).sum()) == 64**3
assert float(jax.lax.conv(jnp.ones((2, 3, 16, 16)), jnp.ones((8, 3, 3, 3)), (1, 1), "VALID").max()) == 27
