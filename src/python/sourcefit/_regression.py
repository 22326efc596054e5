"""A response as a function of a table's inputs."""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core  # type: ignore[attr-defined]
from ._arrays import Floats, columns_of

Inputs = ArrayLike | Mapping[str, ArrayLike]


def _named(inputs: Any, names: list[str] | None = None) -> list[tuple[str, Floats]]:
    """By the keys of a dictionary or a data frame; otherwise by the given names, or as x0, x1, ..."""
    if hasattr(inputs, "keys") and getattr(inputs, "ndim", 2) == 2:
        return [(str(key), np.ravel(columns_of(inputs[key], str(key)))) for key in inputs]
    columns = columns_of(inputs, "inputs")
    if names is not None and len(names) != len(columns):
        raise ValueError(f"inputs has {len(columns)} columns, and the model was fitted to {len(names)}.")
    return list(zip(names or [f"x{k}" for k in range(len(columns))], columns))


class Regression:
    """A fitted function of the columns in `names`. Its `summary` is that of `sourcefit regress`."""

    def __init__(self, fit: Any, names: list[str]) -> None:
        self._fit = fit
        self.names = names
        self.summary: dict[str, Any] = json.loads(fit.summary())

    def predict(self, inputs: Inputs) -> Floats:
        """A value for each row."""
        return self._evaluate(inputs)[0]

    def gradient(self, inputs: Inputs) -> Floats:
        """Rows × `names`, with zeros for the inputs that were left out."""
        values, slopes = self._evaluate(inputs)
        by_name = dict(zip(self._fit.input_names, slopes))
        return np.column_stack([by_name.get(name, np.zeros_like(values)) for name in self.names])

    def _evaluate(self, inputs: Inputs) -> tuple[Floats, Floats]:
        values, slopes, told = self._fit.predict(_named(inputs, self.names))
        for warning in told:
            warnings.warn(warning, stacklevel=3)
        return values, slopes


def regress(inputs: Inputs, response: ArrayLike, *, select: bool = True, seed: int = 0) -> Regression:
    """Fits the response to a table of numbers, in which NaN is a gap. Bad input raises ValueError."""
    columns = _named(inputs)
    fit = _core.regress([*columns, ("the response", np.ravel(columns_of(response, "response")))], select, seed)
    model = Regression(fit, [name for name, _ in columns])
    for warning in model.summary["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return model
