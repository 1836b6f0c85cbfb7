"""Timing the methods that train nothing."""

from collections import deque
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from layers import Product
from problem import Problem
from setups import Tuned
from timing import Timing, repeat

SMOOTHING_STEPS = 50


def time_spreading(setup: Tuned, repeats: int) -> Timing:
    problem, recipe = setup.problem, setup.recipe
    s, start = setup.product(problem.adjacency("symmetric", loops=False)), one_hot(problem)
    return time(lambda: spread(s, start, recipe.restart, recipe.hops), problem, repeats)


def time_correct_and_smooth(setup: Tuned, repeats: int) -> Timing:
    problem, (correction, smoothing) = setup.problem, setup.recipe.smoothing
    s, y = setup.product(problem.adjacency("symmetric", loops=False)), one_hot(problem)
    p, train = problem.probabilities, problem.train
    assert p is not None

    def correct_and_smooth() -> Tensor:
        known = y[train] - p[train]
        errors = torch.zeros_like(p).index_copy_(0, train, known)
        errors = spread(s, errors, 1 - correction, SMOOTHING_STEPS, least=-1)
        scale = known.abs().sum(1).mean() / errors.abs().sum(1, keepdim=True)
        corrected = torch.addcmul(p, scale.where(scale <= 1000, 1), errors)
        corrected[train] = y[train]
        return spread(s, corrected, 1 - smoothing, SMOOTHING_STEPS, least=0)

    return time(correct_and_smooth, problem, repeats)


def time(scores: Callable[[], Tensor], problem: Problem, repeats: int) -> Timing:
    last: deque[Tensor] = deque(maxlen=1)
    seconds = repeat(lambda: last.append(scores()), repeats)
    best, classes = last.pop()[problem.test].max(1)
    # As in ahat, a node that nothing reached counts as wrong.
    right = (classes == problem.labels[problem.test]) & (best > 0)
    return Timing(seconds, right.float().mean().item())


def spread(
    s: Product, start: Tensor, restart: float, steps: int, least: float | None = None
) -> Tensor:
    """With `least`, each step is clipped to between that and 1."""
    f = start
    for _ in range(steps):
        f = s(f).lerp_(start, restart)
        if least is not None:
            f.clamp_(least, 1)
    return f


def one_hot(problem: Problem) -> Tensor:
    y = torch.zeros(problem.nodes, problem.classes)
    y[problem.train] = F.one_hot(problem.labels[problem.train], problem.classes).float()
    return y
