"""Classifies a blank picture on the GPU."""

import torch
import torchvision


def main():
    model = torchvision.models.resnet18().to("cuda").eval()
    print(model(torch.zeros(1, 3, 224, 224, device="cuda")).argmax().item())


if __name__ == "__main__":
    main()
