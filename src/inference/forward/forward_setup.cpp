// The construction of a ForwardMap.
#include <array>
#include <cmath>

#include "sourcefit/inference/forward_map.h"
#include "sourcefit/inference/sparse_blocks.h"

namespace sourcefit {
namespace {

/// By dimension: the size of a coarse space. A mesh with under twice as many nodes is used as it is.
constexpr std::array<Index, 4> coarse_size{0, 2'000, 10'000, 8'000};

CoarseSpace make_parameter_space(const Mesh& mesh) {
  if (ForwardMap::uses_mesh_nodes(mesh.dimension(), mesh.node_count()))
    return build_identity_space(mesh.nodes);
  return build_coarse_space(mesh.nodes, mesh.cells, coarse_size[mesh.dimension()]);
}

Vector compute_mean_neighbour_distances(const Points& positions, const SparseMatrix& mass) {
  Vector distances(positions.cols());
  for (Index node = 0; node < positions.cols(); ++node) {
    double sum = 0;
    double weight = 0;
    for (SparseMatrix::InnerIterator entry(mass, node); entry; ++entry) {
      if (entry.row() == node) continue;
      sum += entry.value() * (positions.col(entry.row()) - positions.col(node)).norm();
      weight += entry.value();
    }
    distances[node] = sum / weight;
  }
  return distances;
}

}  // namespace

bool ForwardMap::uses_mesh_nodes(int dimension, Index node_count) {
  return node_count <= 2 * coarse_size[dimension];
}

ForwardMap::ForwardMap(std::shared_ptr<const Discretisation> discretisation,
                       std::shared_ptr<const ObservationOperator> sensors, Index parameter_count)
    : discretisation_(std::move(discretisation)),
      sensors_(std::move(sensors)),
      patches_(*discretisation_),
      coarse_space_(make_parameter_space(discretisation_->get_mesh())),
      embedding_(assemble_linear_embedding(*discretisation_->get_highest_order_equation().space)) {
  build_parameter_mesh();
  unknowns_.nodes = {0, nodes_.count()};
  unknowns_.patches = {unknowns_.nodes.end(), patches_.count()};
  unknowns_.boundary = {unknowns_.patches.end(), std::ssize(unknown_boundary_)};
  unknowns_.levels = {unknowns_.boundary.end(),
                      std::ssize(discretisation_->linear.inverse.get_floating_subdomains())};
  unknowns_.parameters = {unknowns_.levels.end(), parameter_count};
  make_fidelity_levels();
  build_constraint();
  const SparseMatrix densities = nodes_.volumes.cwiseInverse().asDiagonal() *
                                 get_level(Fidelity::coarse).others.leftCols(patches_.count());
  readout_ = make_selection(unknowns_.size(), unknowns_.nodes) +
             make_selection(unknowns_.size(), unknowns_.patches) * SparseMatrix(densities.transpose());
}

void ForwardMap::build_parameter_mesh() {
  const Geometry& geometry = discretisation_->get_geometry();
  nodes_.positions = coarse_space_.positions;
  nodes_.volumes = coarse_space_.prolongation * geometry.volumes;
  nodes_.mass = coarse_space_.compute_galerkin_product(geometry.mass, *geometry.linear);
  nodes_.spacing = compute_mean_neighbour_distances(nodes_.positions, nodes_.mass);
  nodes_.dimension = geometry.mesh->dimension();
  nodes_.measure = cell_measures(*geometry.mesh).sum();
  nodes_.diameter = geometry.diameter;
  const Vector boundary_mass = coarse_space_.prolongation *
                               geometry.linear->apply_transpose(discretisation_->linear.unknown_boundary_mass,
                                                                Vector::Ones(geometry.linear->size));
  const double rounding = 1e-12 * boundary_mass.maxCoeff();
  for (int node = 0; node < nodes_.count(); ++node) {
    const SparseMatrix::InnerIterator first(coarse_space_.restriction, node);
    subdomain_indices_.push_back(geometry.pieces.of_node[first.row()]);
    if (boundary_mass[node] > rounding) unknown_boundary_.push_back(node);
  }
}

void ForwardMap::make_fidelity_levels() {
  const Geometry& geometry = discretisation_->get_geometry();
  const StateEquation& linear = discretisation_->linear;
  const StateEquation& accurate = discretisation_->get_highest_order_equation();
  const bool is_quadratic = accurate.space->degree == 2;
  if (is_quadratic) mixed_mass_ = geometry.assembler->assemble_mass(*accurate.space, *linear.space);

  const SparseMatrix boundary_shapes =
      SparseMatrix(embedding_.transpose()) *
      (coarse_space_.restriction * make_selection(nodes_.count(), unknown_boundary_));
  const SparseMatrix others = join_columns(patches_.loads, accurate.assemble_boundary_loads(boundary_shapes));
  const SparseMatrix on_linear = embedding_ * others;
  if (is_coarse()) make_coarse_inverse();
  fidelity_levels_ = {FidelityLevel{is_coarse() ? &coarse_inverse_ : &linear.inverse, nullptr, &nodes_.mass,
                                    coarse_space_.prolongation * on_linear},
                      FidelityLevel{&linear.inverse, linear.space.get(), &geometry.mass, on_linear},
                      FidelityLevel{&accurate.inverse, accurate.space.get(),
                                    is_quadratic ? &mixed_mass_ : &geometry.mass, others}};
}

void ForwardMap::make_coarse_inverse() {
  const StateEquation& linear = discretisation_->linear;
  const Mesh& mesh = discretisation_->get_mesh();
  // Coarse functions cannot vanish on a curved boundary, so stated values get a penalty of about 10a/H.
  SparseMatrix stiffened = linear.matrix;
  const double size_ratio =
      std::pow(double(nodes_.count()) / double(mesh.node_count()), 1.0 / mesh.dimension());
  for (const int node : linear.dirichlet_unknowns) {
    if (stiffened.coeff(node, node) > 0) stiffened.coeffRef(node, node) *= 1 + 5 * size_ratio;
  }
  SparseMatrix matrix = coarse_space_.compute_galerkin_product(stiffened, *linear.space);
  const Vector column_sums =
      linear.symmetric ? Vector() : Vector(matrix.transpose() * Vector::Ones(matrix.rows()));
  matrix.diagonal() *= 1 + 1e-11;  // functions are dependent where the mesh is coarser than the grid

  std::vector<FloatingSubdomain> floating;
  for (const FloatingSubdomain& fine : linear.inverse.get_floating_subdomains()) {
    FloatingSubdomain& subdomain = floating.emplace_back();
    for (int node = 0; node < nodes_.count(); ++node) {
      if (subdomain_indices_[node] == discretisation_->get_geometry().pieces.of_node[fine.unknowns.front()])
        subdomain.unknowns.push_back(node);
    }
    Vector row_sums = Vector::Zero(mesh.node_count());
    row_sums(fine.unknowns) = fine.row_sums;
    subdomain.row_sums = Vector(coarse_space_.prolongation * row_sums)(subdomain.unknowns);
    subdomain.volumes = nodes_.volumes(subdomain.unknowns);
  }
  InverseOperator::pin_floating_subdomains(matrix, floating);
  const auto [forward, adjoint] = make_direct_solvers(matrix, linear.symmetric);
  coarse_inverse_ = InverseOperator(forward, adjoint, {}, std::move(floating), column_sums, nodes_.count());
}

void ForwardMap::build_constraint() {
  const StateEquation& accurate = discretisation_->get_highest_order_equation();
  const Index count = unknowns_.levels.size;
  constraint_ = {Matrix(count, unknowns_.size()), Vector(count), Matrix::Zero(count, unknowns_.size())};
  for (Index row = 0; row < count; ++row) {
    const FloatingSubdomain& subdomain = accurate.inverse.get_floating_subdomains()[row];
    Vector weights = Vector::Zero(accurate.space->size);
    weights(subdomain.unknowns) = subdomain.constraint_weights;
    constraint_.rows.row(row) = apply_load_transpose(get_level(Fidelity::accurate), weights.transpose());
    constraint_.rows(row, unknowns_.levels.first + row) = -subdomain.loss_coefficient;
    constraint_.targets[row] = -weights.dot(accurate.known_load);
    for (int node = 0; node < nodes_.count(); ++node) {
      if (subdomain_indices_[node] ==
          discretisation_->get_geometry().pieces.of_node[subdomain.unknowns.front()])
        constraint_.directions(row, node) = 1;
    }
    constraint_.directions.row(row) /= constraint_.directions.row(row).dot(constraint_.rows.row(row));
  }
}

}  // namespace sourcefit
