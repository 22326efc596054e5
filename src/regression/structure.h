#pragma once

#include <vector>

#include "sourcefit/base/types.h"

// Whether rows that lie close together have residuals alike, which independent noise does not.
namespace sourcefit {

struct Likeness {
  double covariance = 0;  ///< of the residuals of such rows
  double z = 0;           ///< the same in standard errors, which hold for noise of any size and tails
};

/// Among runs of the rows in the order of x, at the length of run where it is surest.
Likeness likeness_along(const Vector& x, const Vector& residuals);

/// The same among squares in the plane of two scaled inputs.
Likeness likeness_across(const Eigen::Matrix2Xf& points, const Vector& residuals);

/// Between each of the first rows and its nearest neighbour among the points.
Likeness likeness_of_neighbours(const Eigen::MatrixXf& points, const Vector& residuals);

}  // namespace sourcefit
