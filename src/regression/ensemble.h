#pragma once

#include "sample.h"
#include "sourcefit/regression/regression.h"

namespace sourcefit {

struct EnsembleOptions {
  EnsembleShape shape;
  double lambda = 0;    ///< in the sample's units
  double decay = 0;     ///< the precision of the weights' Gaussian prior
  double sparsity = 0;  ///< of the group lasso on the inputs, in units of σ/√n
  std::uint64_t seed = 0;
};

/// Deep networks, each trained without one fold of the rows.
class Ensemble {
 public:
  Ensemble(const Sample& sample, const EnsembleOptions& options, std::string_view stage,
           const Progress& progress);

  /// Networks whose sum is the members' mean.
  std::vector<Network> mean() const { return scaled(members_, 1 / static_cast<double>(members_.size())); }

  /// The first rows of the sample, perhaps altered, each as predicted by the member that did not see it.
  Vector held_out(const Eigen::MatrixXf& rows) const;

 private:
  std::vector<Network> members_;
};

}  // namespace sourcefit
