"""Times `sourcefit regress` beside the same networks in PyTorch.

Usage: tables.py SOURCEFIT [NAME ...]

Both run as whole processes on the same table, one after the other. PyTorch trains networks of the sizes
and for the steps that sourcefit reports. It leaves out the spline, the search for the threshold and the
outer cross-validation, and it is told the relevant inputs, so the ratios favour it.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Case(NamedTuple):
    function: Callable[[Array], Array]  # of inputs x rows, uniform on the unit cube
    inputs: int
    relevant: int
    rows: int
    noise: float


def quintic(x: Array) -> Array:
    return np.polyval([21, 0, -59, 36, 0, 1], x[0]) + np.cos(np.pi * x[0]) / 2


def pairs(x: Array) -> Array:
    return np.sum([x[i] * x[j] for i in range(4) for j in range(i)], axis=0)


def additive(x: Array) -> Array:
    return np.sum([2 * x[0] ** 2, np.exp(x[1]), 2 * np.sin(x[2]), 2 * np.cos(x[3] + 1)], axis=0)


def friedman(x: Array) -> Array:
    return np.dot([10, 20, 10, 5], [np.sin(np.pi * x[0] * x[1]), (x[2] - 0.5) ** 2, x[3], x[4]])


CASES = {
    "curve": Case(quintic, 1, 1, 40, 0.42),
    "pairs": Case(pairs, 20, 4, 50, 0.355),
    "narrow": Case(additive, 10, 4, 200, 0.72),
    "friedman": Case(friedman, 50, 5, 1000, 1),
    "nothing": Case(lambda x: np.zeros(x.shape[1]), 10, 0, 200, 1),
    "large": Case(friedman, 20, 5, 100_000, 1),
}


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds by the clock, and of processor time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rms_error(file: Path, truth: Array) -> float:
    predictions = np.genfromtxt(file, delimiter=",", names=True)["prediction"]
    return float(np.sqrt(np.mean((predictions - truth) ** 2)))


def compare(program: str, case: Case, folder: Path) -> str:
    random = np.random.default_rng(0)
    x, at = random.random((case.inputs, case.rows)), random.random((case.inputs, 1000))
    y = case.function(x) + random.normal(0, case.noise, case.rows)
    header = ",".join(f"x{k}" for k in range(case.inputs))
    np.savetxt(folder / "table.csv", np.vstack([x, y]).T, "%.9g", ",", header=header + ",y", comments="")
    np.savetxt(folder / "at.csv", at.T, "%.9g", ",", header=header, comments="")

    files = [str(folder / "table.csv"), "--at", str(folder / "at.csv"), "--out", str(folder)]
    ours = timed([program, "regress", *files, "--response", "y"])
    summary = json.loads((folder / "summary.json").read_text())
    plan = {"relevant": case.relevant, "lambda": summary["lambda"], **summary["fit"]}
    theirs = timed([sys.executable, str(Path(__file__).with_name("tables_torch.py")), str(folder), json.dumps(plan)])
    errors = [rms_error(folder / name, case.function(at)) for name in ("predictions.csv", "torch.csv")]
    return (
        f"{ours[0]:.2f} | {theirs[0]:.1f} | {theirs[0] / ours[0]:.0f} | {theirs[1] / ours[1]:.0f} | "
        f"{errors[0]:.3f} | {errors[1]:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("names", nargs="*", help="default: " + " ".join(CASES))
    arguments = parser.parse_args()
    print("| Table | Seconds | PyTorch's | Ratio | Ratio of processor time | RMS error | PyTorch's |")
    print("|---" * 7 + "|")
    for name in arguments.names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {compare(arguments.program, CASES[name], Path(folder))} |", flush=True)


if __name__ == "__main__":
    main()
