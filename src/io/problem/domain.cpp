#include "domain.h"

#include "columns.h"
#include "foci.h"
#include "geographic_box.h"
#include "interfaces.h"
#include "region_table.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/extent.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/mesh/outline.h"
#include "sourcefit/mesh/conformity.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {
namespace {

using MapCentre = std::optional<Eigen::Vector2d>;

constexpr std::array<double, 3> default_nodes{251, 4000, 8000};

/// A polygon in degrees as one in metres. An edge that is straight in degrees is a curve on the map, so it is
/// cut into pieces of at most a degree. It goes the shorter way around.
Polygon projected(const Polygon& polygon, const Eigen::Vector2d& centre) {
  to_metres(polygon.corners, centre, polygon.file);  // refuses what is not in degrees
  std::vector<Eigen::Vector2d> corners;
  std::vector<int> lines;
  for (Index k = 0; k < polygon.corners.cols(); ++k) {
    Eigen::Vector2d edge = polygon.corners.col((k + 1) % polygon.corners.cols()) - polygon.corners.col(k);
    edge[0] = std::remainder(edge[0], 360);
    const int pieces = std::max(1, static_cast<int>(std::ceil(edge.cwiseAbs().maxCoeff())));
    for (int piece = 0; piece < pieces; ++piece) {
      Eigen::Vector2d& corner = corners.emplace_back(polygon.corners.col(k) + edge * piece / pieces);
      corner[0] = std::remainder(corner[0], 360);
      lines.push_back(polygon.lines[k]);
    }
  }
  return {polygon.file,
          to_metres(Points::Map(corners.front().data(), 2, std::ssize(corners)), centre, polygon.file),
          lines};
}

Polygon load_polygon(const std::filesystem::path& file, const MapCentre& centre) {
  Table table = read_table(file);
  const auto [axes, geographic] = find_coordinates(table, {}, {2, table.find("r").has_value()});
  Polygon polygon{table.file, Points(2, table.row_count()), table.lines};
  polygon.corners << table.numbers(axes[0]).transpose(), table.numbers(axes[1]).transpose();
  for (Index row = 0; row < table.row_count(); ++row) {
    if (polygon.corners.col(row).hasNaN())
      throw InputError("{}:{}: this corner lacks a coordinate. Complete it or remove the row.", table.file,
                       table.lines[row]);
  }
  if (centre) return projected(polygon, *centre);
  if (geographic) {
    throw InputError("{}: the polygon is in longitude and latitude, so the measurements must be too.",
                     table.file);
  }
  return polygon;
}

/// The size of the cells that give a box that share of its default number of nodes.
double default_cell_size(const Eigen::ArrayXd& extent, double share) {
  const double nodes = share * default_nodes[extent.size() - 1];
  double size = extent.maxCoeff() / (nodes - 1);
  while (((extent / size).round().max(1.0) + 1).prod() > 1.03 * nodes) size *= 1.005;
  return size;
}

std::vector<NamedBox> boxes_of(const DomainSettings& domain, Index dimension) {
  return domain.regions ? read_boxes(*domain.regions, static_cast<int>(dimension)) : std::vector<NamedBox>();
}

/// With a map's centre the boxes are in degrees, and the mesh in metres.
void add_boxes(Mesh& mesh, const std::vector<NamedBox>& boxes, const MapCentre& centre) {
  if (boxes.empty()) return;
  Points centres = cell_centres(mesh);
  if (centre) {
    double west = HUGE_VAL;
    for (const NamedBox& box : boxes) west = std::min(west, box.lower[0]);
    for (auto place : centres.colwise()) {
      place.head<2>() = to_degrees(place, *centre);
      place[0] -= 360 * std::floor((place[0] - west) / 360);
    }
  }
  add_regions(mesh, boxes, centres);
}

/// `box` is dimension × 2: the lower and upper corner.
Mesh mesh_box(const Matrix& box, const Problem& problem, const MapCentre& centre, double share = 1) {
  const DomainSettings& domain = problem.domain;
  const std::vector<NamedBox> boxes = boxes_of(domain, box.rows());
  Vector extent = box.col(1) - box.col(0);
  if (centre) extent = extent.cwiseProduct(metres_per_unit(box)).cwiseAbs();
  const double size = domain.cell_size ? *domain.cell_size : default_cell_size(extent, share);
  if (centre) return geographic_box_mesh(box, size, boxes, *centre, problem.name);
  std::vector<NamedBox> followed = find_interfaces(problem, box).planes;
  followed.insert(followed.end(), boxes.begin(), boxes.end());
  Mesh mesh = box_mesh(box.col(0), box.col(1), size, followed);
  add_boxes(mesh, boxes, {});
  return mesh;
}

/// The box of the sensors and of the regions, in degrees, with a margin of a twentieth of each side.
Matrix degrees_around(const Data& measurements, const std::vector<NamedBox>& boxes) {
  Matrix box(measurements.positions.rows(), 2);
  box << boxes.front().lower, boxes.front().upper;
  const double middle = box.row(0).mean();
  const auto include = [&](const Vector& place) {
    box.col(0) = box.col(0).cwiseMin(place);
    box.col(1) = box.col(1).cwiseMax(place);
  };
  for (const NamedBox& inner : boxes) std::ranges::for_each(std::array{inner.lower, inner.upper}, include);
  for (Vector place : measurements.positions.colwise()) {
    place.head<2>() = to_degrees(place, *measurements.map_centre);
    place[0] = middle + std::remainder(place[0] - middle, 360);
    include(place);
  }
  box += (box.col(1) - box.col(0)) * Eigen::RowVector2d(-0.05, 0.05);
  box(0, 1) = std::min(box(0, 1), box(0, 0) + 360);
  box.row(1) = box.row(1).cwiseMax(-90).cwiseMin(90);
  return box;
}

/// The stated point sources, in the sensors' coordinates.
Points point_sources(const Problem& problem, const Data& measurements) {
  const Index dimension = measurements.positions.rows();
  Points points(dimension, 0);
  for (const SourceSettings& source : settled_by(measurements, problem).sources) {
    if (source.at.size() < dimension) continue;
    points.conservativeResize(dimension, points.cols() + 1);
    points.rightCols(1) = source.at.head(dimension);
  }
  return points;
}

/// A box with a margin of a twentieth of its longest side. Last coordinates that never vary are dropped.
Mesh mesh_around(Data& measurements, const Problem& problem, std::vector<std::string>& notes) {
  Points& positions = measurements.positions;
  const Focus bounds = Site{positions, point_sources(problem, measurements), {}}.bounds();
  const Vector &lower = bounds.lower, &upper = bounds.upper;
  const double margin = (upper - lower).maxCoeff() / 20;
  if (!(margin > 1e-50 && margin < 1e50)) {
    throw InputError("{}: too few different positions to span a domain. Add measurements, or give a mesh.",
                     measurements.file);
  }
  Index dimension = positions.rows();
  while (lower[dimension - 1] == upper[dimension - 1] && dimension > (measurements.map_centre ? 2 : 1))
    --dimension;
  if (dimension < positions.rows()) positions = positions.topRows(dimension).eval();

  const std::vector<NamedBox> boxes = boxes_of(problem.domain, dimension);
  const MapCentre centre = boxes.empty() ? std::nullopt : measurements.map_centre;
  Matrix box(dimension, 2);
  if (centre) {
    box = degrees_around(measurements, boxes);
  } else {
    box << lower.head(dimension), upper.head(dimension);
    for (const NamedBox& inner : boxes)
      box << box.col(0).cwiseMin(inner.lower), box.col(1).cwiseMax(inner.upper);
    const bool ends_at_axis = problem.domain.axisymmetric.value_or(false) && box(0, 0) >= 0;
    box.rowwise() += Eigen::RowVector2d(-margin, margin);
    if (ends_at_axis) box(0, 0) = std::max(box(0, 0), 0.0);
  }
  Mesh mesh = mesh_box(box, problem, centre);
  for (Index axis = dimension; axis < lower.size(); ++axis) mesh.unused_coordinates[axis] = lower[axis];
  notes.push_back(fmt::format("No domain was given, so it is a {}D box around the measurements.", dimension));
  return mesh;
}

Mesh mesh_polygons(const DomainSettings& domain, const MapCentre& centre, double share) {
  std::vector<Polygon> polygons{load_polygon(*domain.outline, centre)};
  for (const auto& hole : domain.holes) polygons.push_back(load_polygon(hole, centre));
  const std::vector<NamedBox> boxes = boxes_of(domain, 2);
  std::vector<Points> followed;
  for (const NamedBox& box : boxes) {
    const Polygon ring{box.origin,
                       Points{{box.lower[0], box.upper[0], box.upper[0], box.lower[0]},
                              {box.lower[1], box.lower[1], box.upper[1], box.upper[1]}},
                       {0, 0, 0, 0}};
    followed.push_back(centre ? projected(ring, *centre).corners : ring.corners);
  }
  Mesh mesh =
      mesh_outline(std::move(polygons), domain.cell_size, share * default_nodes[1], std::move(followed));
  add_boxes(mesh, boxes, centre);
  return mesh;
}

/// Of a box or an outline, with that share of the default number of nodes.
Mesh mesh_stated(const Problem& problem, const MapCentre& centre, double share) {
  const DomainSettings& domain = problem.domain;
  return domain.box ? mesh_box(*domain.box, problem, centre, share) : mesh_polygons(domain, centre, share);
}

Site site_of(const Problem& problem, const Data& measurements, const Mesh& mesh) {
  Site site{measurements.positions, point_sources(problem, measurements), {}};
  for (const Region& region : mesh.regions) {
    const auto is_on_it = [&](const SourceSettings& source) {
      return lower_case(source.on) == lower_case(region.name);
    };
    if (std::ranges::none_of(problem.sources, is_on_it)) continue;
    const Points corners = mesh.nodes(Eigen::all, mesh.cells(Eigen::all, region.cells).reshaped());
    site.source_boxes.push_back({corners.rowwise().minCoeff(), corners.rowwise().maxCoeff()});
  }
  return site;
}

/// Makes a generated mesh fine at the sensors and the stated sources, if these fill little of it or the
/// problem is transient: what has just begun is steep. In the first case it also becomes coarser far from
/// them.
void grade(Mesh& mesh, const Problem& problem, const Data& measurements) {
  constexpr double small_site = 0.25;  // of the domain's length
  constexpr std::array growth{0.05, 0.25, 0.45};
  const int dimension = mesh.dimension();
  const Site site = site_of(problem, measurements, mesh);
  const Focus bounds = site.bounds();
  const bool is_small =
      (bounds.upper - bounds.lower).maxCoeff() < small_site * extent_of(mesh.nodes).maxCoeff();
  if (!is_small && !problem.capacity) return;
  const double nodes = default_nodes[dimension - 1];
  const std::vector<Focus> foci = foci_of(site, nodes / 2);
  if (foci.empty()) return;
  if (is_small && problem.domain.is_given()) mesh = mesh_stated(problem, measurements.map_centre, 0.25);
  mesh = graded(std::move(mesh), foci, growth[dimension - 1], static_cast<Index>(2.5 * nodes));
}

void check_axisymmetric(Mesh& mesh, const Problem& problem, const MapCentre& centre) {
  if (mesh.space_dimension() > 2 || centre) {
    throw InputError(
        "{}: domain.axisymmetric needs a 1D or 2D domain whose x is the radius, and this one is {}. Give the "
        "section through the axis, or remove the key.",
        problem.name, centre ? "in longitude and latitude" : "in 3D");
  }
  const double rounding = Rounding(mesh.nodes).beside(mesh.nodes.row(0).maxCoeff());
  if (const double least = mesh.nodes.row(0).minCoeff(); least < -rounding || rounding <= 0) {
    throw InputError(
        "{}: in an axisymmetric domain x is the radius, and this one reaches x = {:g}. Give only the half "
        "with "
        "x >= 0.",
        problem.name, least);
  }
  mesh.nodes.row(0) = mesh.nodes.row(0).cwiseMax(0);
}

}  // namespace

