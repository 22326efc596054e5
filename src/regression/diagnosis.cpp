#include "diagnosis.h"

#include "structure.h"

namespace sourcefit {

bool has_two_values(const InputScale& scale, const Points& rows) {
  const auto x = rows.row(scale.input).array();
  return (x == scale.least || x == scale.most).all();
}

Matrix slopes_of(const Predictor& model, const Points& rows) {
  Matrix slopes = model.evaluate(rows).gradient;
  for (const InputScale& scale : model.scales) {
    if (!has_two_values(scale, rows)) continue;
    const auto with = [&](double value) {
      Points changed = rows;
      changed.row(scale.input).setConstant(value);
      return model.evaluate(changed).value;
    };
    slopes.row(scale.input) = (with(scale.most) - with(scale.least)) / (scale.most - scale.least);
  }
  return slopes;
}

Effect effect_of(const Vector& slopes) {
  const double size = slopes.cwiseAbs().sum();
  return {slopes.mean(), size > 0 ? slopes.cwiseMax(0).sum() / size : 0.5};
}

std::optional<Pattern> find_pattern(const Sample& sample, const Vector& residuals,
                                    const std::vector<Index>& table_rows, const std::vector<Index>& used) {
  using Among = Pattern::Among;
  const double variance = residuals.squaredNorm() / static_cast<double>(sample.count());
  // Less than this is rounding, a twentieth of the noise, or a hundredth of the response's spread.
  double strongest = std::max({2 * sample.rounding, variance / 20, 1e-4});
  std::optional<Pattern> found;
  const auto consider = [&](Among among, Index input, const Likeness& likeness) {
    if (likeness.z < 5.5 || likeness.covariance <= strongest) return;
    strongest = likeness.covariance;
    found = {among, input, std::min(likeness.covariance / variance, 1.0)};
  };
  const Index rows = std::min<Index>(sample.count(), 20'000);
  for (Index input = 0; input < sample.dimension(); ++input) {
    consider(Among::values_of_input, input,
             likeness_along(sample.labelled.row(input).head(rows).cast<double>(), residuals.head(rows)));
  }
  if (found) return found;
  std::vector<Index> leading = used;
  for (Index input = 0; input < sample.dimension(); ++input)
    if (std::ranges::count(used, input) == 0) leading.push_back(input);
  for (Index i = 0; i < std::min<Index>(sample.dimension(), 12); ++i) {
    for (Index j = 0; j < i; ++j)
      consider(Among::neighbours, 0,
               likeness_across(sample.labelled(std::array{leading[i], leading[j]}, Eigen::seqN(0, rows)),
                               residuals.head(rows)));
  }
  if (used.size() > 2)
    consider(Among::neighbours, 0, likeness_of_neighbours(sample.labelled(used, Eigen::all), residuals));
  if (found) return found;
  const Vector places =
      Eigen::Vector<Index, Eigen::Dynamic>::Map(table_rows.data(), sample.count()).cast<double>();
  consider(Among::successive_rows, 0, likeness_along(places, residuals));
  return found;
}

}  // namespace sourcefit
