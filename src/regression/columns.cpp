#include "columns.h"

#include <tuple>

#include "sourcefit/base/dense.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/network/statistics.h"

namespace sourcefit {
namespace {

constexpr double duplicate_correlation = 0.99;
constexpr Index most_rows = 20'000;  // that the correlations are taken over

Vector unit_deviations(const Vector& values) {
  return (values.array() - values.mean()).matrix().stableNormalized();
}

/// Whether the response follows the difference of two inputs, as a duration does that of two clock times.
/// All three are unit vectors with mean zero.
bool difference_matters(const Vector& kept, const Vector& other, const Vector& response) {
  const Vector difference = other - other.dot(kept) * kept;
  const Vector rest = response - response.dot(kept) * kept;
  if (difference.norm() < 1e-5 || rest.norm() < 1e-5) return false;
  return std::abs(difference.normalized().dot(rest.normalized())) *
             std::sqrt(static_cast<double>(rest.size())) >
         4;
}

}  // namespace

Columns sort_out_columns(const RegressionData& data) {
  const Index stride = (data.values.size() + most_rows - 1) / most_rows;
  const auto rows = Eigen::seq(0, data.values.size() - 1, stride);
  const Vector response = unit_deviations(data.values(rows));
  std::vector<std::optional<InputScale>> scales(data.labelled.rows());
  Matrix deviations = Matrix::Zero(response.size(), data.labelled.rows());
  parallel_for(data.labelled.rows(), [&](Index input) {
    const Index count = data.labelled.cols();
    Vector values(count + data.unlabelled.cols());
    values.head(count) = data.labelled.row(input);
    if (values.head(count).minCoeff() == values.head(count).maxCoeff()) return;
    if (data.unlabelled.size() > 0) values.tail(data.unlabelled.cols()) = data.unlabelled.row(input);
    scales[input] = InputScale::of(input, values);
    deviations.col(input) = unit_deviations(values(rows).unaryExpr(*scales[input]));
  });

  // Rounding makes the order the same in any units; names break the ties.
  const Vector relevance = (1e8 * deviations.transpose() * response).array().abs().round();
  auto order = first_indices(data.labelled.rows());
  std::ranges::stable_sort(order, {}, [&](Index k) { return std::tuple(-relevance[k], data.names[k]); });

  const Matrix correlations = product(deviations, deviations, Transposed::left).cwiseAbs();
  Columns columns;
  for (const Index input : order) {
    if (!scales[input]) {
      columns.constant.push_back(input);
      continue;
    }
    const auto group = std::ranges::find_if(columns.duplicates, [&](const auto& members) {
      return correlations(members.front(), input) >= duplicate_correlation;
    });
    const bool is_new = group == columns.duplicates.end();
    if (is_new || difference_matters(deviations.col(group->front()), deviations.col(input), response))
      columns.scales.push_back(*scales[input]);
    (is_new ? columns.duplicates.emplace_back() : *group).push_back(input);
  }
  std::erase_if(columns.duplicates, [](const auto& members) { return members.size() == 1; });
  return columns;
}

}  // namespace sourcefit
