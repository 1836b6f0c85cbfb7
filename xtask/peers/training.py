"""Timing the epochs of a model."""

import torch
import torch.nn.functional as F

import models
from setups import Tuned
from timing import Timing, dense_products, repeat


def time(setup: Tuned, epochs: int, *, validate: bool) -> Timing:
    problem, model = setup.problem, models.build(setup)
    optimizer = torch.optim.Adam(model.parameter_groups(), setup.recipe.lr, fused=setup.fused_adam)

    def epoch() -> None:
        model.train()
        optimizer.zero_grad()
        model.loss().backward()
        optimizer.step()
        if validate:
            evaluate(model, problem.valid)

    seconds = repeat(epoch, epochs)
    _, accuracy = evaluate(model, problem.test)
    return Timing(seconds, accuracy, dense_products(epoch))


@torch.no_grad()
def evaluate(model: models.Model, nodes: torch.Tensor) -> tuple[float, float]:
    """The loss and the accuracy."""
    logits, labels = model.eval().logits(nodes), model.problem.labels[nodes]
    return F.cross_entropy(logits, labels).item(), (
        logits.argmax(1) == labels
    ).float().mean().item()
