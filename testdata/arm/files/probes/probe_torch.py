import app
import torch

assert torch.version.cuda, "torch.version.cuda is None"
print("CUDA", torch.version.cuda, "cuDNN", torch._C._cudnn.getRuntimeVersion(), app.torchvision.__version__)
