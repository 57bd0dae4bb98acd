import network
import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset
from tqdm import trange

try:
    import wandb
except ImportError:
    wandb = None


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    points = np.random.default_rng(0).normal(size=(256, 2)).astype("float32")
    labels = (points.prod(axis=1) > 0).astype("int64")
    loader = DataLoader(TensorDataset(torch.from_numpy(points), torch.from_numpy(labels)), batch_size=32)
    model = network.build(16).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    run = wandb.init(mode="offline") if wandb else None
    for _ in trange(4):
        for x, y in loader:
            loss = torch.nn.functional.cross_entropy(model(x.to(device)), y.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if run:
            run.log({"loss": loss.item()})
    torch.save(model.state_dict(), "/tmp/model.pt")
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
