"""Checks and times training steps on the weights and batches that `cargo xtask bench` wrote."""

import argparse
import importlib
import json
from functools import partial
from pathlib import Path
from statistics import mean

import torch

from timing import dense_products, repeat
from weights import Weights, arrays


def gradient_error(model: Weights) -> float:
    """The largest over the parameters. One whose gradient is all but 0 is set against the rest."""
    floor = 1e-4 * max(float(it.norm()) for it in model.their_gradients.values())

    def error(name: str) -> float:
        own, theirs = model.trained[name].grad, model.their_gradients[name]
        gap = theirs if own is None else theirs - own
        return float(gap.norm()) / max(float(theirs.norm()), floor)

    return max(map(error, model.trained))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("threads", type=int)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    model = Weights(arguments.folder)
    recipe, family = model.recipe, importlib.import_module(model.recipe["model"])
    # Sampling and indexing are outside the peer's time, though they are inside ahat's.
    batches = [
        family.prepare(model, arrays(arguments.folder, f"step{step}"), step)
        for step in range(1, recipe["steps"] + 1)
    ]
    loss = family.loss(model, batches[0])
    loss.backward()
    result = {"loss": loss.item(), "gradient_error": gradient_error(model)}

    weights, model.is_noisy = list(model.trained.values()), True
    adam = torch.optim.Adam(weights, recipe["lr"], weight_decay=recipe["weight_decay"], fused=True)

    def step(batch: object) -> None:
        adam.zero_grad()
        family.loss(model, batch).backward()
        if recipe["clip"]:
            torch.nn.utils.clip_grad_norm_(weights, recipe["clip"], foreach=True)
        adam.step()

    seconds = [repeat(partial(step, it), 1)[0] for it in batches]
    dense = [dense_products(partial(step, it)) for it in batches[1:]]
    result["seconds"] = mean(seconds[1:])
    result["flops"] = mean(it.flops for it in dense)
    result["dense_share"] = mean(it.share for it in dense)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
