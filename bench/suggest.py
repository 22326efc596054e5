#!/usr/bin/python3
"""Sets suggested sensors beside random ones: PYTHONPATH=build/python bench/suggest.py

Each draw has twenty random sensors on the unit square, and readings from a series of eigenfunctions with noise of 1% of
the spread of u. Ten suggested sensors are added, or else twenty random ones. The error is that of f, in L2.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import sourcefit
from numpy.random import Generator
from sweep import Array, smooth, solve, spots

PROBLEM = {"domain": {"box": [[0, 1], [0, 1]], "cell_size": 0.025}, "equation": {"reaction": 10}}


def errors(kind: Callable[[Generator, Array], Array], seed: int) -> list[float]:
    """With twenty sensors, with ten suggested ones more, and with twenty random ones more."""
    def source(x: Array) -> Array:
        return kind(np.random.default_rng([seed, 0]), x)

    def exact(points: Array) -> Array:
        return solve(source, 1e-12, 10, points)

    random = np.random.default_rng([seed, 1])
    scattered, noise = random.random((40, 2)), random.standard_normal(40)
    sigma = 0.01 * exact(random.random((1000, 2))).std()

    def fit(points: Array) -> Any:
        return sourcefit.recover(PROBLEM, points=points, values=exact(points) + sigma * noise[:len(points)], sigma=sigma)

    first = fit(scattered[:20])
    results = first, fit(np.r_[scattered[:20], first.suggest(10).points]), fit(scattered)
    return [float(np.linalg.norm(each.fields["source"] - source(each.nodes)) / np.linalg.norm(source(each.nodes)))
            for each in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for kind in (spots, smooth):
        found = np.array([errors(kind, arguments.first + seed) for seed in range(arguments.count)])
        print(kind.__name__, "with 20 sensors, 10 suggested more, 20 random more:", found.round(3), sep="\n")
        print("mean", found.mean(axis=0).round(3), " geometric mean", np.exp(np.log(found).mean(axis=0)).round(3), flush=True)


if __name__ == "__main__":
    main()
