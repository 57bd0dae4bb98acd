"""Trains a graph convolutional network on Zachary's karate club."""

import torch
import torch.nn.functional as F
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCNConv


class GCN(torch.nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.first = GCNConv(features, 16)
        self.second = GCNConv(16, classes)

    def forward(self, x, edge_index):
        x = F.dropout(self.first(x, edge_index).relu(), training=self.training)
        return self.second(x, edge_index)


device = torch.device("cuda")
dataset = KarateClub()
data = dataset[0].to(device)
model = GCN(dataset.num_features, dataset.num_classes).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

for _ in range(10):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(data.x, data.edge_index)[data.train_mask], data.y[data.train_mask])
    loss.backward()
    optimizer.step()

model.eval()
predicted = model(data.x, data.edge_index).argmax(dim=1)
print(f"accuracy {(predicted == data.y).float().mean():.2f}")
