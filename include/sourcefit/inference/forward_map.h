#pragma once

#include <memory>

#include "sourcefit/fem/coarse_space.h"
#include "sourcefit/fem/discretisation.h"
#include "sourcefit/fem/observation_operator.h"
#include "sourcefit/fem/patches.h"
#include "sourcefit/inference/posterior.h"
#include "sourcefit/priors/parameter_mesh.h"

namespace sourcefit {

/// A contiguous range of indices.
struct Block {
  Index first = 0;
  Index size = 0;

  Index end() const { return first + size; }
  auto indices() const { return Eigen::seqN(first, size); }
};

/// The layout of the vector v of unknowns.
struct Unknowns {
  Block nodes;       ///< f at the nodes of the parameter mesh
  Block patches;     ///< the strength of each region and each stated source
  Block boundary;    ///< u at the nodes of the unknown boundary
  Block levels;      ///< the mean of u on each floating subdomain
  Block parameters;  ///< their changes from the linearisation point, in prior standard deviations

  Index size() const { return parameters.end(); }
};

/// The discretisation of the Jacobian: the coarse space, linear elements, or the highest-order elements.
enum class Fidelity { coarse, linear, accurate };

/// Linear functionals of the observations y, one a row: fields·BᵀP·y + coefficients·(P·y)(singles). The
/// fields are on the parameter mesh, and B evaluates them at the sensors.
struct ProjectionBasis {
  Matrix fields;
  std::vector<int> singles;
  Matrix coefficients;
};

/// The map from the unknowns to u and to the observations, and its adjoint.
class ForwardMap {
 public:
  ForwardMap(std::shared_ptr<const Discretisation> discretisation,
             std::shared_ptr<const ObservationOperator> sensors, Index parameter_count = 0);

  /// The same equation with point sensors at other positions.
  std::shared_ptr<const ForwardMap> replace_sensors(Locations positions) const {
    return std::make_shared<const ForwardMap>(
        discretisation_,
        std::make_shared<const ObservationOperator>(make_point_operator(std::move(positions))),
        unknowns_.parameters.size);
  }

  /// Whether f is represented on the nodes of a mesh of that size, and not on a coarse grid.
  static bool uses_mesh_nodes(int dimension, Index node_count);

  const Discretisation& get_discretisation() const { return *discretisation_; }
  const ObservationOperator& get_sensors() const { return *sensors_; }
  const ParameterMesh& get_nodes() const { return nodes_; }
  const SourcePatches& get_patches() const { return patches_; }
  const Unknowns& get_unknowns() const { return unknowns_; }
  const CompatibilityConstraint& get_constraint() const { return constraint_; }
  const std::vector<int>& get_subdomain_indices() const { return subdomain_indices_; }
  /// The nodes of the parameter mesh whose boundary values are estimated.
  const std::vector<int>& get_unknown_boundary() const { return unknown_boundary_; }
  /// Whether the only region is the whole mesh.
  bool is_one_region() const {
    return patches_.region_count == 1 && patches_.measures[0] > 0.999 * nodes_.volumes.sum();
  }
  /// The order of magnitude of u for a unit f: 1/(a/L² + c).
  double compute_response_scale() const;

  /// u on the highest-order space.
  Vector solve(const Vector& unknowns) const;
  Vector apply_observation(const Vector& u) const {
    return sensors_->apply(*discretisation_->get_highest_order_equation().space, u);
  }
  /// The change of the observations with each row of unknowns.
  Matrix apply_jacobian(const Matrix& unknowns) const;
  /// The change of u with each row, by the coarse equation and without the floating subdomains' levels.
  Matrix solve_on_parameter_mesh(const Matrix& unknowns) const;
  /// The derivatives of the basis's functionals by the unknowns: the adjoint of `apply_jacobian`.
  Matrix compute_sensitivities(const ProjectionBasis& basis, const Precision& precision,
                               Fidelity fidelity) const;
  /// The loads of some rows of unknowns on the highest-order space, and the transpose of that.
  Matrix assemble_loads(const Matrix& unknowns) const {
    return assemble_loads(get_level(Fidelity::accurate), unknowns);
  }
  Matrix apply_load_transpose(const Matrix& adjoints) const {
    return apply_load_transpose(get_level(Fidelity::accurate), adjoints);
  }

  /// The highest fidelity whose cost is small for that number of observations.
  Fidelity choose_fidelity(Index observations) const;
  /// The next higher fidelity that differs; `accurate` if none does.
  Fidelity get_next_fidelity(Fidelity fidelity) const;

  /// B, Bᵀ and fields·BᵀPB on the parameter mesh.
  Vector observe_field(const Vector& field) const;
  Vector apply_observation_transpose(const Vector& values) const;
  SparseMatrix apply_observation_transpose(const SparseMatrix& values) const;
  Matrix apply_observation_gram(const Matrix& fields, const Precision& precision) const;
  /// (∇u, ∇v) on the parameter mesh.
  SparseMatrix assemble_stiffness() const;

  /// unknowns × nodes of the parameter mesh: f, with the patches as densities.
  const SparseMatrix& get_readout() const { return readout_; }
  /// The same on the nodes of the mesh, for each row of unknowns.
  Matrix evaluate_source_on_mesh(const Matrix& unknowns) const;
  Vector prolong_to_mesh(const Vector& field) const { return coarse_space_.prolongation.transpose() * field; }
  /// The integrals of a field on the mesh against the basis functions of the parameter mesh.
  Vector assemble_coarse_load(const Vector& field_on_mesh) const;
  /// The functionals of the unknowns that integrate f over some regions.
  Matrix make_region_functionals(Block regions) const;

 private:
  /// A space on which the equation is solved, with the loads of the unknowns on it.
  struct FidelityLevel {
    const InverseOperator* inverse = nullptr;
    const Space* space = nullptr;        ///< null on the parameter mesh
    const SparseMatrix* mass = nullptr;  ///< its unknowns × nodes
    SparseMatrix others = {};            ///< its unknowns × patches and boundary values
  };

  void build_parameter_mesh();
  void make_fidelity_levels();
  void make_coarse_inverse();
  void build_constraint();
  const FidelityLevel& get_level(Fidelity fidelity) const {
    return fidelity_levels_[static_cast<int>(fidelity)];
  }
  Matrix assemble_loads(const FidelityLevel& level, const Matrix& unknowns) const;
  Matrix apply_load_transpose(const FidelityLevel& level, const Matrix& adjoints) const;
  /// Maps rows of fields on the parameter mesh to their loads BᵀPB·field on `level`.
  std::function<Matrix(const MatrixView&)> make_gram_operator(const FidelityLevel& level,
                                                              const Precision& precision) const;
  bool is_coarse() const { return nodes_.count() < discretisation_->get_mesh().node_count(); }

  std::shared_ptr<const Discretisation> discretisation_;
  std::shared_ptr<const ObservationOperator> sensors_;
  SourcePatches patches_;
  CoarseSpace coarse_space_;
  ParameterMesh nodes_;
  std::vector<int> subdomain_indices_;
  std::vector<int> unknown_boundary_;
  Unknowns unknowns_;
  SparseMatrix embedding_;   ///< of the linear elements in the accurate space
  SparseMatrix mixed_mass_;  ///< of those two; empty if they are one
  InverseOperator coarse_inverse_;
  std::array<FidelityLevel, 3> fidelity_levels_;
  CompatibilityConstraint constraint_;
  SparseMatrix readout_;
};

}  // namespace sourcefit
