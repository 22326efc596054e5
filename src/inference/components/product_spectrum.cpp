#include "product_spectrum.h"

#include <numeric>

namespace sourcefit {
namespace {

class ProductSpectrum : public Prior {
 public:
  ProductSpectrum(std::optional<SpectralAxis> space, std::optional<SpectralAxis> time,
                  std::vector<int> history_counts)
      : space_(std::move(space)), time_(std::move(time)), history_counts_(std::move(history_counts)) {}

  Index size() const override {
    return std::reduce(history_counts_.begin(), history_counts_.end(), Index{0});
  }
  Index get_field_size() const override { return size(); }
  Matrix synthesise(const Matrix& coefficients) const override { return coefficients; }
  Matrix analyse(const MatrixView& loads) const override { return loads; }

  std::vector<Hyperparameter> get_shape_hyperparameters() const override {
    std::vector<Hyperparameter> all;
    for (const std::optional<SpectralAxis>* axis : {&space_, &time_}) {
      if (*axis) std::ranges::copy(make_matern_hyperparameters((*axis)->settings), std::back_inserter(all));
    }
    return all;
  }

  Vector compute_log_variances(const Vector& shape) const override {
    const Index shape_count = std::ssize(history_counts_);
    const Vector of_shapes =
        space_ ? compute_matern_log_variances(space_->squared_wavenumbers, space_->dimension, shape.head(3))
               : Vector::Zero(shape_count);
    if (!time_) return of_shapes.head(shape_count);
    const Vector of_histories = compute_matern_log_variances(time_->squared_wavenumbers, 1, shape.tail(3));
    Vector result(size());
    for (Index row = 0, first = 0; row < shape_count; first += history_counts_[row++])
      result.segment(first, history_counts_[row]) =
          of_histories.head(history_counts_[row]).array() + of_shapes[row];
    return result;
  }

 private:
  std::optional<SpectralAxis> space_;
  std::optional<SpectralAxis> time_;
  std::vector<int> history_counts_;
};

}  // namespace

SharedPrior make_product_spectrum(std::optional<SpectralAxis> space, std::optional<SpectralAxis> time,
                                  std::vector<int> history_counts) {
  return std::make_shared<const ProductSpectrum>(std::move(space), std::move(time),
                                                 std::move(history_counts));
}

}  // namespace sourcefit
