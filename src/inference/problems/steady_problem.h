#pragma once

#include "forward/data_projection.h"
#include "linearized_problem.h"

namespace sourcefit {

/// A projected Jacobian with the modes that it resolves. It does not depend on the observed values.
struct SteadyJacobian {
  /// The modes of an `earlier` one on the same nodes are reused, unless the basis has outgrown them.
  SteadyJacobian(DataProjection data_projection, bool on_mesh_modes, const SteadyJacobian* earlier);

  DataProjection projection;
  bool uses_mesh_modes;
  Index row_count_of_modes;  ///< the size of the basis that they were made for
  std::shared_ptr<const Modes> modes;
  SharedPrior field_space;
  std::optional<ResponseTable> table;
  JacobianIdentity identity;
};

/// One steady frame. Its observations are projected on a basis, whose Jacobian J may be approximate. So the
/// data are z = J·v + project(y − u(v)), with u(v) the accurate solution for the latest source v.
class SteadyProblem final : public LinearizedProblem {
 public:
  /// `earlier` is reused if it suits the observations; otherwise a basis of its size spans `spots` too.
  SteadyProblem(const Experiment& of_frame, const Observations& frame, const Options& fit_options,
                const std::shared_ptr<const SteadyJacobian>& earlier,
                const std::vector<ParametricSource>& spots);

  const std::shared_ptr<const SteadyJacobian>& get_jacobian() const { return jacobian_; }

  Matrix apply_histories(const TensorProductBasis& basis, const MatrixView& responses) const override;
  Matrix project_errors(const SparseMatrix& errors) const override {
    return get_projection().project(errors);
  }
  SparseMatrix make_fault_errors(const std::vector<int>& sensors) const override;
  double estimate_variance(const Design& design, const Vector& log_variances) const override;
  Prediction predict(const BasisExpansion& source) const override;
  std::vector<Matrix> differentiate(const BasisExpansion& source, Index row_count,
                                    bool includes_known) const override;
  Matrix differentiate_known() const override;
  Residuals compute_residuals(const DenseFit& fit) const override;
  void describe_residuals(Inference& inference, const DenseFit& best) const override;

  ProblemPtr move_parameters(const Vector& standardized, const BasisExpansion& source) const override;
  ProblemChange replace_noise(NoiseModel model, const DenseFit& fit) const override;
  ProblemChange screen_observations(const DenseFit& fit) const override;
  ProblemPtr correct_defect(const DenseFit& fit, double tolerance) const override;
  bool is_basis_saturated(const DenseFit& fit) const override;
  ProblemPtr enlarge_basis(const DenseFit& fit, double max_degrees_of_freedom) const override;
  ProblemPtr enrich_basis(const DenseFit& fit, bool is_needed) const override;
  ProblemPtr use_mesh_modes() const override;

 private:
  std::shared_ptr<LinearizedProblem> clone() const override { return std::make_shared<SteadyProblem>(*this); }
  /// A copy whose latest source is the fit's, before its data are updated.
  std::shared_ptr<SteadyProblem> copy_at(const DenseFit& fit) const;
  const DataProjection& get_projection() const { return jacobian_->projection; }
  Index count_used_observations() const;
  Index get_max_basis_size() const;
  Vector evaluate_unknowns(const BasisExpansion& source) const;
  Prediction solve_forward(Vector unknowns) const;
  bool has_exact_leverage() const;
  Vector compute_one_minus_leverage(const DenseFit& fit) const;
  Vector estimate_element_errors(const std::vector<int>& sensors) const;

  // These change a copy while it is built. Each ends by calling the next.
  void perturb_parameters();
  void plan_basis_size(Index size);
  void plan_spot_responses(const std::vector<ParametricSource>& spots);
  void rebuild_projection();
  /// Only the new basis vectors cost solves.
  void extend_projection();
  void set_jacobian(std::shared_ptr<const SteadyJacobian> jacobian);
  void update_data();
  /// Repeats the correction with the fit's hyperparameters held. Returns whether it converges.
  bool accelerate_correction(const DenseFit& fit, double tolerance);

  BasisPlan plan_;
  std::shared_ptr<const SteadyJacobian> jacobian_;
  std::vector<std::shared_ptr<const ForwardMap>>
      perturbed_;  ///< a finite-difference step along each parameter
  std::shared_ptr<const Prediction> latest_;
  std::size_t spanned_spot_count_ = 0;
  int correction_count_ = 0;  ///< on this Jacobian
  int far_correction_count_ = 0;
  int noise_increase_count_ = 0;  ///< of the residual orthogonal to this basis
};

}  // namespace sourcefit
