#pragma once

#include <array>
#include <memory>

#include "sourcefit/base/types.h"

struct fftw_plan_s;

namespace sourcefit {

/// The orthonormal cosine transform (DCT-II) of values on a grid, with x running fastest. Safe to call from
/// several threads.
class CosineTransform {
 public:
  CosineTransform(Index columns, Index rows);

  Vector apply(const Vector& values) const;
  /// The inverse, which is also the transpose.
  Vector invert(const Vector& coefficients) const;

 private:
  struct Axis {
    explicit Axis(Index count);

    Index size;
    std::vector<int> order;    ///< the even indices increasing, then the odd ones decreasing
    Eigen::ArrayXcd twiddles;  ///< exp(−iπk/2n)
    Eigen::ArrayXd norms;
  };

  Axis x_;
  Axis y_;
  std::shared_ptr<fftw_plan_s> forward_;
  std::shared_ptr<fftw_plan_s> backward_;
};

}  // namespace sourcefit
