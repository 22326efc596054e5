#include "field_units.h"

#include <cmath>

#include "neighbour_means.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

/// A known value counts as much as a known slope that would make up its error over this distance.
constexpr double value_reach = 0.05;

/// The values with their extreme twentieths drawn in, so that a wild reading cannot set the scale.
Vector tamed(const Vector& values) {
  const double low = quantile(values, 0.05);
  const double high = quantile(values, 0.95);
  const double margin = 2 * (high - low);
  return margin > 0 ? values.cwiseMax(low - margin).cwiseMin(high + margin) : values;
}

}  // namespace

FieldUnits::FieldUnits(const SdoreData& data)
    : centre(data.unlabelled.rowwise().mean()),
      length(root_mean_square(data.unlabelled.colwise() - centre)),
      offset(tamed(data.values).mean()),
      spread(root_mean_square(tamed(data.values).array() - offset)) {
  if (!(length > 0)) length = 1;
  if (!(spread > 1e-12 * std::abs(offset))) spread = offset == 0 ? 1 : std::abs(offset);
}

Eigen::MatrixXf FieldUnits::scaled(const Points& points) const {
  return ((points.colwise() - centre) / length).cast<float>();
}

Jet FieldUnits::restored(Jet jet) const {
  jet.value = offset + spread * jet.value.array();
  jet.gradient *= spread / length;
  jet.hessian *= spread / (length * length);
  return jet;
}

TrainingSet FieldUnits::training_set(const SdoreData& data, Random& random) const {
  TrainingSet set;
  const auto readings = random_order(data.labelled.cols(), random);
  set.labelled = scaled(data.labelled)(Eigen::all, readings);
  set.values = ((data.values(readings).array() - offset) / spread).max(-1e6).min(1e6).cast<float>();
  set.weights.setOnes(set.values.size());
  if (data.weights.size() > 0) set.weights = data.weights(readings).cast<float>();
  set.unlabelled = scaled(data.unlabelled)(Eigen::all, random_order(data.unlabelled.cols(), random));

  const BoundaryRows& rows = data.boundary;
  const auto order = random_order(rows.points.cols(), random);
  if (!order.empty()) {
    const Eigen::ArrayXd factors = rows.value_factor(order);
    const Matrix directions = rows.gradient_factor(Eigen::all, order) / length;
    const Eigen::ArrayXd sizes =
        directions.colwise().norm().transpose().array() + value_reach * factors.abs();
    const Eigen::ArrayXd scales = (sizes > 0).select(sizes.inverse(), 0);
    set.boundary = scaled(rows.points)(Eigen::all, order);
    set.boundary_directions = (directions * scales.matrix().asDiagonal()).cast<float>();
    set.boundary_factors = (scales * factors).cast<float>();
    set.boundary_targets = (scales * (rows.target(order).array() - offset * factors) / spread).cast<float>();
  }

  const NeighbourMeans guess(set.labelled, tamed(set.values.cast<double>()), set.unlabelled);
  set.unlabelled_guesses = guess(set.unlabelled);
  set.boundary_guesses = guess(set.boundary);
  return set;
}

}  // namespace sourcefit
