"""Clocks for a piece of work, and for the dense products within it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
PRODUCTS = (aten.mm, aten.addmm, aten.addmm_, aten.bmm)


@dataclass
class Dense:
    """The dense products in one repeat of the work."""

    flops: float
    share: float  # of its time


@dataclass
class Timing:
    seconds: list[float]  # of each repeat
    accuracy: float  # on the test nodes, after the last repeat
    dense: Dense | None = None


def repeat(work: Callable[[], object], repeats: int) -> list[float]:
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        seconds.append(perf_counter() - start)
    return seconds


def dense_products(work: Callable[[], object]) -> Dense:
    with DenseMeter() as meter:
        [seconds] = repeat(work, 1)
    return Dense(meter.flops, meter.seconds / seconds)


class DenseMeter(TorchDispatchMode):
    """Adds up the dense products that run inside it, those of a backward pass included."""

    def __init__(self) -> None:
        super().__init__()
        self.flops, self.seconds = 0.0, 0.0

    def __torch_dispatch__(
        self,
        operator: torch._ops.OpOverload,
        types: object,
        arguments: Sequence[Tensor] = (),
        keywords: dict[str, object] | None = None,
    ) -> object:
        start = perf_counter()
        result = operator(*arguments, **keywords or {})
        if operator.overloadpacket in PRODUCTS:
            left, right = arguments[-2:]
            if left.layout == right.layout == torch.strided:
                self.seconds += perf_counter() - start
                self.flops += 2 * left.numel() * right.shape[-1]
        return result
