import app
from cupy_backends.cuda import libs

for name in ("cublas", "curand", "cusolver", "cusparse"):
    getattr(libs, name)
program = libs.nvrtc.createProgram("__global__ void kernel() {}", "kernel.cu", [], [])
libs.nvrtc.compileProgram(program, ["-arch=sm_90"])
print("CuPy", app.cupy.__version__, "compiled", len(libs.nvrtc.getCUBIN(program)), "bytes")
