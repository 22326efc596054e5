#pragma once

#include <vector>

#include "sourcefit/network/network.h"

namespace sourcefit {

/// Adam in the eigenvectors of each weight matrix's gradient covariances, GGᵀ and GᵀG: the optimiser SOAP.
/// It knows nothing of the loss, and a step allocates nothing.
class Soap {
 public:
  explicit Soap(const Layers& shape);

  void step(const Layers& gradient, float rate, Layers& weights);

 private:
  /// A running covariance, and its eigenvectors as far as subspace iteration has found them.
  struct Side {
    explicit Side(Index size);
    void refresh_basis();

    Eigen::MatrixXf covariance, basis, image;
    Eigen::VectorXf overlaps;
  };

  struct State {
    explicit State(const Eigen::MatrixXf& shape);
    void rotate(const Eigen::MatrixXf& from, Eigen::MatrixXf& to);
    void rotate_back(const Eigen::MatrixXf& from, Eigen::MatrixXf& to);

    Side rows, columns;
    Eigen::MatrixXf momentum, variance;  ///< both in the rotated frame
    Eigen::MatrixXf rotated, plain, halfway;
  };

  std::vector<State> states_;
  int steps_ = 0;
};

}  // namespace sourcefit
