"""ComplEx in plain PyTorch and in PyKEEN, on the facts that `cargo xtask bench` wrote."""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

RANK = 100
BATCH = 1000
NEGATIVES = 512
N3 = 0.05
TARGET_MRR = 0.32


class Facts:
    """The three parts of a split, each with its inverses."""

    def __init__(self, folder: Path) -> None:
        parts = [
            torch.from_numpy(np.load(folder / f"{it}.npy")) for it in ("train", "valid", "test")
        ]
        self.plain_train = parts[0]
        self.entities = int(torch.cat(parts)[:, [0, 2]].max()) + 1
        self.relations = int(torch.cat(parts)[:, 1].max()) + 1
        shift = torch.tensor([0, self.relations, 0])
        self.train, valid, self.test = (torch.cat([it, it.flip(1) + shift]) for it in parts)

        # The filter is built once, outside the timing.
        known: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for head, relation, tail in torch.cat([self.train, valid, self.test]).tolist():
            known[head, relation].append(tail)
        self.filters = []
        for batch in self.test.split(BATCH):
            answers = [known[head, relation] for head, relation, _ in batch.tolist()]
            rows = torch.arange(len(batch)).repeat_interleave(
                torch.tensor([len(it) for it in answers])
            )
            self.filters.append((rows, torch.from_numpy(np.concatenate(answers))))


def times(a: Tensor, b: Tensor, conjugate: bool = False) -> Tensor:
    (a_re, a_im), (b_re, b_im) = a.chunk(2, 1), b.chunk(2, 1)
    a_im = -a_im if conjugate else a_im
    return torch.cat([a_re * b_re - a_im * b_im, a_re * b_im + a_im * b_re], 1)


def cubes(x: Tensor) -> Tensor:
    re, im = x.chunk(2, 1)
    square = re * re + im * im + 1e-30
    return (square * square.sqrt()).sum()


class ComplEx:
    """With N3 and relation prediction, and a softmax over all entities or shared negatives."""

    def __init__(self, facts: Facts, sampled: bool) -> None:
        self.facts, self.sampled = facts, sampled
        self.entities = (1e-3 * torch.randn(facts.entities, 2 * RANK)).requires_grad_()
        self.relations = (1e-3 * torch.randn(2 * facts.relations, 2 * RANK)).requires_grad_()
        self.optimizer = torch.optim.Adagrad([self.entities, self.relations], lr=0.1, fused=True)
        weights = (1.0 + torch.bincount(facts.train[:, 2], minlength=facts.entities)) ** 0.75
        self.chances = weights / weights.sum()

    def loss(self, batch: Tensor) -> Tensor:
        heads, relations, tails = batch.unbind(1)
        drawn = torch.multinomial(self.chances, NEGATIVES, True) if self.sampled else tails[:0]
        # One look-up, so that the table gets one gradient.
        rows = functional.embedding(torch.cat([heads, tails, drawn]), self.entities)
        h, t, negatives = rows.split([len(batch), len(batch), len(drawn)])
        r = functional.embedding(relations, self.relations)
        q = times(h, r)
        if self.sampled:
            others = torch.addmm(-(NEGATIVES * self.chances[drawn]).log(), q, negatives.T)
            others = others.masked_fill_(drawn == tails[:, None], -1e30)
            logits = torch.cat([(q * t).sum(1, keepdim=True), others], 1)
            loss = functional.cross_entropy(logits, torch.zeros_like(tails))
        else:
            loss = functional.cross_entropy(q @ self.entities.T, tails)
        loss = loss + functional.cross_entropy(times(h, t, True) @ self.relations.T, relations)
        return loss + N3 * (cubes(h) + cubes(r) + cubes(t)) / len(batch)

    def epoch(self) -> None:
        for batch in self.facts.train[torch.randperm(len(self.facts.train))].split(BATCH):
            self.optimizer.zero_grad()
            self.loss(batch).backward()
            self.optimizer.step()

    def mrr(self) -> float:
        total = 0.0
        with torch.no_grad():
            for batch, known in zip(self.facts.test.split(BATCH), self.facts.filters, strict=True):
                scores = (
                    times(self.entities[batch[:, 0]], self.relations[batch[:, 1]]) @ self.entities.T
                )
                target = scores.gather(1, batch[:, 2:])
                scores[known] = -torch.inf
                # The mean rank among ties: each sign is 1 above the target, 0 at it and -1 below.
                signs = scores.sub_(target).sign_().sum(1)
                total += float((1 / (1 + (signs + self.facts.entities) / 2)).sum())
        return total / len(self.facts.test)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def pykeen_epoch(facts: Facts) -> float:
    """Of 1-N training, as the difference between four epochs and one."""
    from pykeen.models import ComplEx as Model
    from pykeen.training import LCWATrainingLoop
    from pykeen.triples import CoreTriplesFactory

    triples = CoreTriplesFactory.create(
        facts.plain_train, facts.entities, facts.relations, create_inverse_triples=True
    )

    def train(epochs: int) -> float:
        model = Model(
            triples_factory=triples, embedding_dim=RANK, loss="crossentropy", random_seed=0
        )
        optimizer = torch.optim.Adagrad(model.parameters(), lr=0.1)
        loop = LCWATrainingLoop(
            model=model,
            triples_factory=triples,
            optimizer=optimizer,
            automatic_memory_optimization=False,
        )
        return timed(
            lambda: loop.train(triples, epochs, batch_size=BATCH, use_tqdm=False, pin_memory=False)
        )

    train(1)
    return (train(4) - train(1)) / 3


def measure(work: str, facts: Facts) -> tuple[float, float | None]:
    """The seconds, and the test MRR where a model is trained."""
    if work == "pykeen-epoch":
        return pykeen_epoch(facts), None
    model = ComplEx(facts, sampled=work != "target")
    if work == "epoch":
        return min(timed(model.epoch) for _ in range(2)), model.mrr()
    if work == "evaluation":
        return min(timed(model.mrr) for _ in range(2)), None
    seconds, mrr = 0.0, 0.0
    while mrr < TARGET_MRR:
        seconds, mrr = seconds + timed(model.epoch), model.mrr()
    return seconds, mrr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["epoch", "pykeen-epoch", "evaluation", "target"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("threads", type=int)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    seconds, mrr = measure(arguments.work, Facts(arguments.folder))
    print(json.dumps({"seconds": seconds, "mrr": mrr}))


if __name__ == "__main__":
    main()
