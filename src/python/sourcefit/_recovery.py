"""The source of a field, from a problem and its readings."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core  # type: ignore[attr-defined]
from ._arrays import Floats, columns_of, mesh_of_arrays, mesh_of_meshio
from ._times import convert_time, convert_times


@dataclass(frozen=True)
class Suggestion:
    """Places for more sensors, a row each and best first, with the uncertainty now and expected after each."""

    points: Floats
    source_std: Floats
    total_std: Floats


@dataclass(frozen=True)
class Snapshot:
    """The fields of a transient at one time."""

    time: float
    fields: dict[str, Floats]


def _fields(fields: Any) -> dict[str, Floats]:
    named = {field.name: field.values for field in fields}
    return {name: rows[:, 0] if rows.shape[1] == 1 else rows for name, rows in named.items()}


def _history(evolution: Any) -> dict[str, Floats]:
    columns = {"time": evolution.times}
    for name, history in [("total", evolution.total), *((each.name, each) for each in evolution.named)]:
        columns |= {name: history.values, f"{name}_std": history.std}
    return columns


class Frame:
    """One set of readings, fitted. The arrays have a row for each node or cell.

    A transient is one frame, whose `fields` are means over time. It alone has a `history` and `snapshots`.
    """

    def __init__(self, run: Any, index: int, summary: dict[str, Any]) -> None:
        self._run, self._index = run, index
        self._frame = frame = run.frame(index)
        self.summary = summary
        self.nodes: Floats = frame.nodes.T
        self.cells: NDArray[np.int32] = frame.cells.T
        self.fields = _fields(frame.fields)
        self.history: dict[str, Floats] = {}
        self.snapshots: list[Snapshot] = []
        if (evolution := frame.evolution) is not None:
            times = frame.times
            self.history = _history(evolution)
            self.snapshots = [Snapshot(float(times[each.frame]), _fields(each.fields)) for each in evolution.snapshots]

    def suggest(self, count: int = 5, candidates: ArrayLike | None = None) -> Suggestion:
        """Where more sensors would cut the uncertainty of f most: among the rows of `candidates`, or anywhere."""
        found = self._run.suggest(self._index, count, None if candidates is None else columns_of(candidates, "candidates"))
        if found.outside:
            warnings.warn(f"Left out {len(found.outside)} candidates that lie outside the mesh.", stacklevel=2)
        return Suggestion(found.positions.T, np.array(found.source_std), np.array(found.total_std))

    def sample(self, count: int, seed: int = 0) -> Floats:
        """Draws of f from the posterior: count × nodes."""
        return self._frame.sample(count, seed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary['finding']}>"


class Result(Frame):
    """The first frame, with the summary of the whole run and a list of all `frames`."""

    def __init__(self, run: Any) -> None:
        summary = json.loads(run.summary())
        self.frames = [Frame(run, index, own) for index, own in enumerate(summary.get("frames", [summary]))]
        super().__init__(run, 0, summary)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes the files that `sourcefit run` does."""
        self._run.write(folder)


def _convert_value(value: Any) -> Any:
    """What JSON can write in place of a date, a duration, an array or a path."""
    if (converted := convert_time(value)) is not value:
        return converted
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _toml(value: Any) -> str:
    """JSON with = for : is TOML."""
    return json.dumps(value, separators=(",", "="), ensure_ascii=False, default=_convert_value)


def _orient_log(frames: Floats, sensor_count: int, time_count: int) -> Floats | None:
    """Times × sensors, if the values are a table of both in either orientation; None if they have a time for each row."""
    if len(frames) == 1 or (time_count == sensor_count == frames.shape[1] != len(frames)):
        return None
    if frames.shape == (time_count, sensor_count) == (sensor_count, time_count):
        raise ValueError(f"values is {time_count} × {time_count}, so its rows may be sensors or times. "
                         "Give points, values and times a row for each reading.")
    for table in (frames, frames.T):
        if table.shape == (time_count, sensor_count):
            return table
    raise ValueError(f"values has the shape {frames.T.shape}, and there are {sensor_count} points and {time_count} times. "
                     "Give it a row for each time and a column for each point.")


