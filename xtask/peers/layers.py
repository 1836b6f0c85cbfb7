"""Layers that need nothing from a graph library but its sparse product."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from problem import with_values

Product = Callable[[Tensor], Tensor]

BALL_EDGE = 1 - 4e-3


def glorot(*shape: int) -> nn.Parameter:
    bound = math.sqrt(6 / (shape[-2] + shape[-1]))
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def is_dense(x: Tensor) -> bool:
    return isinstance(x, Tensor) and x.layout == torch.strided


def drop(x: Tensor, p: float) -> Tensor:
    """Dropout of the stored values, in a quarter of the time of `F.dropout`'s Bernoulli draws."""
    if not is_dense(x):
        return with_values(x, drop(x.values(), p))
    return x * torch.rand_like(x).ge_(p).div_(1 - p)


class Linear(nn.Module):
    """`x W + b` for dense or sparse `x`."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True) -> None:
        super().__init__()
        self.w = glorot(inputs, outputs)
        self.b = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.w if self.b is None else (x @ self.w).add_(self.b)


class Gcn(nn.Module):
    """`Â x W + b`, aggregating on the narrower side of `W`."""

    def __init__(self, inputs: int, outputs: int, aggregate: Product) -> None:
        super().__init__()
        self.w, self.b = glorot(inputs, outputs), nn.Parameter(torch.zeros(outputs))
        self.aggregate = aggregate

    def forward(self, x: Tensor) -> Tensor:
        if is_dense(x) and self.w.shape[0] <= self.w.shape[1]:
            return torch.addmm(self.b, self.aggregate(x), self.w)
        return self.aggregate(x @ self.w) + self.b


class Sage(Gcn):
    """`mean(x) W + b + x W_self`."""

    def __init__(self, inputs: int, outputs: int, aggregate: Product) -> None:
        super().__init__(inputs, outputs, aggregate)
        self.w_self = glorot(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x)
        return y.addmm_(x, self.w_self) if is_dense(x) else y.add_(x @ self.w_self)


class SageMax(Sage):
    """`max(x) W + b + x W_self`. A maximum does not commute with `W`, so it comes first."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.b, self.aggregate(x), self.w).addmm_(x, self.w_self)


class Teleport(nn.Module):
    """APPNP's `z ← (1 − α) Â z + α h`, from `z = h`."""

    def __init__(self, hops: int, alpha: float, aggregate: Product) -> None:
        super().__init__()
        self.hops, self.alpha, self.aggregate = hops, alpha, aggregate

    def forward(self, h: Tensor) -> Tensor:
        z, restart = h, self.alpha * h
        for _ in range(self.hops):
            z = torch.add(restart, self.aggregate(z), alpha=1 - self.alpha)
        return z


class Gcnii(nn.Module):
    """`(1 − β) s + β s W` with `s = (1 − α) Â x + α x₀`."""

    def __init__(self, width: int, alpha: float, beta: float, aggregate: Product) -> None:
        super().__init__()
        self.w, self.alpha, self.beta, self.aggregate = glorot(width, width), alpha, beta, aggregate

    def forward(self, x: Tensor, x_0: Tensor) -> Tensor:
        s = torch.lerp(self.aggregate(x), x_0, self.alpha)
        return torch.addmm(s, s, self.w, beta=1 - self.beta, alpha=self.beta)


class Hyperbolic(nn.Module):
    """HGCN in tangent coordinates: the row mean of `log(exp(x W) ⊕ exp(b))`, with loops."""

    def __init__(self, inputs: int, outputs: int, aggregate: Product) -> None:
        super().__init__()
        self.w, self.b = glorot(inputs, outputs), nn.Parameter(torch.zeros(outputs))
        self.log_curvature = nn.Parameter(torch.zeros(()))
        self.aggregate = aggregate

    def forward(self, x: Tensor) -> Tensor:
        # On the unit ball, where each point is a multiple of u or b, so only scalars are mapped.
        kappa, u, b = (self.log_curvature / 2).exp(), x @ self.w, self.b
        (u_scale, u_norm), (b_scale, b_norm) = exp_map(u, kappa), exp_map(b, kappa)
        uu, bb, ub = u_norm**2, b_norm**2, u_scale * b_scale * (u @ b)[:, None]
        denominator = 1 + 2 * ub + uu * bb
        of_u, of_b = (1 + 2 * ub + bb) / denominator, (1 - uu) / denominator
        norm = ((uu + 2 * ub + bb) / denominator).clamp(min=1e-12).sqrt()
        log_scale = norm.clamp(max=BALL_EDGE).atanh() / (kappa * norm)
        tangent = torch.addmm(u * (log_scale * of_u * u_scale), log_scale * of_b * b_scale, b[None])
        return self.aggregate(tangent)


def exp_map(u: Tensor, kappa: Tensor) -> tuple[Tensor, Tensor]:
    """The factor that takes `u` onto the unit ball, and its norm there."""
    length = u.norm(dim=-1, keepdim=True).clamp(min=1e-6)
    norm = (kappa * length).tanh().clamp(max=BALL_EDGE)
    return norm / length, norm


class Bound(nn.Module):
    """A library's layer together with the graph that it runs on."""

    def __init__(self, layer: nn.Module, call: Callable[..., Tensor]) -> None:
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.call(self.layer, *inputs)
