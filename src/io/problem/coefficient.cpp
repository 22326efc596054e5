#include "coefficient.h"

#include <Eigen/LU>

#include "sourcefit/mesh/locate.h"

namespace sourcefit {
namespace {

using Part = Coefficient::Part;

/// The linear interpolant of a point field.
Matrix interpolate(const Mesh& mesh, const Matrix& field, const Points& points, std::span<const int> cells) {
  Matrix values = Matrix::Zero(field.rows(), points.cols());
  for (Index point = 0; point < points.cols(); ++point) {
    const Barycentric weights = CellMap(mesh, cells[point]).barycentric(points.col(point));
    for (int corner = 0; corner <= mesh.dimension(); ++corner)
      values.col(point) += weights[corner] * field.col(mesh.cells(corner, cells[point]));
  }
  return values;
}

/// For each entry of a matrix, the component that holds it, or −1 for zero. Besides a scalar and the matrix
/// itself, a mesh file may hold a diagonal, VTK's symmetric tensor (xx, yy, zz, xy, yz, xz) or a 3 × 3 one.
std::vector<int> matrix_layout(Index components, int dimension) {
  std::vector<int> layout;
  for (int i = 0; i < dimension; ++i) {
    for (int j = 0; j < dimension; ++j) {
      if (components == 1) {
        layout.push_back(i == j ? 0 : -1);
      } else if (components == dimension || components == 3) {
        layout.push_back(i == j ? i : -1);
      } else if (components == 6) {
        layout.push_back(i == j ? i : i + j == 1 ? 3 : i + j == 3 ? 4 : 5);
      } else if (components == 9 || components == Index{dimension} * dimension) {
        layout.push_back(i * (components == 9 ? 3 : dimension) + j);
      }
    }
  }
  return layout;
}

/// By Sylvester's criterion.
bool is_positive_definite(const double* entries, int dimension) {
  Eigen::Matrix3d a = Eigen::Matrix3d::Identity();
  a.topLeftCorner(dimension, dimension) = Matrix::Map(entries, dimension, dimension);
  const double asymmetry = (a - a.transpose()).cwiseAbs().maxCoeff();
  return asymmetry <= 1e-6 * std::abs(a.diagonal().head(dimension).sum()) && a(0, 0) > 0 &&
         a.topLeftCorner<2, 2>().determinant() > 0 && a.determinant() > 0;
}

class BoundCoefficient {
 public:
  BoundCoefficient(Coefficient coefficient, std::shared_ptr<const Mesh> mesh, Allowed allowed,
                   Vector parameters)
      : coefficient_(std::move(coefficient)),
        mesh_(std::move(mesh)),
        allowed_(allowed),
        parameters_(std::move(parameters)) {
    const int dimension = mesh_->space_dimension();
    for (const Part& part : coefficient_.parts) {
      const Index components = part.field.empty() ? std::ssize(part.formulas) : field_of(part).rows();
      if (allowed == Allowed::vector && components != dimension && components != 3) {
        throw InputError("{} has {} component{}, and takes one for each of the domain's {} axes.",
                         coefficient_.origin, components, components == 1 ? "" : "s", dimension);
      }
      if (components == 1 || allowed == Allowed::vector) continue;
      is_matrix_ = true;
      const bool fits = part.field.empty() ? components == Index{dimension} * dimension
                                           : !matrix_layout(components, dimension).empty();
      if (allowed != Allowed::positive || !fits) {
        throw InputError(
            "{} has {} components, and takes {}.", coefficient_.origin, components,
            allowed == Allowed::positive ? fmt::format("one, or a {0} by {0} matrix", dimension) : "one");
      }
    }
    if (coefficient_.parts.size() > 1 || !coefficient_.parts.front().region.empty()) assign_cells();
  }

  Matrix operator()(const Points& points, std::span<const int> cells, double time) const {
    if (part_of_cell_.empty()) return evaluate(coefficient_.parts.front(), points, cells, time);
    std::vector<std::vector<Index>> points_of_part(coefficient_.parts.size());
    for (Index point = 0; point < points.cols(); ++point)
      points_of_part[part_of_cell_[cells[point]]].push_back(point);
    Matrix values(components(), points.cols());
    for (std::size_t part = 0; part < points_of_part.size(); ++part) {
      const std::vector<Index>& chosen = points_of_part[part];
      std::vector<int> their_cells(chosen.size());
      std::ranges::transform(chosen, their_cells.begin(), [&](Index point) { return cells[point]; });
      values(Eigen::all, chosen) =
          evaluate(coefficient_.parts[part], points(Eigen::all, chosen), their_cells, time);
    }
    return values;
  }

 private:
  Index components() const {
    const Index dimension = mesh_->space_dimension();
    return is_matrix_ ? dimension * dimension : allowed_ == Allowed::vector ? dimension : 1;
  }