def _build_table(points: ArrayLike, values: ArrayLike, sigma: ArrayLike | None,
                 times: Any) -> tuple[list[Any], list[str], list[str]]:
    """A table's numeric columns, its time stamps, and the settings that say what each column is."""
    coordinates, frames = columns_of(points, "points"), columns_of(values, "values")
    if len(coordinates) > 3:
        raise ValueError(f"points has {len(coordinates)} columns. Give each sensor a row of 1, 2 or 3 coordinates.")
    sigmas = np.ravel(columns_of(sigma, "sigma")) if sigma is not None and np.ndim(sigma) else None
    clock = None if times is None else convert_times(times)
    if clock is not None and (log := _orient_log(frames, coordinates.shape[1], len(clock))) is not None:
        sigmas = None if sigmas is None else np.tile(sigmas, len(log))
        coordinates, frames, clock = np.tile(coordinates, len(log)), log.reshape(1, -1), np.repeat(clock, log.shape[1])
    axes, names = list("xyz"[:len(coordinates)]), ["u"] if len(frames) == 1 else [f"u{k}" for k in range(len(frames))]
    columns = [*zip(axes, coordinates), *zip(names, frames)]
    keys: dict[str, Any] = {"coordinates": axes, "value": names}
    if sigma is not None:
        keys["sigma"] = sigma if sigmas is None else "sigma"
        columns += [] if sigmas is None else [("sigma", sigmas)]
    stamps = []
    if clock is not None:
        keys["time"] = "time"
        if clock.dtype.kind == "U":
            stamps = clock.tolist()
        else:
            columns.append(("time", clock))
    return columns, stamps, [f"measurements.{key}={_toml(value)}" for key, value in keys.items()]


def recover(problem: Mapping[str, Any] | str | os.PathLike[str] | None = None, *,
            nodes: ArrayLike | None = None, cells: ArrayLike | None = None, mesh: Any = None,
            points: ArrayLike | None = None, values: ArrayLike | None = None,
            sigma: ArrayLike | None = None, times: Any = None) -> Result:
    """Recovers f. The problem is a dictionary with a problem file's keys, such a file, or a named case.

    `nodes` and `cells`, or a meshio `mesh`, replace its domain. `points` and `values` replace its readings, with a
    row for each reading, and in `values` a column for each frame; `sigma` and `times` go with them. A logger's array,
    with a row for each of the `times` and a column for each of the `points`, is read as well. Times are numbers, dates
    or durations.
    Bad input raises ValueError.
    """
    if (nodes is None) != (cells is None) or (mesh is not None and nodes is not None):
        raise ValueError("Give both nodes and cells, or else a mesh.")
    if (points is None) != (values is None) or (points is None and not (sigma is None and times is None)):
        raise ValueError("Give both points and values, with any sigma or times.")
    arrays = None if mesh is None else mesh_of_meshio(mesh)
    if nodes is not None and cells is not None:
        arrays = mesh_of_arrays(nodes, cells)
    columns, stamps, settings = ([], [], []) if points is None or values is None else _build_table(points, values, sigma, times)

    file, text = None, ""
    if isinstance(problem, Mapping):
        text = "\n".join(f"{_toml(key)}={_toml(value)}" for key, value in problem.items())
    elif problem is not None:
        cases = {case.stem: case.resolve() for case in Path(__file__).with_name("problems").glob("*.toml")}
        file = cases.get(problem, problem) if isinstance(problem, str) else problem
    result = Result(_core.recover(file, text, settings, arrays, columns, stamps))
    for frame in result.frames:
        for warning in frame.summary["warnings"]:
            warnings.warn(warning, stacklevel=2)
    return result
