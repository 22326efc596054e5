#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// A function on a mesh, safe to call from several threads. Given points and the cell that holds each, it
/// returns components × points. It throws InputError at a value that is not allowed there.
using Field = std::function<Matrix(const Points& points, std::span<const int> cells)>;

/// A field at each time. Safe to call from several threads.
using FieldInTime = std::function<Field(double time)>;

enum class BoundaryType { insulated, flux, value, robin, unknown };

/// With n the outward normal: flux, a∂u/∂n = value; value, u = value; robin, a∂u/∂n = transfer·(value − u).
struct BoundaryCondition {
  BoundaryType type = BoundaryType::insulated;
  Field value;
  Field transfer;
  std::string description;         ///< for the summary, as in "left: u = 20"
  FieldInTime value_in_time = {};  ///< empty unless the value varies; `value` is then that at the start
};

/// A source whose place is known: uniform in a part of the mesh or of its boundary, or at a point.
struct StatedSource {
  std::string name;
  std::vector<int> cells;
  Field within;             ///< of those cells, the part where this is not 0; empty for all of them
  std::vector<int> facets;  ///< of the boundary
  Vector point;
  std::optional<double> strength;                            ///< its integral; estimated when absent
  std::string origin;                                        ///< for messages
  std::function<double(double time)> strength_in_time = {};  ///< empty unless `strength` varies
};

/// The state that a transient starts from.
struct InitialState {
  enum class Kind { stated, steady, unknown };
  Kind kind = Kind::unknown;
  Field value = {};                 ///< if it is stated
  std::optional<double> time = {};  ///< by default that of the first reading
};

/// capacity·∂u/∂t − ∇·(a∇u) + b·∇u + c(u − ambient) = f with its boundary conditions, on one mesh.
struct Pde {
  Field diffusion;  ///< one component, or dimension² for a symmetric matrix
  Field reaction;
  Boundary boundary;
  std::vector<BoundaryCondition> conditions;
  std::vector<int> condition_of_facet;  ///< an index into conditions for every facet of the boundary
  Field ambient = {};                   ///< empty for 0
  Field velocity = {};                  ///< likewise
  std::vector<StatedSource> sources = {};
  Field capacity = {};  ///< empty for a steady problem
  InitialState initial = {};
  FieldInTime ambient_in_time = {};  ///< empty unless `ambient` varies
  /// The knots of the strengths, boundary values and ambient value between two times, so that no time
  /// step skips a pulse. May be empty.
  std::function<std::vector<double>(double begin, double end)> find_forcing_knots = {};
};

}  // namespace sourcefit
