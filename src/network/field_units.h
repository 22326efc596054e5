#pragma once

#include "sourcefit/network/loss.h"
#include "sourcefit/network/sdore.h"

namespace sourcefit {

/// The change of units that brings a field's points and values to order one. It is the same on every axis.
struct FieldUnits {
  explicit FieldUnits(const SdoreData& data);

  Eigen::MatrixXf scaled(const Points& points) const;

  /// From a network's units to the data's.
  Jet restored(Jet jet) const;

  TrainingSet training_set(const SdoreData& data, Random& random) const;

  Vector centre;
  double length;
  double offset;
  double spread;
};

}  // namespace sourcefit
