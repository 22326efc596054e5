#include <algorithm>
#include <cmath>
#include <numbers>

#include "sourcefit/base/parallel.h"
#include "sourcefit/base/tensor_grid.h"
#include "sourcefit/priors/modes.h"

namespace sourcefit {
namespace {

constexpr double padding = 0.25;           // on each side, as a fraction of the largest extent
constexpr double nyquist_fraction = 0.55;  // shorter waves are badly interpolated from the grid
constexpr Index rows_per_task = 16;

/// Treats each row as a tensor whose first axis varies fastest, and multiplies it by one of `tables` along
/// each axis.
Matrix apply_tensor_transform(Matrix rows, const std::vector<Matrix>& tables, Transposed transposed) {
  Index inner = rows.rows();
  const Index row_count = rows.rows();
  for (const Matrix& table : tables) {
    const Index from = transposed == Transposed::right ? table.cols() : table.rows();
    const Index to = table.size() / from;
    const Index outer = rows.size() / (inner * from);
    Matrix result(row_count, inner * to * outer / row_count);
    for (Index slab = 0; slab < outer; ++slab) {
      multiply(Eigen::Map<const Matrix>(rows.data() + slab * inner * from, inner, from), table,
               Eigen::Map<Matrix>(result.data() + slab * inner * to, inner, to), transposed);
    }
    rows = std::move(result);
    inner *= to;
  }
  return rows;
}

class CosineModes : public Modes {
 public:
  CosineModes(const ParameterMesh& nodes, const TensorGrid& grid) {
    dimension = grid.dimension();
    sites.resize(dimension, grid.size());
    for (Index site = 0; site < grid.size(); ++site) sites.col(site) = grid.position(site);
    site_volumes = grid.interpolation(nodes.positions) * nodes.volumes;
    sites_to_nodes = grid.interpolation(nodes.positions, dimension < 3 ? 3 : 1);
    nodes_to_sites = sites_to_nodes.transpose();

    double max_extent = 0;
    double step = 0;
    for (const Vector& knots : grid.knots) {
      max_extent = std::max(max_extent, knots.maxCoeff() - knots[0]);
      step = std::max(step, knots[1] - knots[0]);
    }
    const double max_wavenumber = nyquist_fraction * std::numbers::pi / step;
    TensorGrid frequencies;
    for (const Vector& knots : grid.knots) {
      const double fundamental_wavenumber =
          std::numbers::pi / (knots.maxCoeff() - knots[0] + 2 * padding * max_extent);
      volume *= std::numbers::pi / fundamental_wavenumber;
      const auto count = static_cast<Index>(max_wavenumber / fundamental_wavenumber + 1e-3) + 1;
      frequencies.knots.emplace_back(fundamental_wavenumber *
                                     Vector::LinSpaced(count, 0, static_cast<double>(count - 1)));
      const Vector offsets = knots.array() - knots[0] + padding * max_extent;
      Matrix table = std::numbers::sqrt2 * (offsets * frequencies.knots.back().transpose()).array().cos();
      table.col(0).setOnes();
      tables_.push_back(std::move(table));
    }
    tensor_size_ = frequencies.size();
    Vector wavenumbers(tensor_size_);
    for (Index mode = 0; mode < tensor_size_; ++mode) {
      wavenumbers[mode] = frequencies.position(mode).norm();
      if (wavenumbers[mode] <= 1.0001 * max_wavenumber) modes_.push_back(mode);
    }
    // Rounded, so that equal wavenumbers keep their order in any unit.
    std::ranges::stable_sort(
        modes_, {}, [&](Index mode) { return std::lround(1e5 * wavenumbers[mode] / max_wavenumber); });
    squared_wavenumbers = wavenumbers(modes_).cwiseAbs2();
  }

  Matrix synthesise(const Matrix& coefficients) const override {
    Matrix result(coefficients.rows(), sites.cols());
    parallel_blocks(coefficients.rows(), rows_per_task, [&](Index begin, Index count) {
      result.middleRows(begin, count) = synthesise_block(coefficients.middleRows(begin, count));
    });
    return result;
  }

  Matrix analyse(const Matrix& loads) const override {
    Matrix result(loads.rows(), size());
    parallel_blocks(loads.rows(), rows_per_task, [&](Index begin, Index count) {
      const Matrix tensor =
          apply_tensor_transform(loads.middleRows(begin, count), tables_, Transposed::neither);
      for (Index mode = 0; mode < size(); ++mode)
        result.col(mode).segment(begin, count) = tensor.col(modes_[mode]);
    });
    return result;
  }

  Vector compute_sum_of_squares(const Matrix& coefficients) const override {
    Matrix sums(sites.cols(), (coefficients.rows() + rows_per_task - 1) / rows_per_task);
    parallel_blocks(coefficients.rows(), rows_per_task, [&](Index begin, Index count) {
      sums.col(begin / rows_per_task) =
          synthesise_block(coefficients.middleRows(begin, count)).colwise().squaredNorm();
    });
    return sums.rowwise().sum();
  }

 private:
  Matrix synthesise_block(const MatrixView& coefficients) const {
    Matrix tensor = Matrix::Zero(coefficients.rows(), tensor_size_);
    for (Index mode = 0; mode < coefficients.cols(); ++mode)
      tensor.col(modes_[mode]) = coefficients.col(mode);
    return apply_tensor_transform(std::move(tensor), tables_, Transposed::right);
  }

  std::vector<Matrix> tables_;  ///< for each axis, knots × frequencies
  std::vector<Index> modes_;    ///< indices into the full tensor of frequencies
  Index tensor_size_ = 1;
};

}  // namespace

std::shared_ptr<const Modes> make_cosine_modes(const ParameterMesh& nodes, Index site_count) {
  return std::make_shared<const CosineModes>(nodes, uniform_grid(nodes.positions, site_count));
}

Vector Modes::average_at_sites(const Vector& field) const {
  const SparseMatrix weights = sites_to_nodes.cwiseAbs();
  return (weights * field).cwiseQuotient((weights * Vector::Ones(field.size())).cwiseMax(1e-300));
}

}  // namespace sourcefit
