"""The models, each written once over the layers that a set-up supplies."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from layers import Hyperbolic, Linear, is_dense
from problem import csr, entry_rows
from setups import Documented, Tuned

ACTIVATIONS = {"relu": torch.relu_, "elu": F.elu_, "tanh": torch.tanh_}


class Model(nn.Module):
    """`forward` gives the logits of every node."""

    def __init__(self, setup: Tuned) -> None:
        super().__init__()
        self.setup, self.problem, self.recipe = setup, setup.problem, setup.recipe
        self.x = None if self.problem.x is None else setup.features(self.problem.x)

    def inner(self) -> nn.Module:
        """The layers that `inner_weight_decay` applies to."""
        return nn.Identity()

    def parameter_groups(self) -> list[dict[str, object]]:
        decay, inner_decay = self.recipe.weight_decay, self.recipe.inner_weight_decay
        inner = set() if inner_decay is None else set(self.inner().parameters())
        groups = [
            ([p for p in self.parameters() if p not in inner], decay),
            ([p for p in self.parameters() if p in inner], inner_decay),
        ]
        return [{"params": params, "weight_decay": decay} for params, decay in groups if params]

    def logits(self, nodes: Tensor) -> Tensor:
        return self.forward(self.x).index_select(0, nodes)

    def loss(self) -> Tensor:
        return F.cross_entropy(self.logits(self.problem.train), self.targets())

    def targets(self) -> Tensor:
        return self.problem.labels[self.problem.train]

    def drop(self, x: Tensor, p: float) -> Tensor:
        return self.setup.dropout(x, p) if self.training and p > 0 and x is not None else x


class Stack(Model):
    """Layers with dropout before each and the activation between them."""

    def __init__(self, setup: Tuned) -> None:
        super().__init__(setup)
        self.layers = nn.ModuleList(self.build())

    def inner(self) -> nn.Module:
        return self.layers[1:]

    def widths(self) -> list[int]:
        hidden = [self.recipe.hidden] * (self.recipe.layers - 1 + self.recipe.embed)
        return [self.problem.inputs, *hidden, self.problem.classes]

    def build(self) -> list[nn.Module]:
        setup = self.setup
        kinds = {"gcn": setup.gcn, "sage": setup.sage, "rgcn": setup.relational}
        kind, (first, *rest) = kinds.get(self.recipe.model, Linear), pairwise(self.widths())
        return [(Linear if self.recipe.embed else kind)(*first), *(kind(*shape) for shape in rest)]

    def forward(self, x: Tensor) -> Tensor:
        x = self.layers[0](self.drop(x, self.recipe.input_dropout))
        for layer in list(self.layers)[1:]:
            x = layer(self.drop(ACTIVATIONS[self.recipe.activation](x), self.recipe.dropout))
        return x


class Gat(Stack):
    def build(self) -> list[nn.Module]:
        recipe, attention = self.recipe, self.setup.attention
        *inner, last = [self.problem.inputs] + [recipe.heads * recipe.hidden] * (recipe.layers - 1)
        hidden = [attention(inputs, recipe.hidden, recipe.heads, concat=True) for inputs in inner]
        return [*hidden, attention(last, self.problem.classes, recipe.output_heads, concat=False)]


class Hgcn(Stack):
    def build(self) -> list[nn.Module]:
        mean = self.setup.product(self.problem.adjacency("row", loops=True))
        *inner, last = pairwise(self.widths())
        return [*(Hyperbolic(*shape, mean) for shape in inner), Linear(*last)]


class Mlp(Stack):
    """Nodes do not interact, so only the rows asked for are computed, from cached slices."""

    def __init__(self, setup: Tuned) -> None:
        super().__init__(setup)
        self.slices: dict[Tensor, Tensor] = {}

    def inputs(self) -> Tensor:
        return self.problem.x

    def logits(self, nodes: Tensor) -> Tensor:
        if nodes not in self.slices:
            self.slices[nodes] = self.setup.features(rows_of(self.inputs(), nodes))
        return self.forward(self.slices[nodes])


class Sgc(Mlp):
    def widths(self) -> list[int]:
        return [self.problem.inputs, self.problem.classes]

    def inputs(self) -> Tensor:
        assert self.problem.x is not None
        x = self.problem.x.to_dense()
        for _ in range(self.recipe.hops):
            x = self.setup.a_hat(x)
        return x


class DocumentedSgc(Stack):
    def build(self) -> list[nn.Module]:
        assert isinstance(self.setup, Documented)
        return [self.setup.sgc()]


class Appnp(Stack):
    def __init__(self, setup: Tuned) -> None:
        super().__init__(setup)
        self.teleport = setup.teleport()

    def forward(self, x: Tensor) -> Tensor:
        return self.teleport(super().forward(x))


class Gcnii(Model):
    def __init__(self, setup: Tuned) -> None:
        super().__init__(setup)
        self.first = Linear(self.problem.inputs, self.recipe.hidden)
        self.layers = nn.ModuleList(setup.gcnii(depth + 1) for depth in range(self.recipe.layers))
        self.last = Linear(self.recipe.hidden, self.problem.classes)

    def inner(self) -> nn.Module:
        return self.layers

    def forward(self, x: Tensor) -> Tensor:
        x = x_0 = self.first(self.drop(x, self.recipe.input_dropout)).relu_()
        for layer in self.layers:
            x = layer(self.drop(x, self.recipe.dropout), x_0).relu_()
        return self.last(self.drop(x, self.recipe.dropout))


class Grand(Model):
    """In ahat's order, which propagates at the hidden width rather than the features'."""

    def __init__(self, setup: Tuned) -> None:
        super().__init__(setup)
        self.first = Linear(self.problem.inputs, self.recipe.hidden, bias=False)
        self.bias = nn.Parameter(torch.zeros(self.recipe.hidden))
        self.last = Linear(self.recipe.hidden, self.problem.classes)

    def forward(self, x: Tensor) -> Tensor:
        recipe = self.recipe
        h = self.first(self.drop(x, recipe.input_dropout))
        kept = torch.rand(len(h), 1) >= recipe.node_dropout
        total = h = h * (kept if self.training else 1 - recipe.node_dropout)
        for _ in range(recipe.hops):
            h = self.setup.a_hat(h)
            total = total + h
        h = torch.add(self.bias, total, alpha=1 / (recipe.hops + 1)).relu_()
        return self.last(self.drop(h, recipe.dropout))

    def loss(self) -> Tensor:
        recipe = self.recipe
        # Samples × classes × nodes: a softmax along a few adjacent classes is not vectorised.
        logits = torch.stack([self.forward(self.x).T for _ in range(recipe.samples)])
        targets = self.targets().expand(recipe.samples, -1)
        supervised = F.cross_entropy(logits.index_select(2, self.problem.train), targets)
        p = logits.softmax(1)
        sharpened = F.normalize(p.detach().mean(0) ** (1 / recipe.temperature), p=1, dim=0)
        spread = F.mse_loss(p, sharpened.expand_as(p)) * self.problem.classes
        return supervised + recipe.consistency * spread


def rows_of(x: Tensor, nodes: Tensor) -> Tensor:
    if is_dense(x):
        return x[nodes]
    new_row = torch.full((x.shape[0],), -1).index_put_((nodes,), torch.arange(len(nodes)))
    rows = new_row[entry_rows(x)]
    kept = rows >= 0
    return csr(rows[kept], x.col_indices()[kept], x.values()[kept], (len(nodes), x.shape[1]))


def build(setup: Tuned) -> Model:
    models: dict[str, type[Model]] = {
        "gcn": Stack,
        "sage": Stack,
        "rgcn": Stack,
        "mlp": Mlp,
        "gat": Gat,
        "gatv2": Gat,
        "hgcn": Hgcn,
        "sgc": DocumentedSgc if isinstance(setup, Documented) else Sgc,
        "appnp": Appnp,
        "gcnii": Gcnii,
        "grand": Grand,
    }
    return models[setup.recipe.model](setup)
