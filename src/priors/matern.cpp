#include <cmath>

#include "sourcefit/priors/fields.h"

namespace sourcefit {
namespace {

constexpr double max_order = 200;
constexpr double max_steepness = 3.3;

Hyperparameter make_log_normal_hyperparameter(std::optional<double> fixed_value, double typical,
                                              double standard_deviation, double lower, double upper) {
  if (fixed_value) return Hyperparameter::make_fixed(std::log(*fixed_value));
  return {std::log(typical), std::log(lower),   std::log(upper), Hyperparameter::Distribution::normal,
          std::log(typical), standard_deviation};
}

}  // namespace

Matrix Matern::synthesise(const Matrix& coefficients) const {
  Matrix fields = modes_->synthesise(coefficients);
  if (envelope_.size() > 0) fields *= envelope_.asDiagonal();
  return sparse_product(fields, modes_->sites_to_nodes);
}

Matrix Matern::analyse(const MatrixView& loads) const {
  Matrix site_loads = sparse_product(loads, modes_->nodes_to_sites);
  if (envelope_.size() > 0) site_loads *= envelope_.asDiagonal();
  return modes_->analyse(site_loads);
}

std::vector<Hyperparameter> make_matern_hyperparameters(const MaternSettings& settings) {
  const double diameter = settings.diameter;
  return {
      make_log_normal_hyperparameter(settings.length, 0.12 * diameter, 1.2, 1e-3 * diameter, 2 * diameter),
      make_log_normal_hyperparameter(settings.order, 4, 1.8, 0.3, max_order),
      make_log_normal_hyperparameter(settings.order ? std::optional(1.0) : std::nullopt, 1, 0.5, 1,
                                     max_steepness)};
}

std::vector<Hyperparameter> Matern::make_band_limited_shape(double wavenumber) {
  return {Hyperparameter::make_fixed(std::log(std::sqrt(2 * max_steepness) / wavenumber)),
          Hyperparameter::make_fixed(std::log(max_order)),
          Hyperparameter::make_fixed(std::log(max_steepness))};
}

Vector compute_matern_log_spectrum(const Vector& squared_wavenumbers, int dimension, const Vector& shape) {
  const double steepness = std::exp(shape[2]);
  const double power = (std::exp(shape[1]) + dimension / 2.0) / steepness;
  const Eigen::ArrayXd scaled =
      (std::exp(2 * shape[0]) / (2 * steepness) * squared_wavenumbers.array()).max(1e-30);
  return (-power * (1 + (steepness * scaled.log()).exp() / power).log()).max(-200);
}

Vector compute_matern_log_variances(const Vector& squared_wavenumbers, int dimension, const Vector& shape) {
  const Eigen::ArrayXd logarithms = compute_matern_log_spectrum(squared_wavenumbers, dimension, shape);
  return logarithms - std::log(logarithms.exp().sum());
}

}  // namespace sourcefit
