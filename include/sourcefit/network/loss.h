#pragma once

#include <limits>

#include "sourcefit/network/batch.h"

namespace sourcefit {

/// Everything a network is trained on, scaled to order one and in random order. Points are columns.
struct TrainingSet {
  Eigen::MatrixXf labelled;
  Eigen::VectorXf values;
  Eigen::VectorXf weights;  ///< of each squared misfit
  Eigen::MatrixXf unlabelled;

  /// Rows value_factor·û + direction·∇û = target; there may be none.
  Eigen::MatrixXf boundary, boundary_directions;
  Eigen::VectorXf boundary_factors, boundary_targets;

  /// Guesses of u at the unlabelled and the boundary points, NaN where there is none; may be empty.
  Eigen::VectorXf unlabelled_guesses, boundary_guesses;
};

/// The terms of the loss, or the factor of each. The misfit's factor is 1.
struct Terms {
  double misfit = 0;     ///< mean w(y − û)²
  double gradient = 0;   ///< mean |∇û|² at the unlabelled points; its factor is λ
  double curvature = 0;  ///< mean (Δû)² there
  double boundary = 0;   ///< mean squared residual of the boundary rows
  double guesses = 0;    ///< mean squared distance from the guesses
  double size = 0;       ///< sum of squares of all weights but the biases
  double inputs = 0;     ///< sum over the inputs of the length of their first-layer weights
  double noise = 0;      ///< no term of the loss: the misfit with the outliers' share faded out
};

struct BatchSize {
  Index labelled = 0;
  Index unlabelled = 0;
  Index boundary = 0;
  /// With it, each unlabelled point is probed from the corners of a small simplex, which gives |∇û|² and Δû.
  /// Without, it is probed along one random direction, at a cost that does not grow with the dimension.
  bool curvature = false;
};

/// The Sobolev loss on successive batches of a training set, which must outlive it.
class SobolevLoss {
 public:
  SobolevLoss(const TrainingSet& data, const Network& shape, BatchSize size, Random& random);

  /// Moves on to the next batch.
  void draw();

  /// The terms on this batch, and the gradient of their sum under the given factors. Allocates nothing.
  /// A scaled residual r beyond the limit counts as limit² in the misfit, and pulls with limit²/r.
  Terms evaluate(const Network& network, const Terms& factors, Layers& gradient,
                 float limit = std::numeric_limits<float>::infinity());

 private:
  const TrainingSet& data_;
  BatchSize size_;
  Index corners_;  ///< probes of each unlabelled point
  Index probes_;   ///< points with a direction: the boundary's, then the corners
  Batch batch_;
  Eigen::MatrixXf directions_;  ///< a stock of simplices, or of single directions, a row a corner
  Eigen::ArrayXf values_, weights_, boundary_factors_, boundary_targets_, guesses_, residuals_;
  Index next_labelled_, next_unlabelled_, next_boundary_, next_direction_ = 0;
};

}  // namespace sourcefit
