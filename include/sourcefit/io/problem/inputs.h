#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/model/data.h"
#include "sourcefit/model/pde.h"

namespace sourcefit {

/// What a problem's files hold.
struct Inputs {
  Mesh mesh;                         ///< read, or made from the box, the outline or the measurements
  std::optional<Data> measurements;  ///< absent when they are to be sampled from the truth
  std::vector<std::string> notes;    ///< what was done to the input, such as a map projection
};

Inputs load_inputs(const Problem& problem);

/// The problem with what its readings settle: its point sources in the mesh's coordinates, and its start.
Problem settled_by(const Data& measurements, Problem problem);

/// The problem's equation and boundary conditions on the loaded mesh or a refinement of it, at the given
/// values of its uncertain parameters or else at what they are about.
Pde bind_equation(const Problem& problem, const std::shared_ptr<const Mesh>& mesh, Vector parameters = {});

/// The problem must outlive it.
Model model_of(const Problem& problem, std::shared_ptr<const Mesh> mesh);

Options options_of(const Problem& problem);

/// The true source on such a mesh; empty when the problem states none.
Field bind_truth(const Problem& problem, const std::shared_ptr<const Mesh>& mesh);
FieldInTime bind_truth_in_time(const Problem& problem, const std::shared_ptr<const Mesh>& mesh);

}  // namespace sourcefit
