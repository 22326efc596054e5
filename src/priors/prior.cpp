#include "sourcefit/priors/prior.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sourcefit {
namespace {

class FeaturePrior : public Prior {
 public:
  explicit FeaturePrior(SparseMatrix& features) {
    features_.swap(features);
    transposed_ = features_.transpose();
  }

  Index size() const override { return features_.cols(); }
  Index get_field_size() const override { return features_.rows(); }
  Matrix synthesise(const Matrix& coefficients) const override {
    return sparse_product(coefficients, transposed_);
  }
  Matrix analyse(const MatrixView& loads) const override { return sparse_product(loads, features_); }

 private:
  SparseMatrix features_;
  SparseMatrix transposed_;
};

class MappedPrior : public Prior {
 public:
  MappedPrior(SharedPrior prior, SharedPrior map) : prior_(std::move(prior)), map_(std::move(map)) {}

  Index size() const override { return prior_->size(); }
  Index get_field_size() const override { return map_->get_field_size(); }
  Matrix synthesise(const Matrix& coefficients) const override {
    return map_->synthesise(prior_->synthesise(coefficients));
  }
  Matrix analyse(const MatrixView& loads) const override { return prior_->analyse(map_->analyse(loads)); }
  std::vector<Hyperparameter> get_shape_hyperparameters() const override {
    return prior_->get_shape_hyperparameters();
  }
  Vector compute_log_variances(const Vector& shape) const override {
    return prior_->compute_log_variances(shape);
  }

 private:
  SharedPrior prior_;
  SharedPrior map_;
};

}  // namespace

Eigen::Vector3d Hyperparameter::compute_negative_log_density() const {
  if (!is_free()) return Eigen::Vector3d::Zero();
  const double t = (value - centre) / scale;
  if (distribution == Distribution::exponential) return {t, 1 / scale, 0};
  if (distribution == Distribution::normal)
    return {t * t / 2 + std::log(scale * std::sqrt(2 * std::numbers::pi)), t / scale, 1 / (scale * scale)};
  const double slope = std::tanh(t / 2);
  return {std::abs(t) + 2 * std::log1p(std::exp(-std::abs(t))) + std::log(scale), slope / scale,
          (1 - slope * slope) / (2 * scale * scale)};
}

Vector get_hyperparameter_values(const std::vector<Hyperparameter>& hyperparameters) {
  Vector values(hyperparameters.size());
  std::ranges::transform(hyperparameters, values.begin(), &Hyperparameter::value);
  return values;
}

SharedPrior make_feature_prior(SparseMatrix features) {
  return std::make_shared<const FeaturePrior>(features);
}

SharedPrior make_mapped_prior(SharedPrior prior, SparseMatrix map) {
  return std::make_shared<const MappedPrior>(std::move(prior), make_feature_prior(map.transpose()));
}

}  // namespace sourcefit