  const Matrix& field_of(const Part& part) const {
    std::vector<std::string> known;
    for (const auto* fields : {&mesh_->cell_fields, &mesh_->point_fields}) {
      if (const auto found = fields->find(part.field); found != fields->end()) return found->second;
      for (const auto& field : *fields) known.push_back(field.first);
    }
    if (std::ranges::any_of(known,
                            [&](const std::string& name) { return name.starts_with(part.field + "@"); })) {
      std::erase_if(known, [&](const std::string& name) { return !name.starts_with(part.field + "@"); });
      throw InputError("{}: the field {} has {} time steps. Say which: {}.", coefficient_.origin,
                       quote(part.field), known.size(), quote_list(known));
    }
    throw InputError("{}: the mesh has no field {}. It has {}.", coefficient_.origin, quote(part.field),
                     known.empty() ? "none" : quote_list(known));
  }

  /// Where regions overlap, the smaller one applies.
  void assign_cells() {
    const std::vector<Part>& parts = coefficient_.parts;
    std::vector<std::pair<const Region*, int>> regions;
    int fallback = -1;
    for (int part = 0; part < std::ssize(parts); ++part) {
      if (parts[part].region.empty()) {
        fallback = part;
      } else {
        regions.emplace_back(&find_group(mesh_->regions, parts[part].region, coefficient_.origin, "region"),
                             part);
      }
    }
    std::ranges::sort(regions, std::greater(), [](const auto& entry) {
      return std::pair{entry.first->cells.size(), entry.second};
    });
    part_of_cell_.assign(mesh_->cell_count(), fallback);
    for (const auto& [region, part] : regions) {
      for (const int cell : region->cells) part_of_cell_[cell] = part;
    }
    if (const auto bare = std::ranges::find(part_of_cell_, -1); bare != part_of_cell_.end()) {
      throw InputError("{} has no value at {}. List every region, or add default = VALUE.",
                       coefficient_.origin,
                       point_text(mesh_->nodes.col(mesh_->cells(0, bare - part_of_cell_.begin()))));
    }
  }

  Matrix stated_values(const Part& part, const Points& points, std::span<const int> cells,
                       double time) const {
    if (!part.field.empty()) {
      const Matrix& field = field_of(part);
      return mesh_->cell_fields.contains(part.field) ? field(Eigen::all, cells)
                                                     : interpolate(*mesh_, field, points, cells);
    }
    Matrix values(part.formulas.size(), points.cols());
    for (Index k = 0; k < values.rows(); ++k)
      values.row(k) = part.formulas[k](points, mesh_->unused_coordinates, parameters_, time);
    return values;
  }

  Matrix evaluate(const Part& part, const Points& points, std::span<const int> cells, double time) const {
    Matrix values = stated_values(part, points, cells, time);
    if (allowed_ == Allowed::vector) values = values.topRows(components()).eval();
    if (is_matrix_) {
      const std::vector<int> layout = matrix_layout(values.rows(), mesh_->space_dimension());
      Matrix entries = Matrix::Zero(std::ssize(layout), points.cols());
      for (Index k = 0; k < entries.rows(); ++k) {
        if (layout[k] >= 0) entries.row(k) = values.row(layout[k]);
      }
      values = std::move(entries);
    }
    for (Index point = 0; point < points.cols(); ++point) {
      if (is_allowed(&values(0, point))) continue;
      constexpr std::array demands{"finite", "zero or positive", "positive", "finite"};
      throw InvalidValueError(
          "{} is {} at {}, and must be {} everywhere.", coefficient_.origin,
          components() > 1 ? point_text(values.col(point)) : fmt::format("{:g}", values(0, point)),
          point_text(points.col(point)),
          is_matrix_ ? "symmetric and positive definite" : demands[static_cast<int>(allowed_)]);
    }
    return values;
  }

  bool is_allowed(const double* value) const {
    if (is_matrix_) return is_positive_definite(value, mesh_->space_dimension());
    if (allowed_ == Allowed::vector) return Vector::Map(value, components()).allFinite();
    return std::isfinite(*value) &&
           (*value > 0 || allowed_ == Allowed::any || (*value == 0 && allowed_ == Allowed::non_negative));
  }

  Coefficient coefficient_;
  std::shared_ptr<const Mesh> mesh_;
  Allowed allowed_;
  Vector parameters_;
  bool is_matrix_ = false;
  std::vector<int> part_of_cell_;  ///< empty if one part applies everywhere
};

}  // namespace

FieldInTime bind_in_time(const Coefficient& coefficient, const std::shared_ptr<const Mesh>& mesh,
                         Allowed allowed, const Vector& parameters) {
  return [bound = std::make_shared<const BoundCoefficient>(coefficient, mesh, allowed, parameters)](
             double time) -> Field {
    return [bound, time](const Points& points, std::span<const int> cells) {
      return (*bound)(points, cells, time);
    };
  };
}

}  // namespace sourcefit
