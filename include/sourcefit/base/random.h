#pragma once

#include <random>

#include "sourcefit/base/types.h"

namespace sourcefit {

/// Independent numbers of mean 0 and variance 1.
class WhiteNoise {
 public:
  /// Signs are quicker than normal numbers, and estimate a variance or a trace better.
  enum class Kind { normal, signs };

  explicit WhiteNoise(std::uint64_t seed, Kind kind = Kind::signs) : engine_(seed), kind_(kind) {}

  Matrix operator()(Index rows, Index columns) {
    Matrix numbers(rows, columns);
    std::normal_distribution<double> normal;
    std::uint64_t bits = 0;
    for (Index index = 0; index < numbers.size(); ++index, bits >>= 1) {
      if (index % 64 == 0) bits = engine_();
      numbers.data()[index] = kind_ == Kind::normal ? normal(engine_) : 1 - 2 * static_cast<double>(bits & 1);
    }
    return numbers;
  }

 private:
  std::mt19937_64 engine_;
  Kind kind_;
};

}  // namespace sourcefit
