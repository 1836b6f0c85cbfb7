"""Timing the methods that train nothing."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from layers import Product
from problem import Problem
from setups import Tuned
from timing import Timing, repeat


def time_spreading(setup: Tuned, repeats: int) -> Timing:
    problem, recipe = setup.problem, setup.recipe
    s, start = setup.product(problem.adjacency("symmetric", loops=False)), one_hot(problem)
    return time(lambda: spread(s, start, recipe.restart, recipe.hops), problem, repeats)


def time(scores: Callable[[], Tensor], problem: Problem, repeats: int) -> Timing:
    seconds = repeat(scores, repeats)
    best, classes = scores()[problem.test].max(1)
    # As in ahat, a node that nothing reached counts as wrong.
    right = (classes == problem.labels[problem.test]) & (best > 0)
    return Timing(seconds, right.float().mean().item())


def spread(s: Product, start: Tensor, restart: float, steps: int) -> Tensor:
    f = start
    for _ in range(steps):
        f = s(f).lerp_(start, restart)
    return f


def one_hot(problem: Problem) -> Tensor:
    y = torch.zeros(problem.nodes, problem.classes)
    y[problem.train] = F.one_hot(problem.labels[problem.train], problem.classes).float()
    return y