void complete_domain(const Problem& problem, Inputs& inputs) {
  const DomainSettings& domain = problem.domain;
  const MapCentre centre = inputs.measurements ? inputs.measurements->map_centre : std::nullopt;
  Mesh& mesh = inputs.mesh;
  if (domain.mesh) {
    add_boxes(mesh, boxes_of(domain, mesh.space_dimension()), {});
  } else if (domain.is_given()) {
    mesh = mesh_stated(problem, centre, 1);
  } else if (inputs.measurements) {
    mesh = mesh_around(*inputs.measurements, problem, inputs.notes);
  } else {
    throw InputError(
        "{}: there is no domain. Give domain.mesh, domain.box, domain.outline or measurements.file.",
        problem.name);
  }
  if (!domain.mesh && !domain.cell_size && inputs.measurements) grade(mesh, problem, *inputs.measurements);
  if (!domain.mesh) {
    Matrix bounds(mesh.space_dimension(), 2);
    bounds << mesh.nodes.rowwise().minCoeff(), mesh.nodes.rowwise().maxCoeff();
    conform_to_interfaces(mesh, find_interfaces(problem, bounds).level_sets);
  }
  mesh.axisymmetric = domain.axisymmetric.value_or(mesh.axisymmetric);
  if (mesh.axisymmetric) check_axisymmetric(mesh, problem, centre);
}

}  // namespace sourcefit
