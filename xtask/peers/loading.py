"""From a CSV file of edges with text ids to the normalised adjacency, with pandas and SciPy."""

import json
import sys
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import sparse


def load(path: str, engine: str) -> sparse.csr_array:
    edges = pd.read_csv(path, engine=engine, dtype=str, keep_default_na=False)
    count = len(edges)
    codes, names = pd.factorize(pd.concat([edges["source"], edges["target"]], ignore_index=True))
    del edges
    codes = codes.astype(np.int32)
    loops = np.arange(len(names), dtype=np.int32)
    rows = np.concatenate([codes, loops])
    columns = np.concatenate([codes[count:], codes[:count], loops])
    del codes

    adjacency = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
    del rows, columns
    degrees = np.diff(adjacency.indptr)
    factors = (degrees**-0.5).astype(np.float32)
    adjacency.data = np.repeat(factors, degrees) * factors[adjacency.indices]
    return adjacency


def main() -> None:
    path, engine = sys.argv[1:]
    start = perf_counter()
    adjacency = load(path, engine)
    seconds = perf_counter() - start
    total = float(adjacency.data.sum(dtype=np.float64))
    print(json.dumps({"seconds": seconds, "entries": adjacency.nnz, "total": total}))


if __name__ == "__main__":
    main()
