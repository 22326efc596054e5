"""Finds the source behind noisy measurements of a diffusion field, and regresses tables."""

from . import _core  # type: ignore[attr-defined]
from ._recovery import Frame, Result, Snapshot, Suggestion, recover
from ._regression import Regression, regress

__all__ = ["Frame", "Regression", "Result", "Snapshot", "Suggestion", "recover", "regress"]
__version__: str = _core.version
