#include <Eigen/Cholesky>
#include <numbers>

#include "sourcefit/base/parallel.h"
#include "sourcefit/base/tensor_grid.h"
#include "sourcefit/inference/sparse_blocks.h"
#include "sourcefit/matrix_free/cosine_transform.h"
#include "sourcefit/matrix_free/operator.h"
#include "sourcefit/priors/fields.h"
#include "spectrum.h"

namespace sourcefit {
namespace {

/// The value of a scalar field that is constant on the mesh; otherwise NaN.
double get_constant_value(const Field& field, const Mesh& mesh) {
  if (!field) return 0;
  std::vector<int> cells(mesh.cell_count());
  std::iota(cells.begin(), cells.end(), 0);
  const Matrix values = field(cell_centres(mesh), cells);
  const bool is_constant =
      values.rows() == 1 && values.maxCoeff() - values.minCoeff() <= 1e-12 * values.cwiseAbs().maxCoeff();
  return is_constant ? values(0, 0) : std::nan("");
}

/// x + y for each pair, with x running fastest.
Vector make_outer_sum(const Vector& x, const Vector& y) {
  return (x.replicate(1, y.size()).rowwise() + y.transpose()).reshaped();
}

class CosineOperator : public MatrixFreeOperator {
 public:
  CosineOperator(std::shared_ptr<const ForwardMap> forward, PixelGrid grid)
      : forward_(std::move(forward)),
        grid_(std::move(grid)),
        pixels_(grid_.size()),
        transform_(grid_.image.columns, grid_.image.rows) {
    const Discretisation& discretisation = forward_->get_discretisation();
    build_pixel_graph();
    compute_gains(discretisation.linear.mean_diffusion, discretisation.linear.mean_reaction);
    add_regions();
    size = pixels_ + count_levels();
    known_field.setZero(pixels_);
    known_values.setConstant(std::ssize(grid_.pixel_indices),
                             get_constant_value(discretisation.pde.ambient, discretisation.get_mesh()));
  }

  Vector apply_observation(const Vector& x) const override {
    return transform_.invert(gains_.cwiseProduct(add_region_coefficients(x)))(grid_.pixel_indices);
  }
  Vector apply_observation_transpose(const Vector& values) const override {
    return add_region_transpose(gains_.cwiseProduct(transform_observations(values)));
  }
  Vector evaluate_field(const Vector& x) const override {
    return size == pixels_ ? transform_.invert(x) : transform_.invert(x.head(pixels_));
  }
  Vector apply_field_transpose(const Vector& loads) const override {
    return pad_with_levels(transform_.apply(loads));
  }

  Vector apply_data_precision(const FixedPatternNoise& noise, const Vector& x) const override {
    if (noise.weights.size() < pixels_ || (noise.weights.array() != 1).any())
      return MatrixFreeOperator::apply_data_precision(noise, x);
    return add_region_transpose(
        apply_noise_precision(noise, gains_.cwiseAbs2().cwiseProduct(add_region_coefficients(x))));
  }

  Vector apply_smooth_precision(const Penalty& penalty, const Vector& x) const override {
    return pad_with_levels(compute_precisions(penalty).cwiseProduct(x.head(pixels_)));
  }
  Vector draw_smooth_load(const Penalty& penalty, WhiteNoise& white) const override {
    return pad_with_levels(compute_precisions(penalty).cwiseSqrt().cwiseProduct(white(pixels_, 1)));
  }

  std::optional<NoiseCorrelation> fit_spectrum(Penalty& penalty, const FixedPatternNoise& noise,
                                               const Vector& x, const Vector& residuals,
                                               double min_variance) const override {
    // The observations less the levels' response, with the fitted values for the missing ones.
    const Vector rest = gains_.cwiseProduct(x.head(pixels_)) +
                        transform_observations((noise.weights.array() > 0).select(residuals, 0));
    Vector is_offset_free = (apply_noise_precision(noise, Vector::Ones(pixels_)).array() == 1).cast<double>();
    is_offset_free[0] = 0;
    const MaternFit fit =
        fit_matern_spectrum({squared_wavenumbers_, gains_.cwiseAbs2().cwiseProduct(is_offset_free),
                             rest.cwiseAbs2(), std::sqrt(volumes[0])},
                            forward_->get_nodes().diameter, min_variance);
    penalty.shape = fit.parameters.head(5);
    const Vector logarithms = compute_matern_log_spectrum(squared_wavenumbers_, 2, penalty.shape.tail(3));
    penalty.spectrum = (penalty.shape[0] - penalty.shape[1] - logarithms.array()).exp();
    penalty.spectrum[0] = 0;
    return fit.correlation;
  }

