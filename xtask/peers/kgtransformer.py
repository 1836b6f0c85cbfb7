"""KGTransformer in PyTorch, on ahat's sequences. Its last block reads only what is wanted."""

import torch
from torch import Tensor
from torch.nn import functional

from weights import Weights

RELATIONS, ENTITIES, LABELS = range(3)


def prepare(model: Weights, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
    """Pads the sequences, and their wanted tokens, to one length."""
    tokens, wanted = batch["tokens"], batch["wanted"]
    count, length = (tokens[:, :2].amax(0) + 1).tolist()
    ids = torch.zeros(count, length, 2, dtype=torch.long)
    ids[tokens[:, 0], tokens[:, 1]] = tokens[:, 2:]
    visible = torch.eye(length, dtype=torch.bool).repeat(count, 1, 1)
    visible[tuple(batch["visible"].T)] = True
    mask = torch.zeros(visible.shape).masked_fill(~visible, -torch.inf)
    counts = wanted[:, 0].bincount(minlength=count)
    places = torch.arange(len(wanted)) - (counts.cumsum(0) - counts)[wanted[:, 0]]
    askers = torch.zeros(count, int(counts.max()), dtype=torch.long)
    askers[wanted[:, 0], places] = wanted[:, 1]
    return {
        "ids": ids,
        "mask": mask[:, None],
        "askers": askers,
        "last_mask": mask.take_along_dim(askers[:, :, None], 1)[:, None],
        "rows": wanted[:, 0] * askers.shape[1] + places,
        "tasks": wanted[:, 2],
        "answers": wanted[:, 3],
    }


def block(model: Weights, name: str, x: Tensor, own: Tensor, mask: Tensor) -> Tensor:
    def norm(part: str, x: Tensor) -> Tensor:
        gain, bias = (model.all[f"{name}.{part}.{it}"][0] for it in ("gain", "bias"))
        return functional.layer_norm(x, gain.shape, gain, bias)

    parts = model.linear(f"{name}.q", own), *model.linear(f"{name}.kv", x).chunk(2, 2)
    q, k, v = (it.unflatten(2, (model.recipe["heads"], -1)).transpose(1, 2) for it in parts)
    heard = functional.scaled_dot_product_attention(q, k, v, mask, model.rate())
    heard = model.linear(f"{name}.output", heard.transpose(1, 2).flatten(2))
    x = norm("norm1", own + model.drop(heard))
    inner = functional.gelu(model.linear(f"{name}.up", x))
    return norm("norm2", x + model.drop(model.linear(f"{name}.down", inner)))


def balanced(logits: Tensor, labels: Tensor) -> Tensor:
    weights = torch.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum())
    return functional.binary_cross_entropy_with_logits(
        logits, labels.float(), weights, reduction="sum"
    )


def loss(model: Weights, batch: dict[str, Tensor]) -> Tensor:
    table, last = model.all["tokens"], model.recipe["layers"]
    x = functional.embedding_bag(batch["ids"].flatten(0, 1), table, mode="sum")
    x = model.drop(x.unflatten(0, batch["ids"].shape[:2]))
    for number in range(1, last):
        x = block(model, f"block{number}", x, x, batch["mask"])
    own = x.take_along_dim(batch["askers"][:, :, None], 1)
    z = block(model, f"block{last}", x, own, batch["last_mask"]).flatten(0, 1)

    def task(kind: int) -> tuple[Tensor, Tensor]:
        is_own = batch["tasks"] == kind
        return z.index_select(0, batch["rows"][is_own]), batch["answers"][is_own]

    pairs, labels = task(LABELS)
    is_tuning = model.recipe["pretrain_epochs"] == 0
    logits = model.linear("verdict" if is_tuning else "pair", pairs.view(len(pairs) // 2, -1))
    total = balanced(logits[:, 0], labels[::2] == 1)
    if is_tuning:
        return total
    masked, relations = task(RELATIONS)
    total = total + functional.cross_entropy(model.linear("masked_relation", masked), relations)
    masked, entities = task(ENTITIES)
    scores = model.linear("masked_entity", masked) @ table.index_select(0, entities).T
    return total + balanced(scores, entities[:, None] == entities)
