"""Trains a small GCN with PyG, and saves what the service needs to run it.

The graph is made up: three communities of 20 nodes, whose features hint at
their community through much noise. The files are written beside this script.
"""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import GCNConv
from torch_geometric.utils import stochastic_blockmodel_graph

HERE = Path(__file__).parent


class Net(torch.nn.Module):
    """Two graph convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = GCNConv(6, 8)
        self.conv2 = GCNConv(8, 3)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """Returns the logits of each node."""
        x = functional.dropout(self.conv1(x, edge_index).relu(), 0.5, self.training)
        logits: Tensor = self.conv2(x, edge_index)
        return logits


# Net.forward, as the service needs it. Dropout does nothing at inference.
LAYERS = [
    {"type": "gcn", "from": "conv1", "activation": "relu"},
    {"type": "gcn", "from": "conv2"},
]


def main() -> None:
    """Trains on a third of the nodes, and saves the model and its inputs."""
    torch.manual_seed(0)
    edge_index = stochastic_blockmodel_graph([20, 20, 20], 0.02 + 0.28 * torch.eye(3))
    labels = torch.arange(60) // 20
    x = functional.one_hot(labels, 6) + torch.randn(60, 6)
    known = torch.arange(60) % 3 == 0

    model = Net()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=5e-3)
    for _ in range(200):
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(x, edge_index)[known], labels[known])
        torch.autograd.backward(loss)
        optimizer.step()

    save_file(model.state_dict(), HERE / "model.safetensors")
    (HERE / "layers.json").write_text(json.dumps(LAYERS) + "\n")
    graph = {"num_nodes": len(x), "edge_index": edge_index.tolist()}
    (HERE / "graph.json").write_text(json.dumps(graph) + "\n")
    np.save(HERE / "features.npy", x.numpy())

    logits = model.eval()(x, edge_index).detach()
    np.save(HERE / "logits.npy", logits.numpy())
    accuracy = (logits.argmax(dim=1) == labels)[~known].float().mean()
    print(f"accuracy on the other nodes: {accuracy:.0%}")


if __name__ == "__main__":
    main()
