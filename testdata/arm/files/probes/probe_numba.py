import app
from numba import cuda, float32

ptx, _ = cuda.compile_ptx(app.double.py_func, (float32[:],), cc=(9, 0))
assert ".target sm_90" in ptx
print("compiled", len(ptx), "bytes")
