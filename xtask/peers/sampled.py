"""Prints the median seconds of a sampled GraphSAGE step in DGL, its sampling included."""

import argparse
import tomllib
from itertools import pairwise
from pathlib import Path
from statistics import median

import dgl
import numpy as np
import torch
from dgl.nn import SAGEConv
from torch.nn import functional

from timing import repeat

WARM_UP = 5
TIMED = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("--fused", action="store_true", help="faster, but needs 64-bit ids")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    recipe = tomllib.loads(arguments.recipe.read_text())
    offsets, sources, train, labels, x = (
        torch.from_numpy(np.load(arguments.folder / f"{name}.npy"))
        for name in ("offsets", "sources", "train", "labels", "x")
    )
    if arguments.fused:
        offsets, sources, train = offsets.long(), sources.long(), train.long()
    # Only the form that sampling reads, and no ids of the edges.
    graph = dgl.graph(("csc", (offsets, sources, sources[:0])), num_nodes=len(x)).formats("csc")
    sampler = dgl.dataloading.NeighborSampler(recipe["fanout"], fused=arguments.fused)
    hidden = [recipe["hidden"]] * (len(recipe["fanout"]) - 1)
    widths = [x.shape[1], *hidden, int(labels.max()) + 1]
    layers = torch.nn.ModuleList(SAGEConv(a, b, "mean") for a, b in pairwise(widths))
    adam = torch.optim.Adam(layers.parameters(), recipe["lr"], foreach=True)
    batches = iter(train[torch.randperm(len(train))].split(recipe["batch_size"]))

    def step() -> None:
        nodes, targets, blocks = sampler.sample_blocks(graph, next(batches))
        h = x.index_select(0, nodes)
        for layer, block in zip(layers[:-1], blocks, strict=False):
            h = functional.dropout(layer(block, h).relu_(), recipe["dropout"])
        adam.zero_grad()
        functional.cross_entropy(layers[-1](blocks[-1], h), labels[targets].long()).backward()
        adam.step()

    print(median(repeat(step, WARM_UP + TIMED)[WARM_UP:]))


if __name__ == "__main__":
    main()
