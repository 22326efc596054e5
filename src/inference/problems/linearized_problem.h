#pragma once

#include "components/product_spectrum.h"
#include "forward/response_table.h"
#include "noise/noise_model.h"
#include "sourcefit/inference/inference.h"
#include "sourcefit/inference/search_options.h"

namespace sourcefit {

struct CandidateModel;
struct DenseFit;
struct SourceDictionary;
class LinearizedProblem;
using ProblemPtr = std::shared_ptr<const LinearizedProblem>;

/// In the standardised parameters.
inline constexpr double finite_difference_step = 2e-3;

/// A source's û at the observations.
struct Prediction {
  Vector values;
  Vector solution = {};  ///< of a steady problem, on the accurate space
  Vector unknowns = {};  ///< of a steady problem, with the known ones
};

/// A problem with the bad sensors that a candidate should start from in it.
struct ProblemChange {
  ProblemPtr problem;
  std::vector<int> bad_sensors;
};

/// Identifies a whitened Jacobian, under which designs are cached.
struct JacobianIdentity {
  Lazy<SourceDictionary> dictionary;
};

/// The observations as a linear function of the source, at fixed parameters and under one noise model. It is
/// immutable: each update returns another. Steady and transient problems differ only in the virtual
/// functions.
class LinearizedProblem {
 public:
  virtual ~LinearizedProblem() = default;

  const ParameterMesh& get_nodes() const { return forward->get_nodes(); }
  Index count_unknowns() const { return forward->get_unknowns().size(); }
  bool is_steady() const { return cosines.size() == 1; }
  /// Whether the source before the start is unknown too.
  bool has_unknown_past() const {
    return !is_steady() && forward->get_discretisation().pde.initial.kind == InitialState::Kind::unknown;
  }
  /// Whether the options allow a prior as the result.
  bool admits(PriorKind prior) const {
    return options.prior == PriorKind::automatic || options.prior == prior;
  }
  SpectralAxis get_space_axis() const;
  /// Nothing for a steady problem.
  std::optional<SpectralAxis> get_time_axis() const;
  /// What is added to a candidate's negative log evidence, so that it compares across noise and parameters.
  double compute_score_offset() const;

  /// The whitened response to each coefficient of a basis.
  Matrix compute_design(const TensorProductBasis& basis) const {
    return apply_histories(basis, table->apply(basis.space));
  }
  /// The hyperparameter for the log variance of a term, from a first estimate, unless fit.lambda fixes it.
  void set_amplitude(GaussianTerm& term, double variance) const;
  /// A copy in which the data or the options are changed.
  ProblemPtr modify(const std::function<void(LinearizedProblem&)>& change) const;

  /// The same as compute_design, given the table's response to the shapes of the basis.
  virtual Matrix apply_histories(const TensorProductBasis& basis, const MatrixView& responses) const = 0;
  /// The whitened response to each column of errors in the observations.
  virtual Matrix project_errors(const SparseMatrix& errors) const = 0;
  /// For each sensor, a basis of the errors that it has if it is bad, in units of their standard deviation.
  virtual SparseMatrix make_fault_errors(const std::vector<int>& sensors) const = 0;
  /// The variance at which the last columns of a design, with these relative variances, would explain all of
  /// the data.
  virtual double estimate_variance(const Design& design, const Vector& log_variances) const = 0;
  virtual Prediction predict(const BasisExpansion& source) const = 0;
  /// For each parameter, the derivative of z for each row of a source: rows of z × row_count.
  virtual std::vector<Matrix> differentiate(const BasisExpansion& source, Index row_count,
                                            bool includes_known) const = 0;
  /// The derivative of the known source by each parameter, in columns.
  virtual Matrix differentiate_known() const = 0;
  /// The fit's residuals, as the noise models need them.
  virtual Residuals compute_residuals(const DenseFit& fit) const = 0;
  /// The sensors whose fault is worth testing for this fit, in increasing order.
  virtual std::vector<int> select_suspects(const DenseFit& /*fit*/) const { return suspects; }
  /// Sets the fields of an inference that depend on the observations. `best` is its most probable model.
  virtual void describe_residuals(Inference& inference, const DenseFit& best) const = 0;

