"""Trains a small ResNet with Lightning."""

import lightning as L
import timm
import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader
from torchmetrics.classification import MulticlassAccuracy
from torchvision import datasets, transforms


class Classifier(L.LightningModule):
    def __init__(self, classes=4, rate=1e-3):
        super().__init__()
        self.save_hyperparameters()
        self.net = timm.create_model("resnet10t", pretrained=False, num_classes=classes)
        self.accuracy = MulticlassAccuracy(classes)

    def training_step(self, batch, index):
        images, labels = batch
        logits = self.net(images)
        self.log("accuracy", self.accuracy(logits, labels))
        return F.cross_entropy(logits, labels)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=self.hparams.rate)


if __name__ == "__main__":
    L.seed_everything(0)
    augment = transforms.Compose([transforms.RandomHorizontalFlip(), transforms.ToTensor()])
    images = datasets.FakeData(size=16, image_size=(3, 32, 32), num_classes=4, transform=augment)
    trainer = L.Trainer(accelerator="gpu", devices=1, max_epochs=1, log_every_n_steps=1)
    trainer.fit(Classifier(), DataLoader(images, batch_size=8))
    print(trainer.callback_metrics)
