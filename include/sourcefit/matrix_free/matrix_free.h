#pragma once

#include "sourcefit/inference/inference.h"
#include "sourcefit/matrix_free/pixel_grid.h"

// The iterative solver, for data with too many degrees of freedom for the dense one.
namespace sourcefit {

/// Whether it supports the options and the equation.
bool supports_matrix_free(const Experiment& experiment, const Options& options);

/// The degrees of freedom beyond which it replaces the dense solver.
double get_max_dense_degrees_of_freedom(const Experiment& experiment, const Options& options, bool is_image);

/// The penalty of a fit on a coarser mesh, from which the next fit starts.
struct FieldWarmStart;

struct MatrixFreeTask {
  const Experiment& experiment;  ///< on linear elements
  const Observations& observations;
  const Options& options;
  const PixelGrid* grid = nullptr;
  /// Builds the observation operator, which the cosine basis does not need.
  std::function<std::shared_ptr<const ObservationOperator>()> sensors;
  bool may_refine = false;
  bool may_use_dense_solver = false;  ///< where a parametric model may explain the data
  std::shared_ptr<const FieldWarmStart> start = {};
};

struct MatrixFreeResult {
  std::optional<Inference> inference;  ///< absent if a finer mesh or the dense solver is needed
  int refinements = 0;                 ///< that are needed
  std::shared_ptr<const FieldWarmStart> start;
};

/// Selects between smooth and sharp fields, each with a level in every region.
MatrixFreeResult infer_matrix_free(const MatrixFreeTask& task, const Progress& progress = no_progress);

}  // namespace sourcefit
