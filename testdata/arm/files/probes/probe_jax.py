import ctypes

import app
from jax_plugins import xla_cuda13 as plugin

# The steps of the plug-in's initialize() that need no driver.
plugin._load_nvidia_libraries()
from jax_cuda13_plugin import _versions, cuda_plugin_extension  # noqa: E402, F401

# It also asks for CUPTI's version, which crashes here.
for name in ("cudnn", "cufft", "cublas", "cusparse"):
    try:
        print(name, getattr(_versions, f"{name}_get_version")())
    except Exception as error:
        raise RuntimeError(f"unable to load {name}") from error
ctypes.CDLL(plugin._get_library_path())
print("JAX", app.jax.__version__)
