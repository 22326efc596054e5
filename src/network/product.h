#pragma once

#include <cblas.h>

#include <Eigen/Core>

namespace sourcefit {

enum class Transpose { neither, left, right };

/// result = scale·left·right + keep·result. Unlike Eigen's product, OpenBLAS's allocates nothing.
inline void multiply(const Eigen::Ref<const Eigen::MatrixXf>& left,
                     const Eigen::Ref<const Eigen::MatrixXf>& right, Eigen::Ref<Eigen::MatrixXf> result,
                     Transpose transpose = Transpose::neither, float scale = 1, float keep = 0) {
  const auto size = [](Eigen::Index count) { return static_cast<blasint>(count); };
  const auto flag = [&](Transpose side) { return transpose == side ? CblasTrans : CblasNoTrans; };
  // But its AVX-512 kernel for plain products does, for up to 8 rows beyond a multiple of 16.
  const Eigen::Index odd =
      transpose == Transpose::neither && result.rows() % 16 <= 8 ? result.rows() % 16 : 0;
  for (Eigen::Index row = result.rows() - odd; row < result.rows(); ++row) {
    cblas_sgemv(CblasColMajor, CblasTrans, size(right.rows()), size(right.cols()), scale, right.data(),
                size(right.outerStride()), left.data() + row, size(left.outerStride()), keep,
                result.data() + row, size(result.outerStride()));
  }
  cblas_sgemm(CblasColMajor, flag(Transpose::left), flag(Transpose::right), size(result.rows() - odd),
              size(result.cols()), size(transpose == Transpose::left ? left.rows() : left.cols()), scale,
              left.data(), size(left.outerStride()), right.data(), size(right.outerStride()), keep,
              result.data(), size(result.outerStride()));
}

}  // namespace sourcefit
