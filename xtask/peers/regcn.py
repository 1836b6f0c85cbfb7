"""RE-GCN in PyTorch. Only the entities of a snapshot send and hear messages."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from weights import Weights, cross_entropy

LEAK = 11 / 48
Batch = dict[str, Any]


def both_ways(facts: Tensor, relations: int) -> Tensor:
    return torch.cat([facts, facts.flip(1) + torch.tensor([0, relations, 0])])


def means(rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> Tensor:
    weights = 1 / rows.bincount()[rows]
    places = torch.stack([rows, columns])
    return torch.sparse_coo_tensor(places, weights, shape, check_invariants=True).coalesce()


def snapshot(facts: Tensor, relations: int) -> dict[str, Tensor]:
    edges = both_ways(facts, relations)
    active, ends = edges[:, [0, 2]].unique(return_inverse=True)
    kinds, count = edges[:, 1], len(active)
    touching = torch.stack([kinds.repeat(2), ends.T.flatten()]).unique(dim=1)
    return {
        "active": active,
        "touched": means(touching[0], touching[1], (2 * relations, count)),
        "senders": means(ends[:, 1], ends[:, 0], (count, count)),
        "relations": means(ends[:, 1], kinds, (count, 2 * relations)),
    }


def mix(bits: int) -> int:
    """SplitMix64, by which ahat picks the answer whose relation a query predicts."""
    bits = (bits + 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def prepare(model: Weights, batch: dict[str, Tensor], step: int) -> Batch:
    relations, history = model.recipe["relations"], batch["history"]
    asked = both_ways(batch["asked"], relations).unique(dim=0)
    queries, owners, counts = asked[:, :2].unique(dim=0, return_inverse=True, return_counts=True)
    picks = torch.tensor([mix(step << 32 ^ at) % it for at, it in enumerate(counts.tolist())])
    return {
        "snapshots": [
            snapshot(history[history[:, 0] == it, 1:], relations) for it in history[:, 0].unique()
        ],
        "queries": queries,
        "answers": torch.stack([owners, asked[:, 2]], 1),
        "picked": asked[counts.cumsum(0) - counts + picks, 2],
        "described": batch["described"],
    }


def start(model: Weights, described: Tensor) -> Tensor:
    """The mean before `unit`, which makes its divisor needless."""
    if not len(described):
        return functional.normalize(model.all["entities"])
    entities, types, words = described.T
    first, second = model.all["words.table"].index_select(0, words).chunk(2, 1)
    a, b, c, d = model.all["words.weight"].index_select(0, types).chunk(4, 1)
    messages = torch.cat([first * a + second * c, first * b + second * d], 1)
    sums = messages.new_zeros(model.recipe["entities"], messages.shape[1])
    return functional.normalize(functional.leaky_relu(sums.index_add_(0, entities, messages), LEAK))


def evolve(model: Weights, facts: dict[str, Tensor], h: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    active, g = facts["active"], h
    touched = facts["touched"] @ h.index_select(0, active)
    z = functional.normalize(model.gru(torch.cat([model.all["relations"], touched], 1), z))
    from_relations = facts["relations"] @ z
    for layer in (f"layer{it + 1}" for it in range(model.recipe["layers"])):
        own = g.index_select(0, active)
        heard = torch.cat([facts["senders"] @ own + from_relations, own], 1)
        changed = model.linear(f"{layer}.active", heard)
        g = model.linear(f"{layer}.idle", g).index_copy_(0, active, changed)
        g = model.drop(functional.leaky_relu(g, LEAK), "input_dropout")
    return torch.lerp(h, functional.normalize(g), model.linear("gate", h).sigmoid()), z


def decode(model: Weights, name: str, first: Tensor, second: Tensor) -> Tensor:
    def norm(part: str, x: Tensor) -> Tensor:
        gain, bias = (model.all[f"{name}.{part}.{it}"][0] for it in ("gain", "bias"))
        return functional.batch_norm(x, None, None, gain, bias, training=True).relu_()

    # As a product over patches, which leaves the channels last and beats `conv1d` here.
    image = functional.pad(torch.stack([first, second], 1), (1, 1))
    patches = image.unfold(2, 3, 1).transpose(1, 2).reshape(-1, 6)
    filtered = model.drop(norm("norm1", model.linear(f"{name}.filters", patches)))
    return norm("norm2", model.drop(model.linear(f"{name}.linear", filtered.view(len(first), -1))))


def loss(model: Weights, batch: Batch) -> Tensor:
    s = start(model, batch["described"])
    h, z, turned = s, model.all["relations"], torch.zeros(())
    for number, facts in enumerate(batch["snapshots"], 1):
        h, z = evolve(model, facts, h, z)
        if len(batch["described"]):
            cosines = (s * h).sum(1) / h.norm(dim=1)
            turned = turned + (math.cos(math.radians(10 * number)) - cosines).relu().sum()
    t, (heads, kinds) = functional.normalize(h).tanh(), batch["queries"].T
    own = model.drop(t.index_select(0, heads))
    of_entities = decode(model, "conve", own, model.drop(z.index_select(0, kinds))) @ t.T
    of_relations = decode(model, "of_relations", own, t.index_select(0, batch["picked"])) @ z.T
    return (
        cross_entropy(of_entities, batch["answers"])
        + model.recipe["relation_weight"] * functional.cross_entropy(of_relations, kinds)
        + model.recipe["static_weight"] * turned
    )
