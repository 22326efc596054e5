"""Hands arrays and meshio's meshes to the library, which keeps a point in a column."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core  # type: ignore[attr-defined]

Floats = NDArray[np.float64]

# The dimension and the corners of meshio's cells. Those of a higher order list their corners first.
SHAPES = {"vertex": (0, 1), "line": (1, 2), "triangle": (2, 3), "quad": (2, 4),
          "tetra": (3, 4), "pyramid": (3, 5), "wedge": (3, 6), "hexahedron": (3, 8)}


def columns_of(rows: ArrayLike, name: str) -> Floats:
    """The columns of a table of numbers. A flat array is one column."""
    if np.asarray(rows).dtype.kind in "Mm":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers.")
    table: Floats = np.ma.filled(np.ma.asarray(rows, dtype=float), np.nan)
    if table.ndim not in (1, 2) or table.size == 0:
        raise ValueError(f"{name} has the shape {table.shape}. Give it a row for each item.")
    return table.reshape(len(table), -1).T


def _corners(cells: ArrayLike) -> NDArray[np.int64]:
    corners = np.asarray(cells)
    if corners.ndim != 2 or corners.dtype.kind not in "iu":
        raise ValueError("cells needs a row of integers for each cell: the indices of its nodes.")
    return corners.T.astype(np.int64)


def mesh_of_arrays(nodes: ArrayLike, cells: ArrayLike) -> Any:
    """Four corners make a tetrahedron if the nodes fill a volume, and a quadrilateral otherwise."""
    coordinates, corners = columns_of(nodes, "nodes"), _corners(cells)
    dimension = min(len(corners) - 1, int(np.count_nonzero(np.ptp(coordinates, axis=1))))
    return _core.Mesh(coordinates, [_core.Block(dimension, corners)], [], {}, {})


def _block(cells: Any) -> Any:
    if (shape := SHAPES.get(cells.type.rstrip("0123456789"))) is None:
        raise ValueError(f"The mesh holds cells of the type {cells.type}. It may hold {', '.join(SHAPES)}.")
    dimension, count = shape
    return _core.Block(dimension, _corners(cells.data)[:count])


def _sets(mesh: Any) -> list[Any]:
    """Gmsh's physical groups, by name and number, and then the other cell sets."""
    dimensions = np.concatenate([np.full(len(block), block.dim) for block in mesh.cells])
    tags = np.concatenate(mesh.cell_data.get("gmsh:physical", [np.zeros(len(dimensions))])).astype(int)
    names = {tuple(key): name for name, key in mesh.field_data.items() if np.shape(key) == (2,)}
    groups = {(tag, dimension): np.flatnonzero((tags == tag) & (dimensions == dimension))
              for tag, dimension in np.unique(np.c_[tags, dimensions][tags != 0], axis=0)}
    starts = np.cumsum([0] + [len(block) for block in mesh.cells])
    keys = {name: key for key, name in names.items()}
    for number, (name, parts) in enumerate(mesh.cell_sets.items(), start=tags.max() + 1):
        if not name.startswith("gmsh:"):
            key = keys.get(name, (number, None))
            names[key] = name
            groups[key] = np.concatenate([start + np.asarray([] if part is None else part, dtype=int)
                                          for start, part in zip(starts, parts)])
    return [_core.Set(names.get(key, ""), key[0], cells.tolist()) for key, cells in groups.items()]


def mesh_of_meshio(mesh: Any) -> Any:
    if not getattr(mesh, "cells", None):
        raise ValueError("mesh takes a meshio.Mesh that has cells. For a file, set domain.mesh.")
    cell_fields = {name: np.concatenate(parts) for name, parts in mesh.cell_data.items()}
    fields = ({name: np.reshape(values, (len(values), -1)).T.astype(float) for name, values in data.items()}
              for data in (cell_fields, mesh.point_data))
    return _core.Mesh(columns_of(mesh.points, "mesh.points"), [_block(cells) for cells in mesh.cells], _sets(mesh), *fields)