  /// The exact inverse for no mask and equal jump weights; the levels by their Schur complement.
  Preconditioner make_preconditioner(const std::shared_ptr<const FixedPatternNoise>& noise,
                                     const Penalty& penalty) const override {
    const Vector data = apply_noise_precision(*noise, gains_.cwiseAbs2());
    const Vector prior = compute_precisions(penalty);
    const Vector inverse = (data + prior).cwiseInverse();
    if (count_levels() == 0)
      return [inverse](const Matrix& loads) -> Matrix { return inverse.asDiagonal() * loads; };

    const Vector fractions = data.cwiseProduct(inverse);
    Matrix schur = compute_level_precision(penalty) * Matrix::Identity(count_levels(), count_levels());
    parallel_for(count_levels(), [&](Index level) {
      const Vector shape = transform_.apply(densities_.col(level));
      schur.col(level) +=
          densities_.transpose() * transform_.invert(fractions.cwiseProduct(prior).cwiseProduct(shape));
    });
    return [this, inverse, fractions, factor = Eigen::LDLT<Matrix>(schur)](const Matrix& loads) {
      Matrix solutions(size, loads.cols());
      for (Index column = 0; column < loads.cols(); ++column) {
        const auto load = loads.col(column).head(pixels_);
        const Vector levels =
            factor.solve(loads.col(column).tail(count_levels()) -
                         densities_.transpose() * transform_.invert(fractions.cwiseProduct(load)));
        solutions.col(column) << inverse.cwiseProduct(load) -
                                     fractions.cwiseProduct(transform_.apply(densities_ * levels)),
            levels;
      }
      return solutions;
    };
  }

  Vector compute_state(const Vector& /*x*/, const Vector& load) const override {
    return forward_->get_discretisation().linear.solve(load);
  }
  Vector apply_state_transpose(const Vector& load) const override {
    // The pixel means stand for u, since the mesh would alias the finest cosines.
    return add_region_transpose(gains_.cwiseProduct(transform_.apply(to_mesh * load)));
  }

 private:
  void build_pixel_graph() {
    const Image& image = grid_.image;
    const Eigen::Array2d pitch = pitch_of(image);
    sites = pixel_centres(image);
    volumes.setConstant(pixels_, pitch.prod());
    observed_site_count = pixels_;
    observed_volume = get_volume();
    const auto columns = static_cast<int>(image.columns);
    for (int pixel = 0; pixel < pixels_; ++pixel) {
      if ((pixel + 1) % columns > 0) graph.edges.push_back({pixel, pixel + 1});
      if (pixel + columns < pixels_) graph.edges.push_back({pixel, pixel + columns});
    }
    complete_graph();
    conductances = pitch.prod() * squared_lengths.cwiseInverse();
    const TensorGrid centres{{sites.row(0).head(columns), sites.row(1).reshaped(columns, image.rows).row(0)}};
    to_mesh = centres.interpolation(forward_->get_discretisation().get_mesh().nodes, 3);
  }

  /// A pixel's source is uniform and its observation is a mean, so the gain of a cosine is sinc² × the blur ×
  /// 1/(ak² + c), summed over its wavenumber and its first alias.
  void compute_gains(double diffusion, double reaction) {
    const Eigen::Array2d pitch = pitch_of(grid_.image);
    const auto angles = [&](int axis, int alias) -> Eigen::ArrayXd {
      const Index count = axis == 0 ? grid_.image.columns : grid_.image.rows;
      return std::numbers::pi * (Eigen::ArrayXd::LinSpaced(count, 0, 1 - 1 / double(count)) - 2 * alias);
    };
    const auto squares = [&](int axis, int alias) -> Vector {
      return (angles(axis, alias) / pitch[axis]).square();
    };
    const auto compute_transfer = [&](int axis, int alias) -> Vector {
      const Eigen::ArrayXd half = angles(axis, alias).abs().max(1e-30) / 2;
      return (half.sin() / half).square() *
             (-std::pow(grid_.image.blur, 2) / 2 * squares(axis, alias).array()).max(-100).exp();
    };
    gains_.setZero(pixels_);
    for (const int x : {0, 1}) {
      for (const int y : {0, 1}) {
        gains_.array() += (compute_transfer(0, x) * compute_transfer(1, y).transpose()).reshaped().array() /
                          (diffusion * make_outer_sum(squares(0, x), squares(1, y)).array() + reaction);
      }
    }
    squared_wavenumbers_ = make_outer_sum(squares(0, 0), squares(1, 0));
    const auto differences = [&](int axis) -> Vector {
      return (2 - 2 * angles(axis, 0).cos()) * pitch[1 - axis] / pitch[axis];
    };
    jump_energies_ = make_outer_sum(differences(0), differences(1));
  }

  void add_regions() {
    const SourcePatches& patches = forward_->get_patches();
    const Mesh& mesh = forward_->get_discretisation().get_mesh();
    in_regions.resize(pixels_, patches.region_count);
    for (Index column = 0; const Region& region : mesh.regions) {
      if (patches.region_count == 0 || region.cells.empty()) continue;
      in_regions.col(column++) =
          Vector(volumes[0] * compute_covered_fractions(grid_.image, mesh, region.cells))
              .sparseView(volumes[0], 1e-7);
    }
    for (int region = 0; region < patches.region_count; ++region) {
      if (patches.measures[region] < 0.999 * get_volume()) free_patches.push_back(region);
    }
    known_strengths.setZero(patches.count());
    densities_ = in_regions * make_selection(patches.region_count, free_patches) *
                 Vector(volumes[0] * patches.measures(free_patches)).cwiseInverse().asDiagonal();
  }

