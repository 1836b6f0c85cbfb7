"""A set-up is one way to run the models: which library does the graph work, and how it is used."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import torch.nn.functional as F
from torch import Tensor, nn

import layers
from layers import Product
from problem import Adjacency, Problem, Recipe


class Tuned(ABC):
    """Normalisation is cached, sparse features stay sparse, and Adam is fused where it can be."""

    fused_adam = True

    def __init__(self, problem: Problem, recipe: Recipe) -> None:
        self.problem, self.recipe = problem, recipe

    @abstractmethod
    def product(self, adjacency: Adjacency) -> Product:
        """`x ↦ adjacency · x`."""

    @abstractmethod
    def maximum(self) -> Product:
        """The elementwise maximum over each node's neighbours, 0 where it has none."""

    @abstractmethod
    def attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> nn.Module:
        """A GAT or GATv2 layer with `outputs` for each head."""

    def relational(self, inputs: int, outputs: int) -> nn.Module:
        raise NotImplementedError(f"{type(self).__name__} has no R-GCN")

    def features(self, x: Tensor) -> Tensor:
        return x

    def dropout(self, x: Tensor, p: float) -> Tensor:
        return layers.drop(x, p)

    @cached_property
    def a_hat(self) -> Product:
        return self.product(self.problem.adjacency("symmetric", loops=True))

    @cached_property
    def mean(self) -> Product:
        return self.product(self.problem.adjacency("row", loops=False))

    def gcn(self, inputs: int, outputs: int) -> nn.Module:
        return layers.Gcn(inputs, outputs, self.a_hat)

    def sage(self, inputs: int, outputs: int) -> nn.Module:
        if self.recipe.aggregator == "max":
            return layers.SageMax(inputs, outputs, self.maximum())
        return layers.Sage(inputs, outputs, self.mean)

    def teleport(self) -> nn.Module:
        return layers.Teleport(self.recipe.hops, self.recipe.restart, self.a_hat)

    def gcnii(self, depth: int) -> nn.Module:
        beta = math.log(1 + self.recipe.lambda_ / depth)
        return layers.Gcnii(self.recipe.hidden, self.recipe.restart, beta, self.a_hat)


class Documented(Tuned):
    """What a library's examples do: its own layers, dense features, stock dropout and Adam."""

    fused_adam = False

    def features(self, x: Tensor) -> Tensor:
        return x.to_dense()

    def dropout(self, x: Tensor, p: float) -> Tensor:
        return F.dropout(x, p)

    @abstractmethod
    def sgc(self) -> nn.Module:
        """The library's SGC layer, which runs on every node."""


class Projected(nn.Module):
    """A library's attention layer behind projections of our own, which take sparse features."""

    def __init__(self, attend: nn.Module, inputs: int, width: int, *, v2: bool) -> None:
        super().__init__()
        self.attend = attend
        self.source = layers.Linear(inputs, width, bias=v2)
        self.target = layers.Linear(inputs, width) if v2 else None

    def forward(self, x: Tensor) -> Tensor:
        z = self.source(x)
        return self.attend(z if self.target is None else (z, self.target(x)))
