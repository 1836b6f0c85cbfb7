"""RED-GNN in PyTorch. What depends on one node or one relation is computed once, not by edge."""

import torch
from torch import Tensor
from torch.nn import functional

from weights import Weights, cross_entropy

GATE = 8


def prepare(model: Weights, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
    """Adds a loop at each entity, and indexes the edges by their start."""
    own = torch.arange(model.recipe["entities"])
    loops = torch.stack([own, torch.full_like(own, 2 * model.recipe["relations"]), own], 1)
    edges = torch.cat([batch["edges"], loops])
    edges = edges[edges[:, 0].argsort(stable=True)]
    degrees = edges[:, 0].bincount()
    closed = torch.zeros(len(batch["queries"]), len(own))
    closed[tuple(batch["known"].T)] = -torch.inf
    closed[tuple(batch["answers"].T)] = 0
    return batch | {
        "relations": edges[:, 1].contiguous(),
        "ends": edges[:, 2].contiguous(),
        "degrees": degrees,
        "starts": degrees.cumsum(0) - degrees,
        "closed": closed,
    }


def spread(batch: dict[str, Tensor], pairs: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
    """The start, relation and end of each edge that leaves `pairs`, and the pairs after them."""
    entities = pairs % len(batch["degrees"])
    degrees = batch["degrees"][entities]
    senders = torch.repeat_interleave(degrees)
    shifts = batch["starts"][entities] - (degrees.cumsum(0) - degrees)
    edges = torch.arange(len(senders)) + shifts[senders]
    reached = (pairs - entities)[senders] + batch["ends"][edges]
    new = reached[rows[reached] < 0].unique()
    rows[new] = len(pairs) + torch.arange(len(new))
    return senders, batch["relations"][edges], rows[reached], torch.cat([pairs, new])


def loss(model: Weights, batch: dict[str, Tensor]) -> Tensor:
    (starts, asked), entities = batch["queries"].T, model.recipe["entities"]
    pairs = torch.arange(len(starts)) * entities + starts
    rows = torch.full((len(starts) * entities,), -1)
    rows[pairs] = torch.arange(len(pairs))
    x = torch.zeros(len(pairs), model.recipe["hidden"])
    for layer in (f"layer{it + 1}" for it in range(model.recipe["layers"])):
        z, gate = model.all[f"{layer}.relations"], model.all[f"{layer}.gate"][0]
        of_edge, of_query = model.linear(f"{layer}.terms", z).split(GATE, 1)
        own = model.linear(f"{layer}.own", x) + of_query.index_select(0, asked[pairs // entities])
        senders, relations, targets, pairs = spread(batch, pairs, rows)
        hidden = (own.index_select(0, senders) + of_edge.index_select(0, relations)).relu()
        alpha = (hidden @ gate[:GATE] + gate[GATE]).sigmoid()
        messages = alpha[:, None] * (x.index_select(0, senders) + z.index_select(0, relations))
        sums = x.new_zeros(len(pairs), x.shape[1]).index_add_(0, targets, messages)
        activation = getattr(torch, model.recipe["activation"])
        heard = model.drop(activation(model.linear(f"{layer}.message", sums)))
        x = model.gru(heard, functional.pad(x, (0, 0, 0, len(pairs) - len(x))))
    scores = batch["closed"].flatten().index_add(0, pairs, model.linear("readout", x)[:, 0])
    return cross_entropy(scores.view_as(batch["closed"]), batch["answers"])
