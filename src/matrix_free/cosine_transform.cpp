// Makhoul's reduction to one real Fourier transform of the reordered values. FFTW's own cosine transform has
// no vector instructions, and takes three times as long.
#include "sourcefit/matrix_free/cosine_transform.h"

#include <fftw3.h>

#include <mutex>
#include <numbers>

namespace sourcefit {
namespace {

std::mutex planner_mutex;

std::shared_ptr<fftw_plan_s> make_shared_plan(fftw_plan plan) {
  return {plan, [](fftw_plan old) {
            const std::scoped_lock lock(planner_mutex);
            fftw_destroy_plan(old);
          }};
}

fftw_complex* get_fftw_data(Eigen::ArrayXXcd& spectrum) {
  return reinterpret_cast<fftw_complex*>(spectrum.data());
}

}  // namespace

CosineTransform::Axis::Axis(Index count)
    : size(count), twiddles(count), norms(Eigen::ArrayXd::Constant(count, std::sqrt(2.0 / double(count)))) {
  for (Index k = 0; k < size; ++k) {
    order.push_back(static_cast<int>(2 * k < size ? 2 * k : 2 * (size - k) - 1));
    twiddles[k] = std::polar(1.0, -std::numbers::pi * double(k) / double(2 * size));
  }
  norms[0] /= std::numbers::sqrt2;
}

CosineTransform::CosineTransform(Index columns, Index rows) : x_(columns), y_(rows) {
  Matrix grid(columns, rows);
  Eigen::ArrayXXcd spectrum(columns / 2 + 1, rows);
  const std::scoped_lock lock(planner_mutex);
  // A plan that is measured would make the rounding differ from run to run.
  forward_ = make_shared_plan(
      fftw_plan_dft_r2c_2d(int(rows), int(columns), grid.data(), get_fftw_data(spectrum), FFTW_ESTIMATE));
  backward_ = make_shared_plan(
      fftw_plan_dft_c2r_2d(int(rows), int(columns), get_fftw_data(spectrum), grid.data(), FFTW_ESTIMATE));
}

Vector CosineTransform::apply(const Vector& values) const {
  const Index half = x_.size / 2 + 1;
  const Index rest = x_.size - half;
  Vector result(values.size());
  Eigen::Map<Eigen::ArrayXXd> grid(result.data(), x_.size, y_.size);
  for (Index row = 0; row < y_.size; ++row) {
    const double* const from = &values[y_.order[row] * x_.size];
    for (Index column = 0; column < x_.size; ++column) grid(column, row) = from[x_.order[column]];
  }
  Eigen::ArrayXXcd spectrum(half, y_.size);
  fftw_execute_dft_r2c(forward_.get(), grid.data(), get_fftw_data(spectrum));
  Eigen::ArrayXcd line(half);
  for (Index row = 0; row < y_.size; ++row) {
    const std::complex<double> twiddle = y_.twiddles[row] * (y_.norms[row] / 2);
    line = x_.twiddles.head(half) *
           (twiddle * spectrum.col(row) + std::conj(twiddle) * spectrum.col((y_.size - row) % y_.size));
    grid.col(row).head(half) = x_.norms.head(half) * line.real();
    grid.col(row).tail(rest) = -x_.norms.tail(rest) * line.segment(1, rest).imag().reverse();
  }
  return result;
}

Vector CosineTransform::invert(const Vector& coefficients) const {
  const Index half = x_.size / 2 + 1;
  const Eigen::Map<const Eigen::ArrayXXd> given(coefficients.data(), x_.size, y_.size);
  const Eigen::ArrayXcd twiddles = x_.twiddles.head(half).conjugate() / x_.norms.head(half);
  Eigen::ArrayXXcd spectrum(half, y_.size);
  Eigen::ArrayXcd line(half);
  for (Index row = 0; row < y_.size; ++row) {
    // Along each axis, the coefficient n − k is the imaginary part of the coefficient k.
    const auto own = given.col(row);
    const auto mirrored = given.col((y_.size - row) % y_.size);
    const double has_mirror = row > 0 ? 1 : 0;
    line.real() = own.head(half);
    line.imag() = -has_mirror * mirrored.head(half);
    line.tail(half - 1).real() -= has_mirror * mirrored.tail(half - 1).reverse();
    line.tail(half - 1).imag() -= own.tail(half - 1).reverse();
    spectrum.col(row) =
        std::conj(y_.twiddles[row]) / (y_.norms[row] * double(given.size())) * twiddles * line;
  }
  Matrix grid(x_.size, y_.size);
  fftw_execute_dft_c2r(backward_.get(), get_fftw_data(spectrum), grid.data());
  Vector result(grid.size());
  for (Index row = 0; row < y_.size; ++row) {
    double* const to = &result[y_.order[row] * x_.size];
    for (Index column = 0; column < x_.size; ++column) to[x_.order[column]] = grid(column, row);
  }
  return result;
}

}  // namespace sourcefit
