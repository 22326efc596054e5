#pragma once

#include "sourcefit/regression/regression.h"

namespace sourcefit {

/// A table's inputs, sorted out before any fit.
struct Columns {
  /// Of the inputs to fit, in an order that depends on their values and not on their place in the table.
  std::vector<InputScale> scales;
  std::vector<std::vector<Index>> duplicates;
  std::vector<Index> constant;
};

/// Sets aside the constant inputs, and those that repeat another and add nothing to it.
Columns sort_out_columns(const RegressionData& data);

}  // namespace sourcefit
