import app

build = app.xgboost.build_info()
assert build["USE_CUDA"], "USE_CUDA is false"
print("CUDA", build["CUDA_VERSION"])
