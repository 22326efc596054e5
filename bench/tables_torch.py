"""The deep networks of `sourcefit regress` in PyTorch, with Adam. tables.py runs it."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


def evaluate(layers: nn.ModuleList, x: Tensor) -> Tensor:
    for index, layer in enumerate(layers):
        x = layer(x.relu().square() if index else x)
    return x[:, 0]


def slope(values: Tensor, points: Tensor, differentiable: bool = False) -> Tensor:
    return torch.autograd.grad(values.sum(), points, create_graph=differentiable)[0]


def ensemble(x: Tensor, y: Tensor, at: Tensor, shape: dict[str, int], penalty: float, lasso: float) -> Tensor:
    """The members' mean at the given points. Each member leaves out one fold."""
    mean = torch.zeros(len(at))
    for member in range(shape["members"]):
        seen = torch.nonzero(torch.arange(len(x)) % shape["members"] != member)[:, 0]
        batch = min(len(seen), 256 if len(seen) > 4000 else 128)
        sizes = [x.shape[1], *[shape["width"]] * shape["depth"], 1]
        layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        optimiser = torch.optim.Adam(layers.parameters(), weight_decay=0.1 / len(seen), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=shape["steps"])
        for _ in range(shape["steps"]):
            rows = seen[torch.randint(len(seen), (batch,))]
            loss = (evaluate(layers, x[rows]) - y[rows]).square().mean()
            if lasso:
                loss = loss + lasso * next(layers.parameters()).norm(dim=0).sum()
            if penalty:
                sites = (2 * torch.rand(32, x.shape[1]) - 1).requires_grad_()
                loss = loss + penalty * slope(evaluate(layers, sites), sites, True).square().sum(1).mean()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
        mean = mean + evaluate(layers, at) / shape["members"]
    return mean


def main(folder: Path, plan_text: str) -> None:
    plan = json.loads(plan_text)
    torch.manual_seed(0)
    table, at = (
        torch.tensor(np.loadtxt(folder / name, delimiter=",", skiprows=1, ndmin=2), dtype=torch.float32)
        for name in ("table.csv", "at.csv")
    )
    x, y, at = 2 * table[:, :-1] - 1, table[:, -1], (2 * at - 1).requires_grad_()
    scaled = (y - y.mean()) / y.std()
    slope(ensemble(x, scaled, at, plan["screen"], 0, 0.5 / len(x) ** 0.5), at)
    prediction = torch.zeros(len(at))
    if kept := plan["relevant"]:
        # Where sourcefit refits with its spline alone, networks like those of the screen stand in.
        shape = plan["refit"] if plan["refit"]["members"] else plan["screen"]
        prediction = ensemble(x[:, :kept], scaled, at[:, :kept], shape, 4 * plan["lambda"], 0)
        slope(prediction, at)
    np.savetxt(folder / "torch.csv", (y.mean() + y.std() * prediction).detach(), header="prediction", comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
