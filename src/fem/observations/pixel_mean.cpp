#include "offset_rule.h"
#include "sourcefit/model/image.h"

namespace sourcefit {
namespace {

/// Returns a composite rule for the mean of the blurred u over a pixel, along one axis.
Matrix make_pixel_rule(double pitch, double blur, Index subdivisions, int order) {
  const double width = pitch / static_cast<double>(subdivisions);
  const Matrix subinterval_rule = make_gauss_hermite_rule(std::sqrt(width * width / 12 + blur * blur), order);
  Matrix rule = subinterval_rule.replicate(1, subdivisions);
  rule.row(1) /= static_cast<double>(subdivisions);
  for (Index part = 0; part < subdivisions; ++part)
    rule.row(0).segment(part * subinterval_rule.cols(), subinterval_rule.cols()).array() +=
        (double(part) + 0.5) * width - pitch / 2;
  return rule;
}

}  // namespace

ObservationOperator make_pixel_mean_operator(const Mesh& mesh, const Boundary& boundary,
                                             const Locations& centres, const Image& image) {
  constexpr Index max_subdivisions = 5;
  const Eigen::Array2d pitch = pitch_of(image);
  const Index subdivisions = std::min(image.binning, max_subdivisions);
  const double blur = image.blur * static_cast<double>(subdivisions) / pitch.minCoeff();
  const int order = blur > 1 ? 4 : blur > 0.3 ? 3 : 2;
  return make_offset_mean_operator(mesh, boundary, centres,
                                   {make_pixel_rule(pitch[0], image.blur, subdivisions, order),
                                    make_pixel_rule(pitch[1], image.blur, subdivisions, order)});
}

}  // namespace sourcefit
