#!/usr/bin/python3
"""Times steady problems that are drawn at random, and lists the slowest: bench/sweep.py build/sourcefit

A draw has 1 to 3 dimensions, 500 to 10,000 nodes, 20 to 20,000 readings, noise of 1e-4 to 0.2 of the spread of u, a
kind of source and a kind of boundary. Its readings come from a series of eigenfunctions, not from finite elements.
Exits with 1 if a run fails, takes ten times the median, or needs a gigabyte.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from run import measure

Array = NDArray[np.float64]
MODES = {1: 2048, 2: 320, 3: 64}  # along each axis of the unit box


def places(random: Generator, x: Array, most: int) -> list[Array]:
    """The offsets of the grid from each of a few centres. Coordinates are the last axis."""
    return [x - random.uniform(0.15, 0.85, x.shape[-1]) for _ in range(random.integers(1, most + 1))]


def smooth(random: Generator, x: Array) -> Array:
    return np.sin(x @ random.normal(0, random.uniform(2, 8), (x.shape[-1], 6)) + random.uniform(0, 7, 6)).mean(axis=-1)


def spots(random: Generator, x: Array) -> Array:
    narrowest = 0.015 * x.shape[-1]
    return np.sum([random.uniform(0.3, 1) * np.exp(-(offset**2).sum(axis=-1) / 2 / random.uniform(narrowest, 0.09) ** 2)
                   for offset in places(random, x, 5)], axis=0)


def mixed(random: Generator, x: Array) -> Array:
    return spots(random, x) + 0.2 * smooth(random, x)


def patches(random: Generator, x: Array) -> Array:
    return np.sum([random.uniform(0.3, 1) * (abs(offset) < random.uniform(0.05, 0.2, x.shape[-1])).all(axis=-1)
                   for offset in places(random, x, 3)], axis=0)


def ring(random: Generator, x: Array) -> Array:
    radius = np.linalg.norm(x - random.uniform(0.4, 0.6, x.shape[-1]), axis=-1)
    return np.exp(-((radius - random.uniform(0.15, 0.3)) / random.uniform(0.04, 0.08)) ** 2)


SOURCES: list[Callable[[Generator, Array], Array]] = [smooth, spots, mixed, patches, ring]
# The transfer coefficient, and the entry. An unknown boundary is simulated as one that loses some heat.
BOUNDARIES = {"insulated": (1e-12, ""), "value": (1e12, "value = 0"), "robin": (3, "value = 0\ntransfer = 3"),
              "unknown": (1, "")}


def solve(source: Callable[[Array], Array], transfer: float, reaction: float, points: Array) -> Array:
    """u at the points, for −Δu + reaction·u = source in the unit box, and ∂u/∂n + transfer·u = 0."""
    dimension = points.shape[1]
    count = MODES[dimension]
    # The modes are cos(kx − φ), with tan φ = transfer/k and k = nπ + 2φ.
    low, high = np.zeros(count), np.full(count, np.pi / 2)
    for _ in range(60):
        phase = (low + high) / 2
        wavenumber = np.pi * np.arange(count) + 2 * phase
        low, high = np.where(wavenumber * np.tan(phase) < transfer, (phase, high), (low, phase))
    knots, weights = np.polynomial.legendre.leggauss(16)
    panels = count // 8
    knots = ((np.arange(panels)[:, None] + (knots + 1) / 2) / panels).ravel()
    modes = np.cos(np.outer(knots, wavenumber) - phase)
    duals = modes * np.tile(weights, panels)[:, None]
    duals /= (duals * modes).sum(axis=0)

    series = source(np.stack(np.meshgrid(*[knots] * dimension, indexing="ij"), axis=-1))
    for _ in range(dimension):
        series = np.tensordot(series, duals, axes=(0, 0))
    series /= reaction + sum(np.ix_(*[wavenumber**2] * dimension))
    values = []
    for some in np.array_split(points, len(points) // 1000 + 1):
        first, *others = (np.cos(np.outer(x, wavenumber) - phase) for x in some.T)
        u = np.tensordot(first, series, axes=1)
        for table in others:
            u = np.einsum("pk,pk...->p...", table, u)
        values.append(u)
    return np.concatenate(values)


def draw(number: int, folder: Path) -> str:
    """Writes a problem and its readings, and describes it."""
    random = np.random.default_rng(number)
    dimension = int(random.choice([1, 2, 2, 2, 3]))
    nodes, count, noise = np.exp(random.uniform(np.log([500, 20, 1e-4]), np.log([10_000, 20_000, 0.2])))
    source, boundary = SOURCES[random.integers(len(SOURCES))], str(random.choice(list(BOUNDARIES)))
    transfer, entry = BOUNDARIES[boundary]
    reaction = 10 ** random.uniform(0, 2)
    points = random.random((int(count), dimension))
    u = solve(lambda x: source(random, x), transfer, reaction, points)
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "data.csv", np.c_[points, random.normal(u, noise * u.std())], fmt="%.10g", delimiter=",",
               header=",".join([*"xyz"[:dimension], "u"]), comments="")
    (folder / "problem.toml").write_text(
        f"[domain]\nbox = {[[0, 1]] * dimension}\ncell_size = {1 / (int(nodes ** (1 / dimension)) - 1)}\n"
        f'[equation]\nreaction = {reaction}\n[measurements]\nfile = "data.csv"\n'
        f'[[boundary]]\non = "all"\ntype = "{boundary}"\n{entry}\n')
    return f"{number:4} {dimension}D {nodes:5.0f} nodes {count:5.0f} readings  noise {noise:.0e}  {source.__name__:7} {boundary:9}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the number of the first draw, which seeds it")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--limit", type=int, default=120, help="seconds, after which a run counts as failed")
    parser.add_argument("--keep", type=Path, help="a folder for the problems and their results")
    arguments = parser.parse_args()
    runs = []
    # Another process draws, since a program's peak memory counts that of its parent.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as other:
        for number in range(arguments.first, arguments.first + arguments.count):
            folder = (arguments.keep or Path(scratch)) / str(number)
            label = other.submit(draw, number, folder).result()
            cost = measure(["timeout", str(arguments.limit), arguments.program.resolve(), "run", folder / "problem.toml",
                            "--out", folder / "out"], may_fail=True)
            found = "FAILED"
            if cost.succeeded:
                fit = json.loads((folder / "out/summary.json").read_text())["fit"]
                found = f"{fit['prior']}, {fit['details']['degrees_of_freedom']:.0f} degrees of freedom"
            runs.append((cost, f"{label} {cost.seconds:6.2f} s {cost.megabytes:5.0f} MB  {found}"))
            print(runs[-1][1], flush=True)

    runs.sort(key=lambda run: -run[0].seconds)
    costs = [cost for cost, _ in runs]
    median, memory = statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs)
    print("\nThe slowest:", *(line for _, line in runs[:10]), sep="\n")
    print(f"The median is {median:.2f} s, and the slowest {costs[0].seconds / median:.1f} times that; at most {memory:.0f} MB.")
    raise SystemExit(not all(cost.succeeded for cost in costs) or costs[0].seconds > 10 * median or memory > 1024)


if __name__ == "__main__":
    main()
