import ctypes
import os

import app

assert "CUDAExecutionProvider" in app.onnxruntime.get_available_providers()
capi = os.path.dirname(app.onnxruntime.capi.__file__)
ctypes.CDLL(f"{capi}/libonnxruntime_providers_shared.so", ctypes.RTLD_GLOBAL)
try:
    ctypes.CDLL(f"{capi}/libonnxruntime_providers_cuda.so")
except OSError as error:
    # The driver comes after all other NVIDIA libraries in the provider's DT_NEEDED.
    if not str(error).startswith("libcuda.so.1:"):
        raise
print("cuDNN", ctypes.CDLL("libcudnn.so.9").cudnnGetVersion())
