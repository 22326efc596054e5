#pragma once

#include <functional>
#include <memory>

#include "sourcefit/inference/forward_map.h"
#include "sourcefit/matrix_free/fixed_pattern_noise.h"
#include "sourcefit/priors/jumps.h"

namespace sourcefit {

/// The prior of the field, as its precision times σ².
struct Penalty {
  double strength = 1;       ///< of ∫(Δf)², or of the jumps
  double ridge = 0;          ///< the weight of the mean of f², which is small and makes the prior proper
  double boundary = 0;       ///< of the values on an unknown boundary: σ² over the observations' variance
  Vector jump_weights = {};  ///< of each jump; empty for a smooth field
  Vector spectrum = {};      ///< of each cosine of a Matérn field; it replaces `strength`
  Vector shape = {};         ///< that field's hyperparameters
  double third_order_weight = 0;  ///< on a mesh: the weight of ∫|∇Δf|² relative to ∫(Δf)²
};

/// Noise that a camera has smoothed over a pixel or two. At longer wavelengths it is white.
struct NoiseCorrelation {
  double gain = 1;    ///< the variance of that white noise over that of a pixel
  double length = 0;  ///< over which the correlation falls to a half
};

/// The observations and the source as linear functions of unknowns x, with no dense matrix between them. The
/// source is a field at some sites, plus patches; the last unknowns are the strengths of the free patches.
class MatrixFreeOperator {
 public:
  /// Approximates the inverse of the posterior's precision, for each column.
  using Preconditioner = std::function<Matrix(const Matrix& loads)>;

  virtual ~MatrixFreeOperator() = default;

  Index count_levels() const { return std::ssize(free_patches); }
  double get_volume() const { return volumes.sum(); }
  /// A strength has ten times the prior standard deviation that the ridge gives the field's integral.
  double compute_level_precision(const Penalty& penalty) const {
    return penalty.ridge / std::pow(10 * get_volume(), 2);
  }

  /// A·x, and Aᵀ·values.
  virtual Vector apply_observation(const Vector& x) const = 0;
  virtual Vector apply_observation_transpose(const Vector& values) const = 0;
  /// The field at the sites, and the transpose of that.
  virtual Vector evaluate_field(const Vector& x) const = 0;
  virtual Vector apply_field_transpose(const Vector& loads) const = 0;
  /// AᵀPA·x.
  virtual Vector apply_data_precision(const FixedPatternNoise& noise, const Vector& x) const {
    return apply_observation_transpose(noise.apply_precision(apply_observation(x)));
  }

  /// The precision of a smooth field, with its ridge, times x; and a draw with that matrix as its covariance.
  virtual Vector apply_smooth_precision(const Penalty& penalty, const Vector& x) const = 0;
  virtual Vector draw_smooth_load(const Penalty& penalty, WhiteNoise& white) const = 0;
  /// Fits the spectrum of a smooth field to x and its residuals. Nothing if this operator cannot.
  virtual std::optional<NoiseCorrelation> fit_spectrum(Penalty& /*penalty*/,
                                                       const FixedPatternNoise& /*noise*/,
                                                       const Vector& /*x*/, const Vector& /*residuals*/,
                                                       double /*min_variance*/) const {
    return std::nullopt;
  }
  /// The precision of the unknown boundary's values, likewise, if there are any.
  virtual void add_boundary_precision(const Penalty& /*penalty*/, const Vector& /*x*/,
                                      Vector& /*product*/) const {}
  virtual void add_boundary_draw(const Penalty& /*penalty*/, WhiteNoise& /*white*/, Vector& /*draw*/) const {}

  virtual Preconditioner make_preconditioner(const std::shared_ptr<const FixedPatternNoise>& noise,
                                             const Penalty& penalty) const = 0;

  /// u at the nodes of the mesh, given x and the load of its source.
  virtual Vector compute_state(const Vector& x, const Vector& load) const = 0;
  /// The transpose of the derivative of that u by x, applied to a load at the nodes.
  virtual Vector apply_state_transpose(const Vector& load) const = 0;
  /// The root mean square interpolation error of u; 0 if the operator does not use the mesh.
  virtual double estimate_element_error(const Vector& /*x*/) const { return 0; }

  Index size = 0;
  Index batch_size = 1;  ///< the number of loads that the preconditioner solves together
  Points sites;
  Vector volumes;
  Index observed_site_count = 0;  ///< those in the support of some observation
  double observed_volume = 0;
  JumpGraph graph;
  Vector conductances;  ///< ∫|∇f|² = Σ conductance·jump²
  Vector squared_lengths;
  SparseMatrix to_mesh;     ///< sites × nodes
  SparseMatrix in_regions;  ///< sites × regions: the volume of each in each
  std::vector<int> free_patches;
  Vector known_strengths;  ///< of all the patches
  Vector known_field;      ///< at x = 0
  Vector known_values;     ///< likewise

 protected:
  /// Completes the graph, once it has its edges.
  void complete_graph();
};

/// Whether the cosine transform diagonalises the operator: the pixels tile a rectangle with constant
/// coefficients and a homogeneous Neumann boundary, and the mask has no wide gap.
bool is_cosine_diagonal(const Discretisation& discretisation, const PixelGrid& grid, const Vector& weights);

/// The field is constant in each pixel, and its unknowns are the coefficients of cosines.
std::shared_ptr<const MatrixFreeOperator> make_cosine_operator(std::shared_ptr<const ForwardMap> forward,
                                                               PixelGrid grid);

/// On any mesh of linear elements. The unknowns are u at the nodes, of which f is a sparse function, so no
/// equation is solved.
std::shared_ptr<const MatrixFreeOperator> make_mesh_operator(std::shared_ptr<const ForwardMap> forward,
                                                             const ObservationOperator& sensors);

}  // namespace sourcefit
