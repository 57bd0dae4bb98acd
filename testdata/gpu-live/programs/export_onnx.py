"""Trains a small network on the GPU, exports it to ONNX, and compares ONNX Runtime's answers with its own."""

import numpy as np
import onnx
import onnxruntime as ort
import torch
from torch import nn


def train(x, y):
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 6 * 6, 2)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model.eval()


def main():
    x, y = torch.randn(8, 1, 8, 8, device="cuda"), torch.randint(2, (8,), device="cuda")
    model = train(x, y)
    torch.onnx.export(model, (x,), "model.onnx", input_names=["image"], output_names=["logits"])
    onnx.checker.check_model("model.onnx")
    session = ort.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    (logits,) = session.run(None, {"image": x.cpu().numpy()})
    np.testing.assert_allclose(logits, model(x).detach().cpu().numpy(), atol=1e-2)
    print("the exported model agrees")


if __name__ == "__main__":
    main()
