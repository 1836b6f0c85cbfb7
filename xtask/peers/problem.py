"""What both sides of a benchmark are given: the arrays that xtask wrote, and the recipe."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

Normalization = Literal["symmetric", "row"]

# A recipe that changed one of these would have the two sides run different models.
FIXED = {
    "bias": True,
    "readout": False,
    "residual": None,
    "jumping": None,
    "norm": None,
    "blocks": None,
    "edge_dropout": 0,
    "clamp": False,
    "optimizer": "adam",
    "class_weights": False,
}


class Recipe:
    """The settings of an ahat recipe that the peers obey."""

    model: str
    layers: int
    hidden: int
    heads: int
    output_heads: int
    activation: str
    aggregator: str
    bases: int | None
    dropout: float
    input_dropout: float
    attention_dropout: float
    node_dropout: float
    lr: float
    weight_decay: float
    inner_weight_decay: float | None
    hops: int
    restart: float
    lambda_: float
    samples: int
    temperature: float
    consistency: float
    embed: bool
    smoothing: tuple[float, float]

    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "recipe.json").read_text())
        if changed := [key for key, value in FIXED.items() if settings[key] != value]:
            raise SystemExit(f"the peers cannot change {', '.join(changed)}")
        vars(self).update(settings, lambda_=settings["lambda"])


@dataclass
class Adjacency:
    """The matrix whose entry at (target, source) is `left[target] * right[source]`."""

    edges: Tensor
    left: Tensor
    right: Tensor | None

    def to_csr(self) -> Tensor:
        source, target = self.edges
        values = self.left[target] * (1 if self.right is None else self.right[source])
        return csr(target, source, values, (len(self.left), len(self.left)))


class Problem:
    """A graph with its features, labels and split. Features are dense, CSR or absent."""

    def __init__(self, folder: Path) -> None:
        arrays = {path.stem: torch.from_numpy(np.load(path)) for path in folder.glob("*.npy")}
        self.edges = arrays["edges"]  # 2 × E, sources first, an undirected edge both ways
        self.relations = arrays.get("relations")  # E, inverses included
        self.labels = arrays["labels"]  # -1 where there is none
        self.train, self.valid, self.test = arrays["train"], arrays["valid"], arrays["test"]
        self.classes = int(self.labels.max()) + 1
        self.probabilities = arrays.get("probabilities")  # for Correct & Smooth to start from
        self.x = arrays.get("x")
        if "x_values" in arrays:
            shape = (self.nodes, int(arrays["x_width"]))
            rows, columns = arrays["x_entries"]
            self.x = csr(rows, columns, arrays["x_values"], shape)

    @property
    def nodes(self) -> int:
        return len(self.labels)

    @property
    def inputs(self) -> int:
        return self.nodes if self.x is None else self.x.shape[1]

    @property
    def relation_count(self) -> int:
        return 1 if self.relations is None else int(self.relations.max()) + 1

    def with_loops(self) -> Tensor:
        others = self.edges[:, self.edges[0] != self.edges[1]]
        edges = torch.cat([others, torch.arange(self.nodes).expand(2, -1)], dim=1)
        return edges[:, edges[1].argsort(stable=True)]

    def adjacency(self, normalization: Normalization, *, loops: bool) -> Adjacency:
        edges = self.with_loops() if loops else self.edges
        degrees = edges[1].bincount(minlength=self.nodes).clamp(min=1).float()
        if normalization == "row":
            return Adjacency(edges, 1 / degrees, None)
        return Adjacency(edges, degrees.rsqrt(), degrees.rsqrt())

    def keep_neighborhood(self, hops: int) -> None:
        """Shrink a featureless typed graph to what the split sees, as PyG's R-GCN example does."""
        assert self.x is None and self.relations is not None
        kept = torch.zeros(self.nodes, dtype=torch.bool)
        kept[torch.cat([self.train, self.valid, self.test])] = True
        for _ in range(hops):
            heard = kept[self.edges[1]]
            kept[self.edges[0, heard]] = True
        new_id = kept.cumsum(0) - 1
        self.edges, self.relations = new_id[self.edges[:, heard]], self.relations[heard]
        self.labels = self.labels[kept]
        self.train, self.valid, self.test = (new_id[n] for n in (self.train, self.valid, self.test))


def csr(rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """A CSR matrix with 32-bit indices, which spares MKL a conversion in every product."""
    order = (rows.long() * shape[1] + columns).argsort()
    offsets = torch.cat([torch.zeros(1).long(), rows.bincount(minlength=shape[0]).cumsum(0)])
    return torch.sparse_csr_tensor(offsets.int(), columns[order].int(), values[order], shape)


def with_values(matrix: Tensor, values: Tensor) -> Tensor:
    return torch.sparse_csr_tensor(
        matrix.crow_indices(), matrix.col_indices(), values, matrix.shape
    )


def entry_rows(matrix: Tensor) -> Tensor:
    return torch.repeat_interleave(matrix.crow_indices().diff().long())
