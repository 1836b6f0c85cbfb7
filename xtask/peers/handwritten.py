"""Plain PyTorch with a sparse product and a gradient of our own: beyond what either library ships.

PyTorch transposes a CSR matrix anew in every backward pass, and its `embedding_bag` sums rows
faster than its sparse product does. This set-up keeps the transpose and calls `embedding_bag`.
Attention and the maximum are PyG's.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from layers import Product, drop, glorot, is_dense
from problem import Adjacency, Problem, csr, entry_rows, with_values
from with_pyg import TunedPyg


@dataclass
class Sparse:
    """A CSR matrix that keeps its transpose."""

    matrix: Tensor
    transposed: Tensor
    origins: Tensor  # of the entries of `transposed`, among those of `matrix`

    @classmethod
    def of(cls, matrix: Tensor) -> Self:
        positions = torch.arange(len(matrix.values()), dtype=torch.int32)
        pattern = csr(matrix.col_indices(), entry_rows(matrix), positions, matrix.shape[::-1])
        origins = pattern.values()
        return cls(matrix, with_values(pattern, matrix.values()[origins]), origins)

    def dropped(self, p: float) -> Self:
        matrix = drop(self.matrix, p)
        values = matrix.values().index_select(0, self.origins)
        return replace(self, matrix=matrix, transposed=with_values(self.transposed, values))

    def __matmul__(self, x: Tensor) -> Tensor:
        return SparseProduct.apply(self, x)


class SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, sparse: Sparse, x: Tensor) -> Tensor:  # noqa: ANN401
        context.transposed = sparse.transposed
        return sum_rows(sparse.matrix, x)

    @staticmethod
    def backward(context: Any, d_y: Tensor) -> tuple[None, Tensor]:  # noqa: ANN401
        return None, sum_rows(context.transposed, d_y)


def sum_rows(matrix: Tensor, x: Tensor) -> Tensor:
    return F.embedding_bag(
        matrix.col_indices(),
        x.detach().contiguous(),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values(),
        include_last_offset=True,
    )


class Relational(nn.Module):
    """R-GCN as one sparse product with the messages of all (source, relation) pairs."""

    def __init__(self, problem: Problem, inputs: int, outputs: int, bases: int | None) -> None:
        super().__init__()
        (source, target), count = problem.edges, problem.relation_count
        _, group, sizes = (target * count + problem.relations).unique(True, True, True)
        pairs, width = source * count + problem.relations, problem.nodes * count
        if problem.x is None and inputs == problem.nodes and bases is None:
            # A table needs rows only for the pairs that the graph has.
            used, pairs = pairs.unique(return_inverse=True)
            width, w = len(used), glorot(len(used), outputs)
        else:
            w = glorot(bases or count, inputs, outputs).transpose(0, 1)
        self.gather = Sparse.of(csr(target, pairs, 1 / sizes[group], (problem.nodes, width)))
        self.w = nn.Parameter(w.contiguous())
        self.coefficients = glorot(count, bases) if bases else None
        self.w_self, self.b = glorot(inputs, outputs), nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor | None) -> Tensor:
        w = self.w if self.coefficients is None else self.coefficients @ self.w
        messages, own = (w, self.w_self) if x is None else (x @ w.flatten(1), x @ self.w_self)
        return self.gather @ messages.view(-1, len(self.b)) + own + self.b


class Handwritten(TunedPyg):
    def product(self, adjacency: Adjacency) -> Product:
        return Sparse.of(adjacency.to_csr()).__matmul__

    def features(self, x: Tensor) -> Tensor | Sparse:
        return x if is_dense(x) else Sparse.of(x)

    def dropout(self, x: Tensor | Sparse, p: float) -> Tensor | Sparse:
        return x.dropped(p) if isinstance(x, Sparse) else drop(x, p)

    def relational(self, inputs: int, outputs: int) -> nn.Module:
        return Relational(self.problem, inputs, outputs, self.recipe.bases)
