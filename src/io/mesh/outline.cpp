#include "sourcefit/io/mesh/outline.h"

#include <gmsh.h>

#include <algorithm>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

using Point = Eigen::Vector2d;

struct Edge {
  Point from, to;
  const Polygon* polygon;
  Index corner;

  double left() const { return std::min(from.x(), to.x()); }
  double right() const { return std::max(from.x(), to.x()); }
  /// Positive to the left of the edge.
  double side(const Point& p) const {
    return (to - from).x() * (p - from).y() - (to - from).y() * (p - from).x();
  }
};

std::vector<Edge> edges_of(const Polygon& polygon) {
  std::vector<Edge> edges;
  const Index count = polygon.corners.cols();
  for (Index k = 0; k < count; ++k)
    edges.push_back({polygon.corners.col(k), polygon.corners.col((k + 1) % count), &polygon, k});
  return edges;
}

double area_of(const Polygon& polygon) {
  double twice = 0;
  for (const Edge& edge : edges_of(polygon)) twice += edge.side(Point::Zero());
  return std::abs(twice) / 2;
}

bool contains(const Polygon& polygon, const Point& p) {
  const auto crosses_ray = [&](const Edge& edge) {
    return (edge.from.y() > p.y()) != (edge.to.y() > p.y()) && (edge.side(p) > 0) == (edge.to.y() > p.y());
  };
  return std::ranges::count_if(edges_of(polygon), crosses_ray) % 2 == 1;
}

/// Drops each corner that repeats the next, such as a last one that closes the ring.
void drop_repeats(Polygon& polygon) {
  std::vector<Index> kept;
  std::vector<int> lines;
  for (const Edge& edge : edges_of(polygon)) {
    if ((edge.to - edge.from).norm() < 1e-7) continue;
    kept.push_back(edge.corner);
    lines.push_back(polygon.lines[edge.corner]);
  }
  polygon.corners = polygon.corners(Eigen::all, kept).eval();
  polygon.lines = lines;
  if (kept.size() < 3 || kept.size() > outline_corner_limit) {
    throw InputError("{}: a polygon needs 3 to {} different corners, and this has {}.", polygon.file,
                     outline_corner_limit, kept.size());
  }
}

/// For edges that overlap in x. Neighbours meet only if one folds back along the other.
bool meet(const Edge& a, const Edge& b) {
  const Index gap = std::abs(a.corner - b.corner);
  if (a.polygon == b.polygon && (gap == 1 || gap == a.polygon->corners.cols() - 1)) {
    return std::abs(a.side(b.from) + a.side(b.to)) < 1e-14 && (a.to - a.from).dot(b.to - b.from) < 0;
  }
  const bool apart_in_y = std::max(a.from.y(), a.to.y()) < std::min(b.from.y(), b.to.y()) ||
                          std::max(b.from.y(), b.to.y()) < std::min(a.from.y(), a.to.y());
  return !apart_in_y && a.side(b.from) * a.side(b.to) <= 0 && b.side(a.from) * b.side(a.to) <= 0;
}

/// Gmsh aborts or loops on crossing edges, so they are found first, by a sweep along x.
void check_simple(const std::vector<Polygon>& polygons) {
  std::vector<Edge> edges;
  for (const Polygon& polygon : polygons) std::ranges::copy(edges_of(polygon), std::back_inserter(edges));
  std::ranges::sort(edges, {}, &Edge::left);
  for (auto a = edges.begin(); a != edges.end(); ++a) {
    for (auto b = a + 1; b != edges.end() && b->left() <= a->right(); ++b) {
      if (!meet(*a, *b)) continue;
      throw InputError(
          "{}:{}: the edge from this corner meets the edge from {}:{}. List the corners in order around the "
          "polygon, with each hole in a file of its own.",
          a->polygon->file, a->polygon->lines[a->corner], b->polygon->file, b->polygon->lines[b->corner]);
    }
  }
  for (std::size_t hole = 1; hole < polygons.size(); ++hole) {
    for (std::size_t other = 0; other < polygons.size(); ++other) {
      if (other != hole && contains(polygons[other], polygons[hole].corners.col(0)) != (other == 0)) {
        throw InputError("{}: a hole must lie inside the outline and outside the other holes.",
                         polygons[hole].file);
      }
    }
  }
}

void append_elements(RawMesh& raw, Shape shape, int entity) {
  std::vector<std::size_t> tags;
  std::vector<std::size_t> nodes;
  gmsh::model::mesh::getElementsByType(dimension_of(shape), tags, nodes,
                                       entity);  // type 1: line; 2: triangle
  raw.shapes.insert(raw.shapes.end(), tags.size(), shape);
  for (const std::size_t node : nodes) raw.corners.push_back(static_cast<int>(node));
}

/// Gmsh's tags of the surfaces to mesh, and of the curves that make each polygon.
struct Drawing {
  std::vector<int> surfaces;
  std::vector<std::vector<int>> curves;
};

/// Only OpenCASCADE can cut a surface along curves, and Gmsh's own kernel is much faster on long outlines.
enum class Kernel { own, open_cascade };

std::vector<int> draw_ring(const Points& corners, Kernel kernel) {
  using namespace gmsh::model;
  const bool is_own = kernel == Kernel::own;
  std::vector<int> points;
  for (const auto& corner : corners.colwise())
    points.push_back(is_own ? geo::addPoint(corner[0], corner[1], 0)
                            : occ::addPoint(corner[0], corner[1], 0));
  std::vector<int> ring;
  for (std::size_t k = 0; k < points.size(); ++k)
    ring.push_back((is_own ? geo::addLine : occ::addLine)(points[k], points[(k + 1) % points.size()], -1));
  return ring;
}

