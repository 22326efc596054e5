#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sourcefit/priors/prior.h"

// Every source is expanded in products of a spatial and a temporal function. A steady source has one
// temporal function, which is constant. Times are counted from the start of the transient.
namespace sourcefit {

/// An elementary function of time. The default is the constant 1.
struct TemporalFunction {
  enum class Kind {
    step,             ///< 1 from `time` on
    time_derivative,  ///< of that step by `time`
    cosine,           ///< cos(frequency·(t − time)) for t ≥ 0
    hat,              ///< max(1 − frequency·|t − time|, 0) for t ≥ 0
    past,             ///< 1 for t < 0
    impulse,          ///< δ(t), which sets the initial state
  };

  Kind kind = Kind::step;
  double time = 0;
  double frequency = 0;
  double height = 1;    ///< a factor of the whole function
  double time_std = 0;  ///< of a step's time; `evaluate` averages over it

  double evaluate(double now) const;
  /// The mean over [0, end].
  double compute_mean(double end) const;
};

/// A linear functional of a history, such as its value at one time or its mean.
using TimeFunctional = std::function<double(const TemporalFunction&)>;

/// The functional of a steady source.
inline double evaluate_at_start(const TemporalFunction& function) { return function.evaluate(0); }

/// The source Σ xᵢⱼ·φᵢ·hⱼ(t), with the history index j running fastest in the coefficients x.
struct TensorProductBasis {
  SharedPrior space;  ///< the φᵢ, as rows of the forward map's unknowns
  std::vector<TemporalFunction> functions = {TemporalFunction{}};
  /// For each of the first φᵢ, the number of leading histories that it has. Empty for all of both.
  std::vector<int> history_counts = {};
  bool is_summed = false;  ///< there is one history, the sum of the functions

  Index count_shapes() const { return history_counts.empty() ? space->size() : std::ssize(history_counts); }
  Index count_histories() const { return is_summed ? 1 : std::ssize(functions); }
  Index count_histories(Index shape) const {
    return history_counts.empty() ? count_histories() : history_counts[shape];
  }
  Index size() const;

  Vector evaluate_histories(const TimeFunctional& functional) const;
  /// Σⱼ xᵢⱼ·functional(hⱼ) for each row x: rows × shapes.
  Matrix compute_amplitudes(const MatrixView& coefficients, const TimeFunctional& functional) const;
  /// One row of coefficients as a matrix of shapes × histories.
  Matrix reshape_coefficients(const Vector& coefficients) const;

  /// The unknowns for each row of coefficients: rows × space->get_field_size().
  Matrix synthesize(const MatrixView& coefficients, const TimeFunctional& functional) const;
  /// The transpose, with one time functional for all rows or one for each.
  Matrix analyze(const MatrixView& loads, std::span<const TimeFunctional> functionals) const;
};

using BasisPtr = std::shared_ptr<const TensorProductBasis>;

/// What a part of the source counts as when sources are listed.
struct Role {
  enum Kind { field, spot, regions, stated, background, nuisance };
  Kind kind = nuisance;
  int peak = -1;  ///< the central node of a spot

  auto operator<=>(const Role&) const = default;
};

using RoleFilter = std::function<bool(const Role&)>;

/// One or several functions of space and time, each a sum over some bases.
struct BasisExpansion {
  struct Part {
    BasisPtr basis;
    Role role;
    Matrix coefficients;  ///< one row for each function
  };

  /// Adds to the part with the same basis and role, if there is one.
  void add(Part part);
  void add(const BasisExpansion& other, double factor = 1);
  /// Adds rows of unknowns that are constant in time.
  void add_constant(const Role& role, Matrix unknowns);

  /// The sum of the parts that pass the filter: row_count × width.
  Matrix evaluate(const TimeFunctional& functional, Index row_count, Index width,
                  const RoleFilter& filter = {}) const;

  std::vector<Part> parts;
};

/// Independent coefficients with these log variances, which are their own field.
SharedPrior make_diagonal_prior(Vector log_variances);
inline SharedPrior make_white_prior(Index size) { return make_diagonal_prior(Vector::Zero(size)); }

}  // namespace sourcefit