  // Updates. Each is made for a fit to this problem, and returns null if it is not needed.

  virtual ProblemPtr move_parameters(const Vector& standardized, const BasisExpansion& source) const = 0;
  virtual ProblemChange replace_noise(NoiseModel model, const DenseFit& fit) const = 0;
  /// Removes the observations that are far off, or makes their sensors suspects.
  virtual ProblemChange screen_observations(const DenseFit& fit) const = 0;
  /// Corrects the data for the error of the linear model at the fit's source. `tolerance` is in σ.
  virtual ProblemPtr correct_defect(const DenseFit& fit, double tolerance) const = 0;
  /// Whether the fit resolves so much of the projection basis that a larger one would show more.
  virtual bool is_basis_saturated(const DenseFit& /*fit*/) const { return false; }
  /// A fit of more than `max_degrees_of_freedom` is abandoned, so the basis need only show whether it has.
  virtual ProblemPtr enlarge_basis(const DenseFit& /*fit*/, double /*max_degrees_of_freedom*/) const {
    return {};
  }
  /// Adds the responses of the fit's spots to the basis, if `is_needed` or it holds those of fewer spots.
  virtual ProblemPtr enrich_basis(const DenseFit& /*fit*/, bool /*is_needed*/) const { return {}; }
  /// Replaces the cosines in space by the mesh's own modes, where it has gaps.
  virtual ProblemPtr use_mesh_modes() const { return {}; }

  const Experiment* experiment = nullptr;
  Options options;
  std::shared_ptr<const std::vector<CandidateModel>> initial_models;  ///< of a similar problem; may be null
  bool skips_adaptation = false;  ///< that problem had no use for an adaptive prior

  std::shared_ptr<const ForwardMap> forward;
  Vector parameters;  ///< standardised
  KnownSource known;
  CompatibilityConstraint constraint;
  std::shared_ptr<const Modes> modes;
  SharedPrior field_space;  ///< the modes as rows of unknowns
  std::vector<TemporalFunction> cosines = {{TemporalFunction::Kind::cosine}};  ///< by increasing frequency
  double duration = 1;
  Vector span_times = Vector::Zero(1);  ///< the middle of each span of time that has observations
  Vector capacity = {};                 ///< of a transient, on the parameter mesh
  std::shared_ptr<const ResponseTable> table;
  std::shared_ptr<const JacobianIdentity> jacobian_identity;

  std::shared_ptr<const Observations> observations;
  std::shared_ptr<const std::vector<int>> sensor_of_observation;  ///< null if each sensor has one
  std::shared_ptr<const Points> correlation_coordinates;          ///< in which the noise may be correlated
  /// Errors that persist through a log, at each observation, in units of their deviation; null where none
  /// apply.
  std::shared_ptr<const Vector> discretization_errors;
  std::shared_ptr<const Vector> position_errors;
  double relative_discretization_error = 0;  ///< of the source as a whole
  NoiseModel noise;
  double log_precision_determinant = 0;
  std::vector<int> removed_sensors;     ///< as gross outliers
  std::vector<int> suspects;            ///< the sensors that a candidate may take to be bad
  Vector element_error_variances = {};  ///< for each suspect, or empty; a residual within it is no fault
  bool are_bad_sensors_fixed = false;   ///< every candidate keeps those that it starts with
  bool is_noise_fixed = false;

  ProjectedData data;
  Hyperparameter noise_prior;  ///< of log σ²
  double level = 0;            ///< the mean observation
  double spread = 0;           ///< their standard deviation
  double source_scale = 0;     ///< the order of magnitude of ∫|f|
  bool is_linear_model_exact = true;

 protected:
  virtual std::shared_ptr<LinearizedProblem> clone() const = 0;
  /// σ is at least `min_sigma` and what the noise model knows. Its prior is uniform unless it is known.
  void set_noise_prior(double min_sigma, double variance_estimate);
};

/// The hyperparameter for a log variance. The standard deviation is a priori uniform up to about ten times
/// the estimate: sources that are narrow, or that cancel, are that much stronger than their effect suggests.
Hyperparameter make_amplitude(double variance_estimate);

}  // namespace sourcefit