Drawing draw(const std::vector<Polygon>& polygons) {
  namespace geo = gmsh::model::geo;
  Drawing drawing;
  std::vector<int> loops;
  for (const Polygon& polygon : polygons)
    loops.push_back(geo::addCurveLoop(drawing.curves.emplace_back(draw_ring(polygon.corners, Kernel::own))));
  drawing.surfaces = {geo::addPlaneSurface(loops)};
  geo::synchronize();
  return drawing;
}

/// Every polygon is a face of its own, and the pieces of the first that belong to no other are kept.
Drawing draw_and_cut(const std::vector<Polygon>& polygons, const std::vector<Points>& followed) {
  namespace occ = gmsh::model::occ;
  gmsh::vectorpair faces;
  gmsh::vectorpair cuts;
  for (const Polygon& polygon : polygons)
    faces.emplace_back(
        2, occ::addPlaneSurface({occ::addCurveLoop(draw_ring(polygon.corners, Kernel::open_cascade))}));
  for (const Points& ring : followed) {
    for (const int curve : draw_ring(ring, Kernel::open_cascade)) cuts.emplace_back(1, curve);
  }
  gmsh::vectorpair all;
  std::vector<gmsh::vectorpair> pieces;
  occ::fragment(faces, cuts, all, pieces);
  occ::synchronize();

  Drawing drawing;
  for (const auto& piece : pieces.front()) drawing.surfaces.push_back(piece.second);
  for (std::size_t polygon = 0; polygon < polygons.size(); ++polygon) {
    gmsh::vectorpair edges;
    gmsh::model::getBoundary(pieces[polygon], edges, true, false);
    std::vector<int>& ring = drawing.curves.emplace_back();
    for (const auto& edge : edges) ring.push_back(edge.second);
    if (polygon == 0) continue;
    for (const auto& piece : pieces[polygon]) std::erase(drawing.surfaces, piece.second);
  }
  return drawing;
}

RawMesh triangulate(const std::vector<Polygon>& polygons, const std::vector<Points>& followed,
                    double cell_size) {
  gmsh::initialize(0, nullptr, false);
  gmsh::option::setNumber("General.Terminal", 0);
  gmsh::option::setNumber("General.NumThreads", 1);
  gmsh::clear();  // the parent may be a program that uses Gmsh itself
  const auto [surfaces, curves] = followed.empty() ? draw(polygons) : draw_and_cut(polygons, followed);
  gmsh::option::setNumber("Mesh.MeshSizeMax", cell_size);
  gmsh::option::setNumber("Mesh.MeshSizeFromPoints", 0);
  gmsh::option::setNumber("Mesh.MeshSizeExtendFromBoundary", 0);
  gmsh::option::setNumber("Mesh.LcIntegrationPrecision", 1e-3);
  gmsh::model::mesh::generate(2);

  RawMesh raw;
  std::vector<std::size_t> tags;
  std::vector<double> positions;
  std::vector<double> parameters;
  gmsh::model::mesh::getNodes(tags, positions, parameters, -1, -1, false, false);
  raw.nodes.resize(std::ranges::max(tags) + 1);
  for (std::size_t k = 0; k < tags.size(); ++k)
    raw.nodes[tags[k]] = {positions[3 * k], positions[3 * k + 1], 0};
  for (int ring = 0; ring < std::ssize(curves); ++ring) {
    RawMesh::Group& group = raw.groups[{1, ring + 1}];
    group.name = ring == 0 ? "outline" : fmt::format("hole{}", ring);
    const int first = static_cast<int>(raw.shapes.size());
    for (const int curve : curves[ring]) append_elements(raw, Shape::line, curve);
    for (int element = first; element < std::ssize(raw.shapes); ++element) group.elements.push_back(element);
  }
  for (const int surface : surfaces) append_elements(raw, Shape::triangle, surface);
  return raw;
}

}  // namespace

Mesh mesh_outline(std::vector<Polygon> polygons, std::optional<double> cell_size, double default_nodes,
                  std::vector<Points> followed) {
  // Gmsh's tolerances are absolute, so it meshes a copy of unit size at the origin.
  const std::string file = polygons.front().file;
  const Point origin = polygons.front().corners.rowwise().minCoeff();
  const double scale = std::max((polygons.front().corners.colwise() - origin).maxCoeff(), 1e-300);
  double area = 0;
  for (Polygon& polygon : polygons) {
    polygon.corners = (polygon.corners.colwise() - origin) / scale;
    drop_repeats(polygon);
    area += &polygon == &polygons.front() ? area_of(polygon) : -area_of(polygon);
  }
  check_simple(polygons);
  for (Points& ring : followed) ring = (ring.colwise() - origin) / scale;

  // Equilateral triangles of edge h have one node, and two cells, to each area of h²·√3/2.
  const double nodes_at_unit_size = area / (std::sqrt(3.0) / 2);
  const double size = cell_size ? *cell_size / scale
                                : std::max(std::sqrt(nodes_at_unit_size / default_nodes), 1 / default_nodes);
  check_mesh_size(file, std::llround(std::min(2 * nodes_at_unit_size / (size * size) + 2 / size, 1e18)));
  const std::optional<RawMesh> raw = run_in_isolation(file, 0, [&] {
    try {
      return triangulate(polygons, followed, size);
    } catch (const std::string& cause) {
      throw InputError("{}: Gmsh cannot mesh this outline ({}). Simplify it.", file, cause);
    }
  });
  if (!raw)
    throw InputError("{}: Gmsh failed on this outline. Simplify it, or raise domain.cell_size.", file);
  Mesh mesh = finish_mesh(*raw);
  mesh.nodes = (mesh.nodes * scale).colwise() + origin;
  return mesh;
}

}  // namespace sourcefit
