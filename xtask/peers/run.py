"""Time one set-up on the problem that `cargo xtask bench` wrote to a folder, and print JSON."""

import argparse
import importlib
import json
import warnings
from dataclasses import asdict
from pathlib import Path

import torch

import propagation
import training
from problem import Problem, Recipe

# Imported on demand, because no environment holds both libraries.
SETUPS = {
    "pyg": ("with_pyg", "TunedPyg"),
    "pyg-documented": ("with_pyg", "DocumentedPyg"),
    "dgl": ("with_dgl", "TunedDgl"),
    "dgl-documented": ("with_dgl", "DocumentedDgl"),
    "handwritten": ("handwritten", "Handwritten"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setup", choices=SETUPS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", choices=["epoch", "step", "propagation", "correct-and-smooth"])
    parser.add_argument("--repeats", type=int, required=True, help="how often to do the work")
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()

    module, name = SETUPS[arguments.setup]
    kind = getattr(importlib.import_module(module), name)
    warnings.filterwarnings("ignore", message="Sparse")
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)

    problem, recipe = Problem(arguments.folder), Recipe(arguments.folder)
    if recipe.model == "rgcn" and problem.x is None:
        problem.keep_neighborhood(recipe.layers)
    setup = kind(problem, recipe)

    if arguments.work == "propagation":
        timing = propagation.time_spreading(setup, arguments.repeats)
    elif arguments.work == "correct-and-smooth":
        timing = propagation.time_correct_and_smooth(setup, arguments.repeats)
    else:
        timing = training.time(setup, arguments.repeats, validate=arguments.work == "epoch")
    print(json.dumps(asdict(timing)))


if __name__ == "__main__":
    main()
