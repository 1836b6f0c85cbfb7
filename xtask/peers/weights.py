"""ahat's weights under their own names, and the layers that its link models share."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def arrays(folder: Path, prefix: str) -> dict[str, Tensor]:
    paths = sorted(folder.glob(f"{prefix}.*.npy"))
    return {it.stem.removeprefix(f"{prefix}."): torch.from_numpy(np.load(it)) for it in paths}


class Weights:
    """A model's recipe and parameters. Dropout acts only while `is_noisy`."""

    def __init__(self, folder: Path) -> None:
        recipe, sizes = json.loads((folder / "recipe.json").read_text())
        self.recipe: dict[str, Any] = recipe | sizes
        self.all = arrays(folder, "weight")
        self.their_gradients = arrays(folder, "gradient")
        self.trained = {name: self.all[name].requires_grad_() for name in self.their_gradients}
        self.is_noisy = False

    def rate(self, key: str = "dropout") -> float:
        return self.recipe[key] if self.is_noisy else 0.0

    def drop(self, x: Tensor, key: str = "dropout") -> Tensor:
        return functional.dropout(x, self.rate(key))

    def linear(self, name: str, x: Tensor) -> Tensor:
        bias = self.all.get(f"{name}.bias")
        weight = self.all[f"{name}.weight"].T
        return functional.linear(x, weight, None if bias is None else bias[0])

    def gru(self, x: Tensor, h: Tensor) -> Tensor:
        new_bias = self.all["gru.bias"][0]
        weights = self.all["gru.input.weight"].T, self.all["gru.state.weight"].T
        biases = self.all["gru.input.bias"][0], functional.pad(new_bias, (2 * len(new_bias), 0))
        return torch.gru_cell(x, h, *weights, *biases)


def cross_entropy(scores: Tensor, answers: Tensor) -> Tensor:
    """The mean over `answers`, which are pairs of a row and a column."""
    return -scores.log_softmax(1)[answers[:, 0], answers[:, 1]].mean()
