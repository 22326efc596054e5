#include "sourcefit/fem/stabilisation.h"

#include <map>

#include "sourcefit/fem/geometry.h"

namespace sourcefit {
namespace {

/// γ for each degree. Larger values add numerical diffusion, and smaller ones leave oscillations.
constexpr std::array penalty_coefficients{0.0, 0.04, 0.02};

/// The cell Péclet number b·n·h/2a above which a boundary layer is unresolved.
constexpr double max_resolved_peclet = 3;

/// Faces, each given by a cell and the local index of the opposite vertex.
struct CellFaces {
  std::vector<int> cells, opposite;
};

/// The geometry and the normal flow at the centre of each face.
struct FaceFlow {
  Matrix normals;          ///< outward
  Eigen::ArrayXd heights;  ///< of the cell, normal to the face
  Eigen::ArrayXd outflow;  ///< b·n
  Eigen::ArrayXd peclet;   ///< b·n·h / (2·nᵀan)
};

FaceFlow compute_face_flow(const Mesh& mesh, const Pde& pde, const CellFaces& faces) {
  const Index count = std::ssize(faces.cells);
  FaceFlow flow{Matrix(mesh.space_dimension(), count), Eigen::ArrayXd(count), {}, {}};
  // Slightly inside the cell, so that a discontinuous coefficient takes this cell's value.
  Locations centres{faces.cells, Matrix::Constant(mesh.cells.rows(), count, 0.999 / mesh.dimension())};
  for (Index face = 0; face < count; ++face) {
    const Eigen::Vector3d inward = CellMap(mesh, faces.cells[face]).gradients().col(faces.opposite[face]);
    flow.heights[face] = 1 / inward.norm();
    flow.normals.col(face) = -flow.heights[face] * inward.head(mesh.space_dimension());
    centres.weights(faces.opposite[face], face) = 0.001;
  }
  const Points points = positions_of(mesh, centres);
  const auto compute_normal_component = [&](const Matrix& vectors) -> Eigen::ArrayXd {
    return vectors.cwiseProduct(flow.normals).colwise().sum();
  };
  flow.outflow = compute_normal_component(pde.velocity(points, faces.cells));
  flow.peclet =
      flow.outflow * flow.heights /
      (2 * compute_normal_component(apply_diffusion(pde.diffusion(points, faces.cells), flow.normals)));
  return flow;
}

/// Returns the two faces of each interior facet consecutively. A facet belongs to the rank of its first cell.
CellFaces find_interior_faces(const Space& space) {
  const Mesh& mesh = *space.mesh;
  const int corners = mesh.dimension() + 1;
  const IndexMatrix facet_corners =
      IndexMatrix::NullaryExpr(corners - 1, corners, [](Index row, Index opposite_corner) {
        return static_cast<int>(row < opposite_corner ? row : row + 1);
      });
  CellFaces faces;
  for (int face = 0; const int first : first_occurrences(mesh.cells, facet_corners)) {
    if (first != face && space.owns_cell(first / corners)) {
      faces.cells.insert(faces.cells.end(), {first / corners, face / corners});
      faces.opposite.insert(faces.opposite.end(), {first % corners, face % corners});
    }
    ++face;
  }
  return faces;
}

/// Adds to `row` the outward normal derivative of each shape function of `cell`, times `factor`, at the point
/// with barycentric `weights` on `nodes`.
void add_normal_derivatives(const Space& space, int cell, int opposite, const IndexVector& nodes,
                            const Vector& weights, double factor, Index row,
                            std::vector<Eigen::Triplet<double>>& entries) {
  const auto corners = space.mesh->cells.col(cell);
  Barycentric point = Barycentric::Zero();
  for (Index k = 0; k < nodes.size(); ++k)
    point[std::find(corners.begin(), corners.end(), nodes[k]) - corners.begin()] = weights[k];
  const Eigen::Matrix<double, 3, 4> gradients = CellMap(*space.mesh, cell).gradients();
  const Barycentric outward = -gradients.transpose() * gradients.col(opposite).normalized();
  for (Index shape = 0; shape < space.element.size(); ++shape) {
    Element::Values unit{};
    unit[shape] = factor;
    entries.emplace_back(row, space.get_unknown_index(shape, cell),
                         outward.dot(space.element.evaluate_barycentric_gradient(point, unit)));
  }
}

}  // namespace

SparseMatrix assemble_interior_penalty(const Space& space, const Pde& pde) {
  const Mesh& mesh = *space.mesh;
  const int dimension = mesh.dimension();
  const CellFaces faces = find_interior_faces(space);
  if (faces.cells.empty()) return {space.size, space.size};
  const FaceFlow flow = compute_face_flow(mesh, pde, faces);
  const Vector measures = cell_measures(mesh);
  const SimplexRule rule =
      dimension > 1 && space.degree > 1
          ? make_gauss_rule(dimension - 1, Quadrature::cubic)
          : SimplexRule{Matrix::Constant(dimension, 1, 1.0 / dimension), Vector::Ones(1)};
  std::vector<Eigen::Triplet<double>> entries;
  Index rows = 0;
  for (Index first = 0; first < std::ssize(faces.cells); first += 2) {
    // The minimum of the two, so that the gradient jump at a fluid–solid interface is not penalised.
    const double peclet = flow.peclet.segment<2>(first).abs().minCoeff() / space.degree;
    if (peclet <= 1) continue;
    IndexVector nodes = mesh.cells.col(faces.cells[first]);
    std::swap(nodes[faces.opposite[first]], nodes[dimension]);
    nodes.conservativeResize(dimension);
    const double area = dimension * measures[faces.cells[first]] / flow.heights[first] *
                        compute_revolution_weight(mesh, mesh.nodes(0, nodes).mean());
    const double strength = penalty_coefficients[space.degree] * (1 - 1 / peclet) *
                            flow.heights.segment<2>(first).prod() *
                            flow.outflow.segment<2>(first).abs().minCoeff() * area;
    for (Index point = 0; point < rule.weights.size(); ++point, ++rows) {
      for (const Index face : {first, first + 1}) {
        add_normal_derivatives(space, faces.cells[face], faces.opposite[face], nodes, rule.points.col(point),
                               std::sqrt(strength * rule.weights[point]), rows, entries);
      }
    }
  }
  SparseMatrix jumps(rows, space.size);
  jumps.setFromTriplets(entries.begin(), entries.end());
  return jumps.transpose() * jumps;
}

Pde relax_outflow_conditions(const Mesh& mesh, Pde pde) {
  if (!pde.velocity || pde.boundary.cells.empty()) return pde;
  const FaceFlow flow = compute_face_flow(mesh, pde, {pde.boundary.cells, pde.boundary.opposite});
  const auto transfers = std::make_shared<Vector>(Vector::Zero(mesh.cell_count()));
  std::map<int, int> robin_of_dirichlet;
  for (Index facet = 0; int& condition : pde.condition_of_facet) {
    const double excess = flow.peclet[facet] / max_resolved_peclet - 1;
    if (pde.conditions[condition].type == BoundaryType::value && excess > 1e-3) {
      // The boundary value of u then moves towards the Dirichlet value by the fraction 1/(1 + excess²).
      (*transfers)[pde.boundary.cells[facet]] = flow.outflow[facet] / (excess * excess);
      condition = robin_of_dirichlet.try_emplace(condition, pde.conditions.size() + robin_of_dirichlet.size())
                      .first->second;
    }
    ++facet;
  }
  pde.conditions.resize(pde.conditions.size() + robin_of_dirichlet.size());
  for (const auto& [dirichlet_index, robin_index] : robin_of_dirichlet) {
    BoundaryCondition& condition = pde.conditions[robin_index] = pde.conditions[dirichlet_index];
    condition.type = BoundaryType::robin;
    condition.transfer = [transfers](const Points&, std::span<const int> cells) -> Matrix {
      return (*transfers)(cells).transpose();
    };
    condition.description += ", but where the flow leaves only in a layer thinner than the cells";
  }
  return pde;
}

}  // namespace sourcefit
