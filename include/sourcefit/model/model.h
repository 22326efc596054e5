#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sourcefit/model/pde.h"

namespace sourcefit {

/// A number in the equation that is known only roughly, and is estimated with the source.
struct Parameter {
  std::string name;
  double about = 0;
  double spread = 1;         ///< the standard deviation of the number, or of its logarithm
  bool logarithmic = false;  ///< it is positive, and its logarithm is normal

  /// The value that lies `score` standard deviations from `about`.
  double at(double score) const {
    return logarithmic ? about * std::exp(spread * score) : about + spread * score;
  }
};

/// What is known before any reading is taken.
struct Model {
  std::shared_ptr<const Mesh> mesh;
  /// The equation on that mesh or a refinement of it, for given values of the parameters.
  std::function<Pde(const std::shared_ptr<const Mesh>& mesh, const Vector& parameters)> equation;
  std::vector<Parameter> parameters = {};

  /// The values of the parameters at the given scores; with none, what they are about.
  Vector values(const Vector& scores = {}) const {
    return Vector::NullaryExpr(std::ssize(parameters), [&](Index index) {
      return parameters[index].at(scores.size() > 0 ? scores[index] : 0);
    });
  }
};

}  // namespace sourcefit
