#!/usr/bin/env python3
"""Times each command and each stage on small and large inputs: bench/run.py build/sourcefit [GROUP ...]

Times are of the whole process, with all outputs written. With --cases, each --peer runs on the same folders
in the same loop, as `COMMAND FOLDER OUT.csv`, and its time is given as a ratio to sourcefit's.
"""

import argparse
import json
import math
import os
import random
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCES = {
    2: "7*exp(-((x-0.2)^2+(y-0.7)^2)/0.004) + 5*exp(-((x-0.65)^2+(y-0.4)^2)/0.011) + sin(4*x+y)",
    3: "7*exp(-((x-0.3)^2+(y-0.7)^2+(z-0.4)^2)/0.04) + sin(3*x+y-z)",
}


@dataclass
class Cost:
    seconds: float
    megabytes: float
    succeeded: bool


def measure(command: Sequence[str | Path], may_fail: bool = False) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 and not may_fail:
        raise SystemExit(f"failed: {shlex.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, status == 0)


@dataclass
class Bench:
    program: Path
    folder: Path

    def time(self, label: str, *words: str | Path) -> Cost:
        out = self.folder / words[0]
        cost = measure([self.program, *words, "--out", out])
        stages = json.loads((out / "summary.json").read_text())["seconds"] if words[0] == "run" else {}
        detail = "  ".join(f"{stage} {seconds:.2f}" for stage, seconds in stages.items() if stage != "total")
        print(f"{label:44} {cost.seconds:7.2f} s {cost.megabytes:6.0f} MB  {detail}", flush=True)
        return cost

    def problem(self, dimension: int, nodes: int, readings: int) -> Path:
        """A problem with no truth, whose readings were simulated on a small mesh."""
        equation = f'[domain]\nbox = {[[0, 1]] * dimension}\n[equation]\ndiffusion = "1+x/2"\nreaction = 1\n'
        data = self.folder / f"{dimension}d-{readings}"
        if not data.exists():
            truth = self.folder / "truth.toml"
            sampling = f"[measurements]\ncount = {readings}\nnoise = 0.05\n"
            truth.write_text(f'{equation}[truth]\nsource = "{SOURCES[dimension]}"\n{sampling}')
            degree = f"domain.degree={4 - dimension}"
            measure([self.program, "simulate", truth, "--set", degree, "--out", data])
        size = 1 / (round(nodes ** (1 / dimension)) - 1)
        file = data / f"{nodes}.toml"
        domain = equation.replace("[equation]", f"cell_size = {size}\n[equation]")
        file.write_text(f'{domain}[measurements]\nfile = "measurements.csv"\n')
        return file

    def run(self, dimension: int, nodes: int, readings: int, *words: str) -> Cost:
        label = f"{dimension}D {nodes} nodes {readings} readings {' '.join(words[1::2])}"
        return self.time(label, "run", self.problem(dimension, nodes, readings), *words)


def commands(bench: Bench) -> None:
    bench.time("list", "list")
    bench.time("simulate plumes", "simulate", "plumes")
    bench.time("study rod, 30 runs", "study", "rod")
    for prior in ("auto", "smooth", "compact", "sharp", "points", "l2", "gradient"):
        bench.run(2, 5_000, 2_000, "--set", f"fit.prior={prior}")
    bench.run(2, 5_000, 2_000, "--set", "fit.estimator=network")
    table = bench.problem(2, 5_000, 2_000).parent / "measurements.csv"
    bench.time("suggest 10", "suggest", bench.problem(2, 5_000, 2_000), "--count", "10")
    bench.time("regress, 2000 rows", "regress", table, "--response", "u")
    bench.time("predict, 2000 rows", "predict", bench.folder / "regress" / "model.json", "--at", table)


def readings(bench: Bench) -> None:
    for count in (1_000, 10_000, 100_000, 1_000_000, 10_000_000):
        bench.run(2, 10_000, count)


def nodes(bench: Bench) -> None:
    for dimension in (2, 3):
        for count in (10_000, 100_000, 1_000_000):
            bench.run(dimension, count, 20_000)


def threads(bench: Bench) -> None:
    one, two = (bench.run(2, 100_000, 1_000_000, "--threads", count).seconds for count in "12")
    print(f"two threads are {one / two:.2f} times faster than one")


def frames(bench: Bench) -> None:
    """Fifty frames: the same readings, each with its own gain and more noise."""
    for node_count, count in ((5_000, 2_000), (100_000, 20_000)):
        single = bench.run(2, node_count, count)
        file = bench.problem(2, node_count, count)
        rows = [line.split(",") for line in (file.parent / "measurements.csv").read_text().splitlines()[1:]]
        noise = random.Random(0)
        lines = [",".join(["x", "y", *(f"frame{k}" for k in range(50))])]
        for x, y, u in rows:
            values = (f"{(1 + k / 100) * float(u) + noise.gauss(0, 0.003):.6f}" for k in range(50))
            lines.append(",".join([x, y, *values]))
        table = bench.folder / "frames.csv"
        table.write_text("\n".join(lines))
        series = bench.time("  50 frames", "run", file, "--data", table, "--set", "measurements.value=frame*")
        print(f"50 frames cost {series.seconds / single.seconds:.1f} single runs")


def waves(x: float, y: float, now: float) -> float:
    """u on the insulated unit square with a = 1, c = 20 and capacity 100, under cosines that come on at time 0."""
    return sum(math.cos(k * math.pi * x) * math.cos(m * math.pi * y) * -math.expm1(-rate * now / 100) / rate
               for k, m in ((0, 0), (1, 2), (4, 1), (3, 7), (12, 9)) for rate in [20 + math.pi**2 * (k * k + m * m)])


def square(bench: Bench, name: str, equation: str, measurements: str) -> Path:
    file = bench.folder / f"{name}.toml"
    file.write_text("[domain]\nbox = [[0, 1], [0, 1]]\ncell_size = 0.01\n"
                    f"[equation]\nreaction = 20\n{equation}\n[measurements]\n{measurements}\n")
    return file


def logs(bench: Bench) -> None:
    draw = random.Random(0)
    places = [(draw.random(), draw.random()) for _ in range(30)]
    (bench.folder / "places.csv").write_text("name,x,y\n" + "".join(f"s{k},{x},{y}\n" for k, (x, y) in enumerate(places)))
    for rows in (100, 8_640, 86_400):
        with (bench.folder / "log.csv").open("w") as table:
            print("time", *(f"s{k}" for k in range(30)), sep=",", file=table)
            for now in (20 * row / rows for row in range(rows)):
                print(now, *(f"{draw.gauss(waves(x, y, now), 2e-4):.6f}" for x, y in places), sep=",", file=table)
        file = square(bench, "log", "capacity = 100\ninitial = 0", 'file = "log.csv"\nsensors = "places.csv"')
        bench.time(f"a log of 30 sensors, {rows} rows", "run", file)


def images(bench: Bench) -> None:
    draw = random.Random(0)

    def save(name: str, side: int, now: float) -> None:
        centres = [(pixel + 0.5) / side for pixel in range(side)]
        lines = (",".join(f"{draw.gauss(waves(x, y, now), 2e-4):.6f}" for x in centres) for y in reversed(centres))
        (bench.folder / name).write_text("\n".join(lines))

    shown = "image = [[0, 1], [0, 1]]"
    for side in (120, 480, 960):
        save("image.csv", side, math.inf)
        bench.time(f"an image of {side} x {side}", "run", square(bench, "image", "", f'file = "image.csv"\n{shown}'))
    for frame in range(20):
        save(f"film{frame}.csv", 120, frame)
    file = square(bench, "film", "capacity = 100\ninitial = 0", f'file = "film*.csv"\ninterval = 1\n{shown}')
    bench.time("20 images of 120 x 120 in time", "run", file)


def beside_peers(bench: Bench, cases: list[Path], peers: list[str]) -> None:
    for case in cases:
        ours = bench.time(str(case), "run", case / "problem.toml")
        for name, _, command in (peer.partition("=") for peer in peers):
            theirs = measure([*shlex.split(command), case, bench.folder / "peer.csv"])
            print(f"  {name}: {theirs.seconds / ours.seconds:.1f} times as long, {theirs.megabytes:.0f} MB")


GROUPS: dict[str, Callable[[Bench], None]] = {
    group.__name__: group for group in (commands, readings, nodes, threads, frames, logs, images)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("groups", nargs="*", help="of: " + " ".join(GROUPS) + "; all when there are no cases")
    parser.add_argument("--cases", nargs="+", type=Path, default=[], help="folders with a problem.toml")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.program.resolve(), Path(folder))
        for name in arguments.groups or ([] if arguments.cases else GROUPS):
            GROUPS[name](bench)
        beside_peers(bench, arguments.cases, arguments.peer)


if __name__ == "__main__":
    main()