  Vector pad_with_levels(Vector coefficients) const {
    if (size == pixels_) return coefficients;
    return (Vector(size) << coefficients, Vector::Zero(count_levels())).finished();
  }

  /// The coefficients of the field and the regions together.
  Vector add_region_coefficients(const Vector& x) const {
    if (size == pixels_) return x;
    return x.head(pixels_) + transform_.apply(densities_ * x.tail(count_levels()));
  }

  /// The transpose of that.
  Vector add_region_transpose(Vector loads) const {
    if (size == pixels_) return loads;
    return (Vector(size) << loads, densities_.transpose() * transform_.invert(loads)).finished();
  }

  Vector transform_observations(const Vector& observations) const {
    Vector image = Vector::Zero(pixels_);
    for (Index observation = 0; observation < observations.size(); ++observation)
      image[grid_.pixel_indices[observation]] = observations[observation];
    return transform_.apply(image);
  }

  /// Times P. The offsets of the columns lie in the cosines that are constant along y, and so for the rows.
  Vector apply_noise_precision(const FixedPatternNoise& noise, Vector coefficients) const {
    Eigen::Map<Matrix> grid(coefficients.data(), grid_.image.columns, grid_.image.rows);
    const Eigen::Array2d variances =
        noise.offset_variances * Eigen::Array2d(double(grid.cols()), double(grid.rows()));
    grid.col(0).tail(grid.rows() - 1) /= 1 + variances[0];
    grid.row(0).tail(grid.cols() - 1) /= 1 + variances[1];
    grid(0, 0) /= 1 + variances.sum();
    return coefficients;
  }

  /// Of each cosine. The jumps take the geometric mean of their weights.
  Vector compute_precisions(const Penalty& penalty) const {
    const double ridge = penalty.ridge / double(pixels_);
    if (penalty.jump_weights.size() > 0)
      return ridge +
             penalty.strength * std::exp(penalty.jump_weights.array().log().mean()) * jump_energies_.array();
    if (penalty.spectrum.size() > 0) return ridge + penalty.spectrum.array();
    return ridge + penalty.strength * volumes[0] * squared_wavenumbers_.array().square();
  }

  std::shared_ptr<const ForwardMap> forward_;
  PixelGrid grid_;
  Index pixels_;
  CosineTransform transform_;
  Vector gains_;
  Vector squared_wavenumbers_;
  Vector jump_energies_;    ///< Σ conductance·jump² of each cosine
  SparseMatrix densities_;  ///< pixels × free patches
};

/// The preconditioner ignores the mask, and converges slowly for a wide gap.
bool has_wide_gaps(const PixelGrid& grid, const Vector& weights) {
  constexpr Index max_gap = 7;
  Eigen::ArrayXXi is_observed = Eigen::ArrayXXi::Zero(grid.image.columns, grid.image.rows);
  for (Index observation = 0; observation < weights.size(); ++observation)
    is_observed.data()[grid.pixel_indices[observation]] = weights[observation] > 0 ? 1 : 0;
  for (Index row = 0; row + max_gap < is_observed.cols(); ++row) {
    for (Index column = 0; column + max_gap < is_observed.rows(); ++column) {
      if (!is_observed.block<max_gap + 1, max_gap + 1>(column, row).any()) return true;
    }
  }
  return false;
}

}  // namespace

bool is_cosine_diagonal(const Discretisation& discretisation, const PixelGrid& grid, const Vector& weights) {
  const Mesh& mesh = discretisation.get_mesh();
  const Pde& pde = discretisation.pde;
  const auto is_insulated = [&](int condition) {
    return pde.conditions[condition].type == BoundaryType::insulated;
  };
  const double area = (grid.image.upper - grid.image.lower).prod();
  const double min_weight = (weights.array() > 0).select(weights, 1).minCoeff();
  return grid.are_means && grid.covers(mesh) && !mesh.axisymmetric && !pde.velocity && pde.sources.empty() &&
         std::abs(discretisation.get_geometry().volumes.sum() / area - 1) < 1e-9 &&
         std::ranges::all_of(pde.condition_of_facet, is_insulated) &&
         // A slit takes no area away, but adds to the boundary.
         std::ranges::all_of(pde.boundary.facets.reshaped(),
                             [&](int node) {
                               const Eigen::Array2d inside =
                                   (mesh.nodes.col(node) - grid.image.lower)
                                       .cwiseMin(grid.image.upper - mesh.nodes.col(node));
                               return (inside < 1e-6 * pitch_of(grid.image)).any();
                             }) &&
         get_constant_value(pde.diffusion, mesh) > 0 && get_constant_value(pde.reaction, mesh) > 0 &&
         !std::isnan(get_constant_value(pde.ambient, mesh)) && weights.maxCoeff() < 1.5 * min_weight &&
         !has_wide_gaps(grid, weights);
}

std::shared_ptr<const MatrixFreeOperator> make_cosine_operator(std::shared_ptr<const ForwardMap> forward,
                                                               PixelGrid grid) {
  return std::make_shared<const CosineOperator>(std::move(forward), std::move(grid));
}

}  // namespace sourcefit
