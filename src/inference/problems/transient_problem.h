#pragma once

#include "forward/step_response_operator.h"
#include "linearized_problem.h"

namespace sourcefit {

/// The step responses at one value of the parameters.
struct TransientJacobian {
  /// With `base`, it takes the same time steps, so that the difference of the two is smooth.
  TransientJacobian(std::shared_ptr<const ForwardMap> forward, const TimeSeries& series,
                    const Timeline& timeline, const SharedPrior& field_space,
                    const StepResponseOperator* base = nullptr)
      : responses(std::move(forward), series, timeline, base),
        table(responses.get_forward()->get_nodes(), responses.get_table(), field_space) {}

  StepResponseOperator responses;
  ResponseTable table;
};

/// A log. Its observations are means over spans of time, and its Jacobian is a convolution with step
/// responses.
class TransientProblem final : public LinearizedProblem {
 public:
  TransientProblem(const Experiment& of_log, const TimeSeries& series, const Options& fit_options);

  Matrix apply_histories(const TensorProductBasis& basis, const MatrixView& responses) const override;
  Matrix project_errors(const SparseMatrix& errors) const override { return *whitener_ * errors; }
  SparseMatrix make_fault_errors(const std::vector<int>& sensors) const override;
  double estimate_variance(const Design& design, const Vector& log_variances) const override;
  Prediction predict(const BasisExpansion& source) const override;
  std::vector<Matrix> differentiate(const BasisExpansion& source, Index row_count,
                                    bool includes_known) const override;
  Matrix differentiate_known() const override;
  Residuals compute_residuals(const DenseFit& fit) const override;
  std::vector<int> select_suspects(const DenseFit& fit) const override;
  void describe_residuals(Inference& inference, const DenseFit& best) const override;

  ProblemPtr move_parameters(const Vector& standardized, const BasisExpansion& source) const override;
  ProblemChange replace_noise(NoiseModel model, const DenseFit& fit) const override;
  ProblemChange screen_observations(const DenseFit& fit) const override;
  /// The convolution is exact. What depends on the source is the error of uncertain sensor positions.
  ProblemPtr correct_defect(const DenseFit& fit, double tolerance) const override;

 private:
  std::shared_ptr<LinearizedProblem> clone() const override {
    return std::make_shared<TransientProblem>(*this);
  }
  const StepResponseOperator& get_responses() const { return jacobian_->responses; }
  Matrix whiten(const Matrix& values) const;
  /// The convolution weights of each history side by side: lags × (spans · histories).
  Matrix compute_history_weights(const TensorProductBasis& basis, const Timeline& timeline) const;
  /// Each row of a source at the sensors: (sensors · spans) × row_count, with the sensors running fastest.
  Matrix convolve(const ResponseTable& responses, const BasisExpansion& source, Index row_count,
                  const Timeline& timeline) const;
  /// The observations' entries of each column of such a table.
  Matrix gather_entries(const Matrix& by_sensor_and_span) const;
  /// û, and the sensors' persistent errors, at every sensor and time of the log.
  std::pair<Matrix, Matrix> predict_series(const DenseFit& fit) const;
  /// A log is represented by a few equally spaced observations, each with the noise of a mean over its
  /// interval.
  FurtherSensors describe_further_sensors(const Inference& inference) const;

  // These change a copy while it is built.
  void set_parameters(const Vector& standardized, bool keeps_base);
  void set_bins(std::shared_ptr<const Mask> removed);
  void update_data();

  const TimeSeries* series_;
  std::shared_ptr<const Mask> removed_;  ///< single observations: sensors × times
  std::shared_ptr<const BinnedObservations> bins_;
  std::shared_ptr<const TransientJacobian> jacobian_;
  /// Finite differences by the parameters are taken at `base_`, which small steps leave where it is.
  std::shared_ptr<const TransientJacobian> base_;
  Vector base_parameters_;
  std::vector<std::shared_ptr<const TransientJacobian>> perturbed_;
  std::shared_ptr<const std::vector<Matrix>> cosine_weights_;
  using RowMajorSparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  std::shared_ptr<const RowMajorSparse> whitener_;
  std::shared_ptr<const Vector> whitening_scales_;  ///< its diagonal; empty if it has other entries
  int correction_count_ = 0;
};

}  // namespace sourcefit
